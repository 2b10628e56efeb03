"""Pruning a store's old snapshots."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from whyforget.cli.options import with_shared
from whyforget.cli.output import print_json, say, warn
from whyforget.cli.workspace_options import Name, Writing, moment
from whyforget.model.errors import InputError
from whyforget.present.pruning import consequences, headline

app = typer.Typer()


@app.command(epilog="Example: whyforget prune support --older-than 90 --reason 'Retention rule' --yes")
@with_shared
def prune(
    name: Name,
    shared: Writing,
    older_than: Annotated[
        int | None, typer.Option("--older-than", metavar="DAYS", help="Snapshots of more than this age.")
    ] = None,
    before: Annotated[
        str | None, typer.Option("--before", metavar="DATE", help="Or those taken before this date.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove old snapshots, never the newest. It needs --reason, and cannot be undone."""
    opened, who = shared.open(), shared.who
    pruning = opened.pruning_effects(name, before=moment(before, "--before"), older_than=older_than)
    if not shared.reason.strip():
        raise InputError("--reason", "pruning needs a reason", "Say why, such as the retention rule")
    if not shared.as_json:
        say(headline(pruning, name), "bold")
        for line in consequences(pruning):
            say(line)
    if pruning.snapshots and not yes:
        if shared.as_json:
            print_json({"pruned": False, **asdict(pruning)})
        if shared.as_json or not sys.stdin.isatty() or not typer.confirm("Prune for good?"):
            raise InputError(name, "nothing was pruned", "Add --yes to prune for good")
    if pruning.snapshots:
        pruning = opened.prune(name, before=pruning.before, actor=who, reason=shared.reason, shown=pruning)
    if shared.as_json:
        print_json({"pruned": pruning.seq is not None, **asdict(pruning)})
    elif pruning.seq:
        say(f"Pruned, as entry {pruning.seq}.", "bold")
    if pruning.seq and not pruning.freed:
        warn("Warning: the database could not give the space back, and will use it again itself.", "yellow")
