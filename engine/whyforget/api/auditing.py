"""What is known to have happened."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from whyforget.history.diff import Diff, diff
from whyforget.history.exports import in_order, snapshot_export
from whyforget.model.errors import InputError, Notice, choose_from
from whyforget.read.registry import traits_of
from whyforget.sources.saved import Saved
from whyforget.sources.source import Source


def changes_between(old: Source, new: Source, history: Source | None, scope: str | None) -> Diff:
    """Two exports in the order given, with the source system's own history if there is one."""
    stores, known = [old.read(), new.read()], None if history is None else history.read()
    scopes = stores[0].scopes | stores[1].scopes
    if scope is not None and scope not in scopes:
        raise InputError("`scope`", f"neither export has a user {scope!r}", choose_from(scope, scopes))
    if known is not None and not traits_of(known.format).is_history:
        raise InputError(
            known.name, "this is not a mem0 history", "Name mem0's history.db, or leave out `history`"
        )
    before, after = (
        snapshot_export(export.listed or export.store, export.taken_at, export.history)
        if isinstance(source, Saved)
        else export
        for export, source in zip(in_order(stores, known), (old, new), strict=True)
    )
    saved = {each.name: each.workspace for each in (old, new) if isinstance(each, Saved)}
    ledgers = [workspace.log(name, kinds=["erase"]) for name, workspace in saved.items()]
    return _noting_erasures(diff(before, after, scope=scope), ledgers, scope)


def _noting_erasures(found: Diff, erasures: Sequence[pl.DataFrame | None], scope: str | None) -> Diff:
    """An erased memory is in no snapshot, so its loss at the source can no longer be seen."""
    scopes = [scope for entries in erasures if entries is not None for scope in entries["scope"]]
    if not (scopes if scope is None else scope in scopes):
        return found
    said = "Erased memories are left out, so one may also have come, changed or gone. The ledger lists them."
    return replace(found, notices=(*found.notices, Notice("erased", said)))
