"""The two commands that write to a live store."""

from typing import Annotated

import typer

from whyforget.api import syncing
from whyforget.cli.options import AsJson, ExamFile, HowToRead, Shared, with_shared
from whyforget.cli.output import print_json, print_table, progress_bar, say, say_notices
from whyforget.cli.workspace_options import Actor, Reason, acting
from whyforget.model.passes import Pass
from whyforget.model.text import count
from whyforget.sources.saved import open_workspace

app = typer.Typer()

LiveStore = Annotated[str, typer.Argument(metavar="STORE", help="A live LangGraph, mem0 or Chroma store.")]
SavedAs = Annotated[str, typer.Option("--name", metavar="NAME", help="Its name in the workspace.")]
Yes = Annotated[bool, typer.Option("--yes", help="Write. Without it, only show what would change.")]


@app.command(epilog="Example: whyforget sync store.db --name support --log searches.jsonl --yes")
@with_shared
def sync(
    shared: Shared,
    store: LiveStore,
    name: SavedAs,
    exam: ExamFile = None,
    yes: Yes = False,
    force: Annotated[bool, typer.Option("--force", help="Go on although a guard objects.")] = False,
    actor: Actor = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Hide what the saved policy forgets, and restore what it keeps."""
    workspace = open_workspace(shared.workspace)
    saved = workspace.saved_policy(name) if name in workspace.names() else None
    is_given = shared.changes_policy or shared.cap is not None
    with progress_bar() as progress:
        done = syncing.sync(
            shared.source(store),
            name=name,
            policy=shared.policy_for(saved) if is_given else None,
            log=shared.log_file,
            exam=exam,
            as_of=shared.as_of,
            scope=shared.scope,
            yes=yes,
            force=force,
            workspace=workspace,
            actor=acting(actor),
            reason=reason,
            progress=progress,
        )
    _report(done, as_json)


@app.command(epilog="Example: whyforget restore store.db --name support --yes")
@with_shared
def restore(
    shared: HowToRead,
    store: LiveStore,
    name: SavedAs,
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="Only this memory.")] = None,
    scope: Annotated[str | None, typer.Option("--scope", metavar="NAME", help="Only this user's.")] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Pin that memory too, so that it stays.")] = False,
    yes: Yes = False,
    actor: Actor = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Take it back: make hidden memories visible again."""
    with progress_bar() as progress:
        done = syncing.restore(
            shared.source(store),
            name=name,
            id=id,
            scope=scope,
            pin=pin,
            yes=yes,
            workspace=shared.workspace,
            actor=acting(actor),
            reason=reason,
            progress=progress,
        )
    _report(done, as_json)


def _report(done: Pass, as_json: bool) -> None:
    if as_json:
        names = ("hidden", "restored", "written", "left_alone", "unmarked", "guards", "snapshot", "sentence")
        print_json({name: getattr(done, name) for name in names} | {"problems": done.notices})
    else:
        say(done.sentence, "bold")
        for guard in done.guards:
            say(f"{'Forced past a guard' if done.forced else 'Guard'}: {guard.message}", "red")
        if done.setting:
            say(done.setting, "dim")
        print_table(done.changes)
        if left := len(done.left_alone):
            say(
                f"Left alone: {count(left, 'memory')} that the agent changed meanwhile. Run it again.",
                "yellow",
            )
        if done.unmarked:
            say(f"Something else had removed the mark from {count(len(done.unmarked), 'memory')}.", "yellow")
        say_notices(done.notices)
        if not done.written:
            mend = "Add --force if this is meant." if done.stopped else "Add --yes to write it."
            say(f"Nothing was written. {mend}")
    if done.stopped:
        raise typer.Exit(1)
