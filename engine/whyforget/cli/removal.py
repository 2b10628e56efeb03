"""The commands that remove text from the workspace for good."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

import typer

from whyforget.cli.options import (
    Actor,
    AsJson,
    EntryOptions,
    Name,
    Reason,
    Scope,
    WorkspaceOption,
    acting,
    command,
    moment,
)
from whyforget.cli.output import as_flags, print_json, say, warn
from whyforget.model.errors import AlreadyErasedError, InputError, NotPurgedError
from whyforget.model.previews import Effects, Remain
from whyforget.model.text import quote
from whyforget.present.sentences import changes, consequences, erasure_headline, pruning_headline
from whyforget.sources.saved import open_workspace


@command("erase support m12 --reason 'Request 4411' --yes")
def erase(
    name: Name,
    reason: Reason,
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The memory's id.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Erase all of the user in --scope.")] = False,
    leave: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Let this other memory keep its quotation.")
    ] = None,
    scope: Scope = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    workspace: WorkspaceOption = None,
    actor: Actor = None,
    as_json: AsJson = False,
) -> None:
    """This cannot be undone."""
    opened, who = open_workspace(workspace), acting(actor)
    if not reason.strip():
        raise InputError("--reason", "an erasure needs a reason", "Say why, such as the request's number")
    if everything == (id is not None):
        raise InputError("ID", "give either a memory's id or --all", "For a person, write --scope USER --all")
    effects, leave = None, leave or []
    with suppress(AlreadyErasedError):  # erasing it again only purges
        effects = opened.erasure_effects(name, id, scope=scope, leave=leave)
    # With --yes the output is likely to be logged, and a log would keep the text.
    affected = _described(effects, with_text=not yes) if effects else {"scope": scope, "id": id}
    if effects and not as_json:
        say(erasure_headline(effects), "bold")
        lines = (
            f"In {store}, {what}" + ("." if yes or text is None else f": {quote(text, len(text) + 1)}")
            for store, what, text in changes(effects)
        )
        for line in dict.fromkeys(lines):
            say(line)
        if effects.quoting and not yes:
            say(
                "A memory that loses a quotation is shown as it will read. To spare one, add --leave ID.",
                "dim",
            )
    if effects and not yes:
        if as_json:
            print_json(affected, erased=False)
        if as_json or not sys.stdin.isatty() or not typer.confirm("Erase it for good?"):
            raise InputError(f"{name}, {id or scope}", "nothing was erased", "Add --yes to erase it for good")
    unpurged = None
    try:
        opened.erase(name, id, actor=who, reason=reason, scope=scope, leave=leave, shown=effects)
    except NotPurgedError as error:
        unpurged = error
    except AlreadyErasedError as error:
        if not error.purge_was_due:
            raise
    names = [store.name for store in effects.stores] if effects else [name]
    left = [place for each in names for place in opened.remains(each)]
    if as_json:
        print_json(affected, erased=True, purged=not unpurged, remains=left)
    elif not unpurged:
        say("Erased. Source files, downloaded reports and backups still hold the text.", "bold")
        say_remains(left)
    if unpurged:
        warn(f"Error: {as_flags(str(unpurged))}")
        raise typer.Exit(1)


def say_remains(left: Iterable[Remain]) -> None:
    for place in left:
        say(place.sentence, "yellow")
        for call in place.calls:
            say(f"  {call}", to_paste=True)


def _described(effects: Effects, *, with_text: bool) -> dict[str, Any]:
    hidden = ("content", "head") if with_text else ("content", "head", "wordings", "after")
    fields = asdict(effects, dict_factory=lambda pairs: {k: v for k, v in pairs if k not in hidden})
    return fields | {name: [id for id, _ in fields[name]] for name in ("derived", "similar")}


@command("prune support --older-than 90 --reason 'Retention rule' --yes")
def prune(
    name: Name,
    shared: EntryOptions,
    older_than: Annotated[
        int | None, typer.Option("--older-than", metavar="DAYS", help="Snapshots of more than this age.")
    ] = None,
    before: Annotated[
        str | None, typer.Option("--before", metavar="DATE", help="Or those taken before this date.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """It needs --reason, and cannot be undone."""
    opened, who = shared.open(), shared.who
    pruning = opened.pruning_effects(name, before=moment(before, "--before"), older_than=older_than)
    if not shared.reason.strip():
        raise InputError("--reason", "pruning needs a reason", "Say why, such as the retention rule")
    if not shared.as_json:
        say(pruning_headline(pruning, name), "bold")
        for line in consequences(pruning):
            say(line)
    if pruning.snapshots and not yes:
        if shared.as_json:
            print_json(pruning, pruned=False)
        if shared.as_json or not sys.stdin.isatty() or not typer.confirm("Prune for good?"):
            raise InputError(name, "nothing was pruned", "Add --yes to prune for good")
    if pruning.snapshots:
        pruning = opened.prune(name, before=pruning.before, actor=who, reason=shared.reason, shown=pruning)
    if shared.as_json:
        print_json(pruning, pruned=pruning.seq is not None)
    elif pruning.seq:
        say(f"Pruned, as entry {pruning.seq}.", "bold")
    if pruning.seq and not pruning.freed:
        warn("Warning: the database could not give the space back, and will use it again itself.", "yellow")
