"""The case of a saved store, read from what changed and not from every snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.history.case import Case, first_of, stacked
from whyforget.history.exports import snapshot_export
from whyforget.model.store import Store
from whyforget.read.identity import renumbering
from whyforget.read.registry import traits_in
from whyforget.workspace import contents, listings, snapshots
from whyforget.workspace.following import as_stores
from whyforget.workspace.tables import VERSIONS, StoreRow, among, read_frame
from whyforget.workspace.versions import Snapshots, stretches
from whyforget.workspace.workspace import Workspace

_SLICE = 10_000
_CREATED = ',"created_at":"'


def read_runs(
    connection: Connection, store: StoreRow, exported: Snapshots, users: Sequence[str] | None
) -> pl.DataFrame:
    """As `Case.runs`, of a store whose ids last. `exported` are its exports, and None is every user."""
    query = sa.select(*VERSIONS.c["id", "record", "stood"]).filter_by(store_key=store.key)
    if users is not None:
        query = query.where(among(connection, VERSIONS.c.scope, list(users)))
    versions = read_frame(connection, query).rename({"id": "version"})
    runs = versions.join(stretches(versions["stood"].unique(), exported), "stood")
    places = _places(connection, exported, runs)
    first = places.select("version", first_export="export", first_place="place")
    runs = runs.join(places, ["version", "export"]).join(first, ["version", "first_export"])
    runs = runs.sort("export", "place").with_columns(came=pl.struct("first_export", "first_place").rank())
    lines = runs["record"]  # in slices, since decoding takes several times the room of its result
    records = pl.concat(
        snapshots.decoded(lines.slice(at, _SLICE)) for at in range(0, len(lines) or 1, _SLICE)
    )
    return records.with_columns(runs["position", "export", "first_export", "came"])


def _places(connection: Connection, exported: Snapshots, runs: pl.DataFrame) -> pl.DataFrame:
    """Each `version`'s `place` and `position` in the exports at which one of its runs starts or ends."""
    ends = pl.concat(runs.select("version", export=end) for end in ("first_export", "export"))
    found = [np.empty((4, 0), np.int64)]
    by_export = ends.group_by("export").agg("version").iter_rows()
    wanted = {exported[export].id: (export, versions) for export, versions in by_export}
    for listing in listings.each_of(connection, list(wanted)):
        export, versions = wanted[listing.snapshot_id]
        places = np.flatnonzero(np.isin(listing.versions, versions))
        # As in `snapshot_export`: a gap that erasure left is not a move.
        positions = places if (np.diff(listing.positions) >= 0).all() else listing.positions[places]
        found.append(np.stack([listing.versions[places], np.full_like(places, export), places, positions]))
    return pl.DataFrame(dict(zip(("version", "export", "place", "position"), np.hstack(found), strict=True)))


def holders(connection: Connection, store: StoreRow, exported: Snapshots, ids: Sequence[str]) -> pl.DataFrame:
    """The `scope` and `id` of the memories that have had one of these ids in an `exported` snapshot."""
    # By id alone, or SQLite may choose the index of users.
    query = sa.select(*VERSIONS.c["store_key", "scope", "memory_id", "stood"])
    found = read_frame(connection, query.where(among(connection, VERSIONS.c.memory_id, list(ids))))
    found = found.filter(store_key=store.key).join(stretches(found["stood"], exported), "stood", "semi")
    return found.select("scope", id="memory_id").unique()


def oldest_run(connection: Connection, store: StoreRow) -> tuple[str, str] | None:
    """The earliest day of creation that any stored version names, and a user who has that version."""
    find = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.strpos
    start = sa.func.nullif(find(VERSIONS.c.record, _CREATED), 0) + len(_CREATED)
    day = sa.func.substr(VERSIONS.c.record, start, len("2026-03-31")).label("day")
    query = sa.select(day, VERSIONS.c.scope).filter_by(store_key=store.key)
    found = connection.execute(query.order_by(day.nulls_last()).limit(1)).first()
    return (found.day, found.scope) if found and found.day else None


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedCase(Case):
    workspace: Workspace
    name: str
    snapshots: Snapshots
    """The snapshots that are its `exports`. A further export is the live store as it is now."""
    users: Sequence[str] | None = None
    """Whose memories it has; None for everyone's."""

    @property
    def _now(self) -> list[Store]:
        return [export.store for export in self.exports[len(self.snapshots) :]]

    @cached_property
    def histories(self) -> list[int]:
        formats = enumerate([*(each.format for each in self.snapshots), *(each.format for each in self._now)])
        return [number for number, format in formats if any(each.is_history for each in traits_in(format))]

    @cached_property
    def _ids_last(self) -> bool:
        """Whether a memory keeps its id from one snapshot to the next."""
        return not any(map(renumbering, {each.format for each in self.snapshots}))

    @cached_property
    def _can_narrow(self) -> bool:
        """Whose memory a history speaks of, or which one an id means, shows only beside all the others."""
        return self._ids_last and not self.histories

    def of_users(self, users: Sequence[str]) -> Self:
        return replace(self, users=users) if self._can_narrow else self

    def of_ids(self, id: str, *others: str) -> Self:
        if not self._can_narrow:
            return self
        with self.workspace.reading(self.name) as (connection, row):
            found = holders(connection, row, self.snapshots, [id, *others])
        for store in self._now:
            theirs = store.records.filter(pl.col("id").is_in([id, *others]))
            found = pl.concat([found["scope", "id"], theirs["scope", "id"]])
        return self.of_users(found["scope"].unique().to_list()) if id in found["id"] else self

    @cached_property
    def runs(self) -> pl.DataFrame:
        found = self._saved_runs()
        for store in self._now:
            theirs = pl.lit(True) if self.users is None else pl.col("scope").is_in(list(self.users))
            number = pl.lit(len(self.snapshots))
            now = store.records.filter(theirs).with_columns(
                export=number, first_export=number, came=pl.int_range(pl.len()) + found.height + 1
            )
            found = pl.concat([found, now], how="diagonal_relaxed")
        return found

    def _saved_runs(self) -> pl.DataFrame:
        with self.workspace.reading(self.name) as (connection, row):
            if self._ids_last:
                return read_runs(connection, row, self.snapshots, self.users)
            following = snapshots.following_to(connection, row)
            rows = contents.records_of_each(connection, [each.id for each in self.snapshots])
            stores = as_stores(snapshots.decoded(rows["record"]), rows["snapshot_id"], self.snapshots)
            return stacked(
                snapshot_export(following.store(store, each.number), None).store
                for store, each in zip(stores, self.snapshots, strict=True)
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
            oldest = oldest_run(connection, row)
        if oldest is None:
            return None
        day, user = oldest
        first = first_of(replace(self, users=[user]).memories)
        # That version may have been withdrawn, or replaced by one with another date.
        return first if first and first.date().isoformat() == day else replace(self, users=None).first_created
