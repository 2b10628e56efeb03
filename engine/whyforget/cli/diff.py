"""The command that compares two exports."""

from typing import Annotated

import typer

from whyforget.analysis.diff import diff as compare
from whyforget.analysis.diff import shown
from whyforget.analysis.exports import Export, in_order, snapshot_export
from whyforget.api.loading import read_as_given, workspace_holding
from whyforget.cli.options import AsJson, Shared, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices
from whyforget.formats.registry import traits_of
from whyforget.model.errors import InputError, choose_from
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store

app = typer.Typer()


@app.command(epilog="Example: whyforget diff february.json april.json --history history.db")
@with_shared
def diff(
    shared: Shared,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier export, or a snapshot: NAME@1.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later export, or a snapshot: NAME@2.")],
    history: Annotated[str | None, typer.Option(metavar="FILE", help="mem0's history.db.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what was added, changed and gone between two exports. No policy is simulated."""
    shared.check()
    if shared.more:
        mend = "Put each export's files in a folder of its own, and name a history with --history"
        raise InputError("--with", "it does not say which export the file belongs to", mend)
    stores = [read_as_given([name], shared.read_options, workspace=shared.workspace) for name in (old, new)]
    scopes = stores[0].scopes | stores[1].scopes
    if shared.scope is not None and shared.scope not in scopes:
        problem = f"neither export has a scope {shared.scope!r}"
        raise InputError("--scope", problem, choose_from(shared.scope, scopes))
    exports = in_order(stores, None if history is None else _history(history))
    before, after = (_dated(export, name, shared) for export, name in zip(exports, (old, new), strict=True))
    found = compare(before, after, scope=shared.scope)
    if as_json:
        lists = {"added": found.added, "changed": found.changed, "gone": found.gone}
        return print_json(lists | {"problems": found.notices})
    say(found.headline, "bold")
    say(found.detail)
    for title, rows in shown(found).items():
        say(f"\n{title}", "bold")
        print_table(rows)
    return say_notices(found.notices)


def _history(path: str) -> Store:
    history = read_as_given([path], ReadOptions())
    if not traits_of(history.format).is_history:
        raise InputError(path, "this is not a mem0 history", "Name mem0's history.db, or leave out --history")
    return history


def _dated(export: Export, name: str, shared: Shared) -> Export:
    """A snapshot has a date of its own."""
    if (workspace := workspace_holding(name, shared.workspace)) is None:
        return export
    stored, _, number = name.partition("@")
    snapshots = workspace.snapshots(stored)
    chosen = next((each for each in snapshots if number and each.number == int(number)), snapshots[-1])
    return snapshot_export(export.listed or export.store, chosen.taken_at, export.history)
