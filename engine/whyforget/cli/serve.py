"""The serve command. The dashboard runs as its own program, so the engine never imports Streamlit."""

import os
import socket
import subprocess
import sys
from typing import Annotated

import typer

from whyforget.api.launch import VARIABLE, Launch
from whyforget.cli.options import ExamFile, Shared, exam_for, with_shared
from whyforget.model.errors import InputError
from whyforget.model.times import parse_as_of

app = typer.Typer()
USUAL_PORTS = range(8501, 8601)


@app.command(epilog="Example: whyforget serve memories.jsonl --exam exam.toml")
@with_shared
def serve(
    shared: Shared,
    store: Annotated[str | None, typer.Argument(help="A file, a folder or a sample's name.")] = None,
    exam: ExamFile = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Else the first free one from 8501.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")] = False,
) -> None:
    """Open the dashboard, on this machine only."""
    _serve(shared, store, exam, port, open_browser=not no_browser)


def serve_the_sample() -> None:
    _serve(Shared(), None, None, None, open_browser=True)


def _serve(
    shared: Shared, store: str | None, exam: str | None, port: int | None, *, open_browser: bool
) -> None:
    store = store or Launch().store
    # Bad input is reported here, where it was typed, before anything starts.
    opened = shared.load_store(store)
    exam_for(opened, exam)
    if shared.scope is not None:
        opened.one_scope(shared.scope)
    if shared.as_of is not None:
        parse_as_of(shared.as_of)
    launch = Launch(
        store=store,
        more=shared.more or [],
        options=shared.read_options,
        usage=shared.usage,
        exam=exam,
        policy=shared.load_policy(),
        as_of=shared.as_of,
        scope=shared.scope,
        port=_free_port(port),
        open_browser=open_browser,
    )
    # -P keeps the working folder, which holds other people's files, off the import path.
    command = [sys.executable, "-P", "-m", "whyforget_dashboard"]
    environment = {**os.environ, VARIABLE: launch.model_dump_json()}
    if os.name == "nt":  # exec there would detach the server from its terminal
        raise typer.Exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)


def _free_port(wanted: int | None) -> int:
    for port in USUAL_PORTS if wanted is None else [wanted]:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port
    raise InputError("--port", f"port {port} is in use or not allowed", "Choose another with --port")
