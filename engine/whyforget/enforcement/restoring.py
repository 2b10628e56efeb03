"""Taking a cap back: removing marks from a live store, and recording that."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.caps.estimate import Correction as Correction
from whyforget.enforcement.guards import alone
from whyforget.enforcement.passes import ledger_of
from whyforget.model.enforcement import CHANGE, Pass
from whyforget.model.errors import (
    InputError,
    Notice,
    Progress,
    choose_from,
)
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store
from whyforget.sources.live.live import Live, Marker
from whyforget.sources.opening import live_named
from whyforget.workspace.marking import MarkLedger, has_other_ids, unrecorded
from whyforget.workspace.workspace import Workspace

_AGAIN = Notice(
    "hidden-again", "The next sync hides again what the policy does not keep, unless it is pinned."
)
_PAUSES = Notice("paused", "Passes are paused from then on, until a sync with `resume=True`.")
_ERASED = Notice("erased-stays", "What was erased stays hidden.")
_NO_MEMORIES = pl.DataFrame(
    schema={
        "listed": pl.UInt32,
        **dict.fromkeys((*IDENTITY, "content"), pl.String),
        **dict.fromkeys(("was_hidden", "is_erased"), pl.Boolean),
    }
)


def restore(
    store: Any = None,
    *,
    name: str,
    id: str | None = None,
    scope: str | None = None,
    pin: bool = False,
    yes: bool = False,
    workspace: str | Path | Workspace | None = None,
    options: ReadOptions | None = None,
    actor: str | None = None,
    reason: str = "",
    progress: Progress | None = None,
) -> Pass:
    """Remove the mark from every memory, from one user's, or from the one with this `id`, and record that.

    Restoring every memory pauses the passes. With `pin`, the one memory stays through later passes.
    Without `yes` nothing is written.
    """
    ledger = ledger_of(name, workspace, actor, reason)
    live = live_named(store, name, ledger.workspace, options)
    if pin and id is None:
        raise InputError("`pin`", "it is for one memory", "Name it with `id`")
    with alone(live.place, ledger.workspace, name) if yes else nullcontext():
        names = [each for each, has_synced in ledger.workspace.names_of(live.place).items() if has_synced]
        if names and name not in names:
            problem = (
                "this store is not synced under that name"
                if ledger.is_saved
                else "the workspace has no such store"
            )
            raise InputError(name, problem, choose_from(name, names))
        if id is None and scope is None:
            return _restore_all(live, ledger, yes, progress)
        return _restore_some(live, ledger, live.with_record(live.read(progress)), id, scope, pin, yes)


def _restore_all(live: Live, ledger: MarkLedger, yes: bool, progress: Progress | None) -> Pass:
    """This is the way back, so neither a store that cannot be read nor a full workspace may bar it."""
    read, marked = None, len(live.marked())
    with suppress(InputError):
        read = live.read(progress)
        read = live.with_record(read)
    observed, recorded = _NO_MEMORIES if read is None else read.observed(), ledger.recorded()
    changes, found = _restoring(observed), unrecorded(recorded, observed)
    erased = observed.filter("was_hidden", "is_erased")["listed"].to_list()
    unread, notices = max(0, marked - changes.height - len(erased)), (_PAUSES, *[_ERASED] * bool(erased))
    preview = replace(_preview(changes, found), unread=unread, notices=notices)
    if not yes:
        return preview
    faults: list[InputError] = []

    def tried(write: Callable[..., object], *arguments: object) -> None:
        try:
            if not faults:
                write(*arguments)
        except InputError as error:
            faults.append(error)

    def record(kind: str, memories: Iterable[Identity]) -> None:
        tried(ledger.record_written, kind, memories)

    if read is not None and read.marks and not ledger.is_saved:  # the marks outlived their workspace
        tried(ledger.save_snapshot, read, read.marks.read_at)
    tried(ledger.record_found, found)
    tried(ledger.record_restore, [None])
    marker = Marker(live, read, record)
    written, rest = marker.write(changes), marker.clear_the_rest(but=erased)
    if rest or has_other_ids(recorded, observed):  # or the ledger would go on calling them hidden
        cleared = written.filter(change="restored")
        others = recorded.filter(mark="hidden").join(observed.filter(~pl.col("was_hidden")), IDENTITY, "anti")
        record(
            "restored",
            others.join(cleared, IDENTITY, "anti")
            .join(observed.filter("is_erased"), IDENTITY, "anti")
            .select(IDENTITY)
            .rows(),
        )
    # What was left alone has lost its mark since, to the agent or to `clear_the_rest`.
    done = replace(preview, changes=written.filter(change="restored"), unread=rest, written=True)
    if not faults:
        return done
    message = (
        f"The marks are gone, but the ledger lacks that, so passes may not be paused: {faults[0].problem}."
        " Mend that, and run this restore again before the next sync."
    )
    return replace(done, recorded=False, notices=(Notice("not-recorded", message),))


def _restore_some(
    live: Live, ledger: MarkLedger, read: Store, id: str | None, scope: str | None, pin: bool, yes: bool
) -> Pass:
    if has_other_ids(recorded := ledger.recorded(), read.observed()):  # it would go on calling them hidden
        problem = "hidden memories have other users or ids than the ledger knows them by"
        raise InputError(ledger.name, problem, "Give the options of its last sync, or restore every memory")
    memories = _chosen(read, id, scope)
    changes, found = _restoring(memories), unrecorded(recorded, memories)
    preview = replace(_preview(changes, found), notices=(_AGAIN,) if changes.height and not pin else ())
    if not yes:
        return preview
    if read.marks and not ledger.is_saved:  # the marks outlived their workspace
        ledger.save_snapshot(read, read.marks.read_at)
    ledger.record_found(found)
    if pin:
        preview = replace(preview, notices=_pin(ledger, memories["scope"][0], str(id)))
    ledger.record_restore(changes.select(IDENTITY).rows())
    return replace(preview, changes=Marker(live, read, ledger.record_written).write(changes), written=True)


def _pin(ledger: MarkLedger, scope: str, id: str) -> tuple[Notice, ...]:
    """A pin does not keep a memory that the ledger supersedes, so that is undone too."""
    workspace, who = ledger.workspace, {"actor": ledger.actor, "reason": ledger.reason}
    workspace.record(ledger.name, "pin", id, scope=scope, actor=ledger.actor, reason=ledger.reason)
    superseding = workspace.log(ledger.name, scope=scope, id=id, kinds=["supersede"]).filter(undone=False)[
        "seq"
    ]
    for seq in superseding:
        workspace.undo(ledger.name, seq, **who)
    return tuple(
        Notice("undone", f"Ledger entry {seq:,} superseded it, and is undone.") for seq in superseding
    )


def _restoring(memories: pl.DataFrame) -> pl.DataFrame:
    return memories.filter("was_hidden", ~pl.col("is_erased")).with_columns(
        change=pl.lit("restored"), status=pl.lit("hidden")
    )


def _preview(changes: pl.DataFrame, found: pl.DataFrame) -> Pass:
    unmarked = found.filter(kind="unmarked").select(IDENTITY).to_dicts()
    return Pass(changes=changes.select(list(CHANGE)), unmarked=tuple(unmarked))


def _chosen(read: Store, id: str | None, scope: str | None) -> pl.DataFrame:
    memories = read.observed()
    if scope is not None:
        memories = memories.filter(scope=read.one_scope(scope))
    if id is None:
        return memories
    memories = memories.filter(id=id)
    if memories["is_erased"].all() and memories.height:
        raise InputError(
            read.name, f"{id!r} was erased, so it stays hidden", "See `log` for when, and by whom"
        )
    if memories.is_empty():
        raise InputError(read.name, f"there is no memory {id!r}", "See `plan` for the ids")
    hidden = memories.filter("was_hidden")
    if (memories := hidden if hidden.height else memories).height > 1:
        mend = f"Add `scope`. {choose_from('', memories['scope'])}"
        raise InputError(read.name, f"{memories.height:,} users have a memory {id!r}", mend)
    return memories
