"""Taking a cap back: removing marks from a live store, and recording that."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.enforcement.marks import Marker, locked
from whyforget.model.enforcement import CHANGE, Pass
from whyforget.model.errors import InputError, Notice, Progress, choose_from, no_memory
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.sources.live.live import Live
from whyforget.sources.opening import live_named
from whyforget.sources.saved import open_workspace
from whyforget.workspace.marking import MarkLedger, has_other_ids, unmarked, unrecorded
from whyforget.workspace.workspace import Workspace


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
    ledger = MarkLedger.to_write(open_workspace(workspace), name, actor, reason)
    live = live_named(store, name, ledger.workspace, options)
    if pin and id is None:
        raise InputError("`pin`", "it is for one memory", "Name it with `id`")
    with locked(live, ledger) if yes else nullcontext():
        if (synced := ledger.synced_names(live.place)) and name not in synced:
            problem = "this store is not synced under that name"
            problem = problem if ledger.is_saved else "the workspace has no such store"
            raise InputError(name, problem, choose_from(name, synced))
        if id is None and scope is None:
            return _restore_all(live, ledger, yes, progress)
        read, recorded = live.with_record(live.read(progress)), ledger.recorded()
        if has_other_ids(recorded, read.observed()):  # the ledger would go on calling them hidden
            problem = "hidden memories have other users or ids than the ledger knows them by"
            raise InputError(name, problem, "Give the options of its last sync, or restore every memory")
        done, found = _preview(memories := _chosen(read, id, scope), recorded)
        if done.changes.height and not pin:
            again = "The next sync hides again what the policy does not keep, unless it is pinned."
            done = replace(done, notices=(Notice("hidden-again", again),))
        if not yes:
            return done
        _record_start(ledger, read, found)
        if pin:
            done = replace(done, notices=_pin(ledger, *memories.select(IDENTITY).row(0)))
        ledger.record_restore(done.changes.select(IDENTITY).rows())
        changes = Marker(live, read, ledger.record_written).write(done.changes)
        return replace(done, changes=changes, written=True)


def _preview(memories: pl.DataFrame, recorded: pl.DataFrame) -> tuple[Pass, pl.DataFrame]:
    """Also the entries that the ledger lacks for these memories."""
    changes = memories.filter("was_hidden", ~pl.col("is_erased"))
    changes = changes.with_columns(change=pl.lit("restored"), status=pl.lit("hidden"))
    found = unrecorded(recorded, memories)
    return Pass(changes=changes.select(list(CHANGE)), unmarked=unmarked(found)), found


def _record_start(ledger: MarkLedger, read: Store, found: pl.DataFrame) -> None:
    if read and not ledger.is_saved:  # the marks outlived their workspace
        ledger.save_snapshot(read)
    ledger.record_found(found)


def _restore_all(live: Live, ledger: MarkLedger, yes: bool, progress: Progress | None) -> Pass:
    """This is the way back, so neither a store that cannot be read nor a full workspace may bar it."""
    read, marked = live.emptied(), len(live.marked())
    with suppress(InputError):
        read = live.read(progress)
        read = live.with_record(read)
    observed, recorded = read.observed(), ledger.recorded()
    (preview, found), erased = _preview(observed, recorded), observed.filter("was_hidden", "is_erased")
    notices = [Notice("paused", "Passes are paused from then on, until a sync with `resume=True`.")]
    notices += [Notice("erased-stays", "What was erased stays hidden.")] * bool(erased.height)
    unread = max(0, marked - preview.changes.height - erased.height)
    preview = replace(preview, unread=unread, notices=tuple(notices))
    if not yes:
        return preview
    faults: list[InputError] = []

    def tried(write: Callable[..., object], *arguments: object) -> None:
        try:
            if not faults:
                write(*arguments)
        except InputError as error:
            faults.append(error)

    tried(_record_start, ledger, read, found)
    tried(ledger.record_restore, [None])
    marker = Marker(live, read, partial(tried, ledger.record_written))
    # Any that is left alone loses its mark all the same, to the agent or to `clear_the_rest`.
    cleared, rest = marker.write(preview.changes).filter(change="restored"), marker.clear_the_rest(but=erased)
    if rest or has_other_ids(recorded, observed):  # or the ledger would go on calling them hidden
        others = recorded.filter(mark="hidden")
        for known in (cleared, observed.filter(pl.col("is_erased") | ~pl.col("was_hidden"))):
            others = others.join(known, IDENTITY, "anti")
        marker.record("restored", others.select(IDENTITY).rows())
    done = replace(preview, changes=cleared, unread=rest, written=True)
    if not faults:
        return done
    message = (
        f"The marks are gone, but the ledger lacks that, so passes may not be paused: {faults[0].problem}."
        " Mend that, and run this restore again before the next sync."
    )
    return replace(done, recorded=False, notices=(Notice("not-recorded", message),))


def _pin(ledger: MarkLedger, scope: str, id: str) -> tuple[Notice, ...]:
    """A pin does not keep a memory that the ledger supersedes, so that is undone too."""
    workspace, name = ledger.workspace, ledger.name
    workspace.record(name, "pin", id, scope=scope, actor=ledger.actor, reason=ledger.reason)
    entries = workspace.log(name, scope=scope, id=id, kinds=["supersede"]).filter(undone=False)["seq"]
    for seq in entries:
        workspace.undo(name, seq, actor=ledger.actor, reason=ledger.reason)
    return tuple(Notice("undone", f"Ledger entry {seq:,} superseded it, and is undone.") for seq in entries)


def _chosen(read: Store, id: str | None, scope: str | None) -> pl.DataFrame:
    memories = read.observed()
    if scope is not None:
        memories = memories.filter(scope=read.one_scope(scope))
    if id is None:
        return memories
    memories = memories.filter(id=id)
    if memories.is_empty():
        raise no_memory(read.name, id)
    if memories["is_erased"].all():
        mend = "See `log` for when, and by whom"
        raise InputError(read.name, f"{id!r} was erased, so it stays hidden", mend)
    hidden = memories.filter("was_hidden")
    if (memories := hidden if hidden.height else memories).height > 1:
        mend = f"Give `scope`. {choose_from('', memories['scope'])}"
        raise InputError(read.name, f"{memories.height:,} users have a memory {id!r}", mend)
    return memories
