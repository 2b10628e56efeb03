"""The case of a saved store, read from what changed and not from every snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl
import sqlalchemy as sa

from whyforget.analysis.exports import snapshot_export
from whyforget.audit import contents, runs, snapshots
from whyforget.audit.identity import as_stores
from whyforget.audit.inquiry.case import Case, first_of, stacked
from whyforget.audit.workspace import Workspace
from whyforget.formats.identity import renumbering
from whyforget.formats.registry import traits_in
from whyforget.model.store import Store


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedCase(Case):
    workspace: Workspace
    name: str
    standing: Sequence[sa.Row[Any]]
    """The snapshots that are its `exports`. A further export is the live store as it is now."""
    users: Sequence[str] | None = None
    """Whose memories it has; None for everyone's."""

    @property
    def _now(self) -> list[Store]:
        return [export.store for export in self.exports[len(self.standing) :]]

    @cached_property
    def histories(self) -> list[int]:
        formats = enumerate([*(each.format for each in self.standing), *(each.format for each in self._now)])
        return [number for number, format in formats if any(each.is_history for each in traits_in(format))]

    @cached_property
    def _ids_last(self) -> bool:
        return not any(map(renumbering, {each.format for each in self.standing}))

    @cached_property
    def _can_narrow(self) -> bool:
        """Whose memory a history speaks of, or which one an id means, shows only beside all the others."""
        return self._ids_last and not self.histories

    def of_users(self, users: Sequence[str]) -> Case:
        return replace(self, users=users) if self._can_narrow else self

    def of_ids(self, id: str, *others: str) -> Case:
        if not self._can_narrow:
            return self
        with self.workspace.reading(self.name) as (connection, row):
            found = runs.holders(connection, row, self.standing, [id, *others])
        for store in self._now:
            theirs = store.records.filter(pl.col("id").is_in([id, *others]))
            found = pl.concat([found["scope", "id"], theirs["scope", "id"]])
        return self.of_users(found["scope"].unique().to_list()) if id in found["id"] else self

    @cached_property
    def runs(self) -> pl.DataFrame:
        found = self._saved_runs()
        for store in self._now:
            theirs = pl.lit(True) if self.users is None else pl.col("scope").is_in(list(self.users))
            number = pl.lit(len(self.standing))
            now = store.records.filter(theirs).with_columns(
                export=number, first_export=number, came=pl.int_range(pl.len()) + found.height + 1
            )
            found = pl.concat([found, now], how="diagonal_relaxed")
        return found

    def _saved_runs(self) -> pl.DataFrame:
        with self.workspace.reading(self.name) as (connection, row):
            if self._ids_last:
                return runs.read(connection, row, self.standing, self.users)
            following = snapshots.following_to(connection, row)
            rows = contents.records_of_each(connection, [each.id for each in self.standing])
            stores = as_stores(snapshots.decoded(rows["record"]), rows["snapshot_id"], self.standing)
            return stacked(
                snapshot_export(following.store(store, each.number), None).store
                for store, each in zip(stores, self.standing, strict=True)
            )

    @cached_property
    def latest(self) -> datetime | None:
        """An earlier snapshot knows of nothing after its own date."""
        dates = [*(export.taken_at for export in self.exports), self.exports[-1].store.latest]
        return max(filter(None, dates), default=None)

    @cached_property
    def first_created(self) -> datetime | None:
        """Of everyone's memories, and right to the day."""
        if self.users is None:
            return first_of(self.memories)
        with self.workspace.reading(self.name) as (connection, row):
            oldest = runs.oldest(connection, row)
        if oldest is None:
            return None
        day, user = oldest
        first = first_of(replace(self, users=[user]).memories)
        # That version may have been withdrawn, or replaced by one with another date.
        return first if first and first.date().isoformat() == day else replace(self, users=None).first_created
