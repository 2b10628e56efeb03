"""What is known to have happened."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from whyforget.analysis.diff import Diff, diff
from whyforget.analysis.exports import Export, exports_from, in_order, snapshot_export
from whyforget.api.memo import for_every_policy
from whyforget.api.setting import Setting
from whyforget.audit.flapping import FEWEST_CROSSINGS, flapping
from whyforget.formats.dating import given
from whyforget.formats.registry import traits_of
from whyforget.model.errors import InputError, Notice, choose_from
from whyforget.model.export_date import ExportDate
from whyforget.sources.saved import Saved, UnloadedExport
from whyforget.sources.source import Source


class Auditing(Setting):
    def exports(self) -> list[Export]:
        """The store as it was on each known date, oldest first. Of a user who was read alone, their part."""
        if part := self.store.part:
            return exports_from([part.given])
        if self.saved and self._now:
            return [*self.memo("saved exports", self.saved.exports), *self._now]
        found: list[Export] = self.memo("exports", self.source.exports)
        return found

    def export_dates(self) -> list[ExportDate]:
        """Of `exports`, without loading a saved store's."""
        if not self.saved:
            return [export.date for export in self.exports()]
        return [export.date for export in (*self._unloaded_exports(), *self._now)]

    @property
    def _now(self) -> list[Export]:
        """A live store that has snapshots is itself the newest export."""
        if (listed := self.store.as_listed) is None or listed.marks is None:
            return []
        return [snapshot_export(given(self.store, listed.marks.read_at), listed.marks.read_at)]

    def _unloaded_exports(self) -> list[UnloadedExport]:
        return self.memo("unloaded exports", self.saved.unloaded_exports) if self.saved else []

    @for_every_policy
    def changes(self, later: int = -1) -> Diff:
        """What the source did between an export, counted from 0, and the one before it."""
        exports = [*self._unloaded_exports(), *self._now] if self.saved else self.exports()
        old, new = (
            each.loaded if isinstance(each, UnloadedExport) else each
            for each in (exports[later - 1], exports[later])
        )
        found = diff(old, new, scope=self.scope)
        return _noting_erasures(found, [self.ledger(kinds=("erase",))], self.scope)

    def ledger(
        self,
        *,
        user: str | None = None,
        id: str | None = None,
        kinds: Sequence[str] | None = None,
        with_reason: bool = False,
        last: int | None = None,
    ) -> pl.DataFrame | None:
        """The store's entries, oldest first; None unless it is in the workspace. As `Workspace.log`."""
        if (saved := self.saved) is None:
            return None
        which: dict[str, Any] = {"scope": user, "id": id, "with_reason": with_reason, "last": last}
        which["kinds"] = tuple(kinds) if isinstance(kinds, list) else kinds
        entries: pl.DataFrame = self.memo(
            ("ledger", *which.values()), lambda: saved.workspace.log(saved.name, **which)
        )
        return entries

    def ledger_size(self, user: str | None = None) -> int:
        """How many entries `ledger` would give."""
        if (saved := self.saved) is None:
            return 0
        return int(self.memo(("ledger size", user), lambda: saved.workspace.log_size(saved.name, scope=user)))

    @for_every_policy
    def flapping(self) -> pl.DataFrame:
        """The memories of a saved store that went in and out from one pass to the next."""
        assert self.saved is not None
        with self.saved.workspace.choosing(self.saved.name, scope=self.scope) as log:
            return flapping(log.repeated_decisions(FEWEST_CROSSINGS + 1))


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
