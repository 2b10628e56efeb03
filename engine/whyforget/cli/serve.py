"""The serve command. The dashboard runs as its own program, so the engine never imports Streamlit."""

import errno
import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from whyforget.cli.launch import LOOPBACK, VARIABLE, Launch, require_sign_in
from whyforget.cli.options import ExamFile, Shared, command
from whyforget.cli.team import load_team
from whyforget.cluster.reader import is_quickly_read
from whyforget.compaction.transcripts import find_transcript
from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.read.transcripts import read_transcript
from whyforget.sources.opening import load_exam, options_of

USUAL_PORTS = range(8501, 8601)


@command("serve memories.jsonl --exam exam.toml")
def serve(
    shared: Shared,
    store: Annotated[
        str | None, typer.Argument(help="A file, folder, sample, transcript or store in the workspace.")
    ] = None,
    exam: ExamFile = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Else the first free one from 8501.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond this machine needs --team.")
    ] = LOOPBACK,
    team: Annotated[
        str | None, typer.Option(metavar="FILE", help="OIDC sign-in, and who may view and change.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")] = False,
) -> None:
    """It is for this machine only, unless a team signs in."""
    _serve(shared, store, exam, port, open_browser=not no_browser, host=host, team=team)


def serve_the_sample() -> None:
    _serve(Shared(), None, None, None, open_browser=True)


def _serve(
    shared: Shared,
    store: str | None,
    exam: str | None,
    port: int | None,
    *,
    open_browser: bool,
    host: str = LOOPBACK,
    team: str | None = None,
) -> None:
    require_sign_in(host, team)
    if team is not None:
        load_team(team)
        _require_team_extra()
        port = port or Launch().port  # a proxy or the provider expects one port, not the first free one
    transcript = None
    if store and (file := find_transcript(store)):  # the other pages show the sample
        read_transcript(file, shared.scope)
        transcript, store = store, None
    store = store or Launch().store
    # Bad input is reported here, where it was typed, before anything starts. The dashboard reads the
    # store again, so the faults of one that takes long to read are left for it to show.
    source, policy = shared.checked(store, exam)
    if is_quickly_read(source) and not transcript:
        shared.study_of(source, policy, exam)
    elif exam is not None:
        load_exam(exam, options_of(source, shared.read_options))
    is_given = shared.changes_policy or shared.cap is not None
    # What a sample brings is for that sample alone.
    elsewhere = shared.applied_to(Policy()) if source.is_bundled and shared.policy is None else policy
    launch = Launch(
        store=store,
        more=shared.more or [],
        transcript=transcript,
        options=options_of(source, shared.read_options),
        usage=shared.log_file,
        uses_only=bool(shared.usage),
        exam=exam,
        policy=policy if is_given else None,
        policy_elsewhere=elsewhere if is_given else Policy(),
        as_of=shared.as_of,
        scope=shared.scope,
        workspace=shared.workspace,
        team=team,
        host=host,
        port=_free_port(host, port),
        open_browser=open_browser,
    )
    # -P keeps the working folder, which holds other people's files, off the import path.
    program = [sys.executable, "-P", "-m", "whyforget_dashboard"]
    environment = {**os.environ, VARIABLE: launch.model_dump_json()}
    if os.name == "nt":  # exec there would detach the server from its terminal
        raise typer.Exit(subprocess.call(program, env=environment))
    os.execve(sys.executable, program, environment)


def _require_team_extra() -> None:
    if missing := [name for name in ("authlib", "httpx") if find_spec(name) is None]:
        mend = "Install whyforget with its team extra: pip install '.[team]' in its folder"
        raise InputError("--team", f"sign-in needs {' and '.join(missing)}", mend)


def _free_port(host: str, wanted: int | None) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in USUAL_PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                continue
            mend = "Give one of this machine's addresses, with no port, or 0.0.0.0 for all"
            raise InputError(f"--host {host}", "this machine cannot listen there", mend) from None
        return port
    raise InputError("--port", f"port {port} is in use or not allowed", "Choose another with --port")
