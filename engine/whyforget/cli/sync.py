"""Putting a cap into effect, seeing whether it holds, and taking it back."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import whyforget
from whyforget.cli.options import (
    Actor,
    AsJson,
    ExamFile,
    HowToRead,
    Name,
    Reason,
    Shared,
    WorkspaceOption,
    acting,
    command,
)
from whyforget.cli.output import (
    as_flags,
    fitting,
    is_brief,
    print_json,
    print_table,
    progress_bar,
    say,
    say_notices,
)
from whyforget.cli.removal import say_remains
from whyforget.model.enforcement import Pass
from whyforget.model.errors import InputError
from whyforget.model.text import count, quote
from whyforget.sources.saved import open_workspace

LiveStore = Annotated[
    str | None,
    typer.Argument(metavar="[STORE]", help="A live LangGraph, mem0 or Chroma store, or its saved name."),
]
SavedAs = Annotated[str | None, typer.Option("--name", metavar="NAME", help="Its name in the workspace.")]
Yes = Annotated[bool, typer.Option("--yes", help="Write. Without it, only show what would change.")]


@command("sync store.db --name support --log searches.jsonl --yes", brief=True)
def sync(
    shared: Shared,
    store: LiveStore = None,
    name: SavedAs = None,
    exam: ExamFile = None,
    yes: Yes = False,
    force: Annotated[bool, typer.Option("--force", help="Go on although a guard objects.")] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="End the pause that a whole restore began.")
    ] = False,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Forget the remembered log and reading options.")
    ] = False,
    actor: Actor = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """It only previews until you add --yes."""
    store, name = _named(shared, store, name)
    workspace = open_workspace(shared.workspace)
    saved = workspace.saved_policy(name) if name in workspace.names() else None
    is_given = shared.changes_policy or shared.cap is not None
    with progress_bar() as progress:
        done = whyforget.sync(
            store,
            options=shared.read_options,
            name=name,
            policy=shared.policy_for(saved) if is_given else None,
            log=shared.log_file,
            uses_only=bool(shared.usage),
            exam=exam,
            as_of=shared.as_of,
            scope=shared.scope,
            yes=yes,
            force=force,
            resume=resume,
            afresh=afresh,
            workspace=workspace,
            actor=acting(actor),
            reason=reason,
            progress=progress,
        )
    _report(done, yes, as_json)


@command("status support", brief=True)
def status(
    name: Name,
    target: Annotated[
        float | None, typer.Option(help="The share of searches to serve; else the one signed off, or 0.9.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: AsJson = False,
) -> None:
    """Exits 1 if it needs attention."""
    found = whyforget.status(name, target=target, workspace=workspace)
    if as_json:
        print_json(found)
    else:
        say(found.answer, "bold")
        for problem in found.problems:
            say(as_flags(problem.message), "red")
        for line in found.lines:
            say(line)
        for each in fitting(found.most_missed.to_dicts(), 3):
            what = f"id {quote(each['id'])}, user {quote(each['scope'])}"
            what = f"{quote(each['content'] or '', 50)} ({what})" if _may_show_text() else what
            say(f"Missed {count(each['missed'], 'time')}: {what}. {each['why']}")
    raise typer.Exit(1 if found.problems else 0)


@command("restore store.db --name support --yes", brief=True)
def restore(
    shared: HowToRead,
    store: LiveStore = None,
    name: SavedAs = None,
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="Only this memory.")] = None,
    scope: Annotated[str | None, typer.Option("--scope", metavar="NAME", help="Only this user's.")] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Pin that memory too, so that it stays.")] = False,
    yes: Yes = False,
    actor: Actor = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    store, name = _named(shared, store, name)
    with progress_bar() as progress:
        done = whyforget.restore(
            store,
            options=shared.read_options,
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
    _report(done, yes, as_json)


def _named(shared: HowToRead, store: str | None, name: str | None) -> tuple[str | None, str]:
    """A saved name may stand in the store's place, as it does in the other commands."""
    if shared.more:
        raise InputError("--with", "a live store is marked on its own", "Leave the option out")
    if name is not None:
        return store, name
    if store is None or store not in open_workspace(shared.workspace).names() or Path(store).exists():
        raise InputError("--name", "it is missing", "Add one, such as --name support, to record passes under")
    return None, store


def _may_show_text() -> bool:
    """What is printed with no terminal, as under cron, ends up in mail and logs."""
    return sys.stdout.isatty() or not is_brief()


def _report(done: Pass, yes: bool, as_json: bool) -> None:
    if as_json:
        print_json(done)
    else:
        _say(done if _may_show_text() or not yes else done.without_text())
    if done.stopped or not done.recorded:
        raise typer.Exit(1)


def _say(done: Pass) -> None:
    say(done.sentence, "bold")
    for guard in done.guards:
        say(f"{'Forced past a guard' if done.forced else 'Guard'}: {as_flags(guard.message)}", "red")
    if done.setting:
        say(done.setting, "dim")
    is_restore = (done.changes["status"] == "hidden").all()  # which is what they were, not what they are
    print_table(done.changes.drop(["status"] * is_restore), 8 if done.holds.height else 16)
    if done.holds.height:
        say("Held visible:", "bold")
        print_table(done.holds.rename({"scope": "user"}), 6)
    if left := len(done.left_alone):
        say(f"Left alone: {count(left, 'memory')} that the agent changed meanwhile. Run it again.", "yellow")
    if done.unmarked:
        say(f"Something else had removed the mark from {count(len(done.unmarked), 'memory')}.", "yellow")
    say_notices(each for each in done.notices if each.kind != "erased")
    say_remains(done.remains)
    if done.paused:
        say("Add --resume to put the cap into effect again.")
    elif not done.written:
        say(
            "No mark was written. "
            + ("Add --force if this is meant." if done.stopped else "Add --yes to write.")
        )
