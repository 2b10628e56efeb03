"""Each version of a memory and the snapshots that hold it, read from what changed between them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import sqlalchemy as sa

from whyforget.history.case import Case, oldest_in
from whyforget.history.exports import as_runs, without_gaps
from whyforget.model.store import Store
from whyforget.read.registry import traits_in
from whyforget.workspace import contents
from whyforget.workspace.following import Following, ids_last
from whyforget.workspace.open_store import OpenStore, SnapshotRows
from whyforget.workspace.tables import VERSIONS, among

_SLICE = 10_000
_CREATED = ',"created_at":"'


class MemoryVersion(NamedTuple):
    """One state of a memory, and its snapshots. Where ids change, there is one for each snapshot."""

    version: int
    scope: str
    memory_id: str
    record: str
    """The native record as JSON, with 0 for its position, which belongs to the snapshot."""
    snapshots: tuple[int, ...]
    """Their numbers."""


def versions_in(
    saved: OpenStore, snapshots: SnapshotRows, column: str, values: Collection[str]
) -> list[MemoryVersion]:
    """Those whose `scope` or `memory_id` is among `values`, ordered by the last snapshot to hold each."""
    numbers = pl.lit(pl.Series([each.number for each in snapshots])).gather("export")
    if ids_last(snapshots):
        stored = _stored(saved, column, values)
        spans = _stretches(stored["stood"], snapshots).sort("export")
        spans = spans.select("stood", export=pl.int_ranges("first_export", pl.col("export") + 1))
        held = spans.explode("export").group_by("stood").agg(pl.col("export").max(), snapshots=numbers)
        rows = stored.join(held, "stood")
    else:
        rows = contents.listed_versions(saved.connection, [each.id for each in snapshots])
        rows = rows.filter(pl.col(column).is_in(list(values))).with_columns(snapshots=pl.concat_list(numbers))
    rows = rows.sort("export", "id", "memory_id").rename({"id": "version"}).select(MemoryVersion._fields)
    return [MemoryVersion._make((*row, tuple(held))) for *row, held in rows.iter_rows()]


def _stored(saved: OpenStore, column: str, values: Collection[str] | None) -> pl.DataFrame:
    """Rows of `versions`. With no `values`, all of the store's."""
    # An id is sought in every store, or SQLite may choose the index of users, and read all that they have.
    query = saved.select(VERSIONS) if column == "scope" else sa.select(VERSIONS)
    if values is not None:
        query = query.where(among(saved.connection, VERSIONS.c[column], list(values)))
    return saved.frame(query).filter(store_key=saved.key)


def _stretches(stood: pl.Series, snapshots: SnapshotRows) -> pl.DataFrame:
    """For each `stood`, the `first_export` and last `export` of each unbroken stretch of `snapshots`.

    `stood` holds the ids of the snapshots at which a version came and went, in turn, such as "3,7,9".
    Many versions came and went together, so each pattern is worked out once.
    """
    turns = pl.col("stood").str.split(",").cast(pl.List(pl.Int64), strict=False)
    came, went = turns.list.gather_every(2), pl.concat_list(turns, pl.lit(2**62)).list.gather_every(2, 1)
    spans = stood.unique().to_frame().with_columns(came=came, went=went).explode("came", "went")
    ids = pl.Series([each.id for each in snapshots], dtype=pl.Int64)
    # The ids can be searched only within a block that was imported in order, and a run has one format.
    pairs = enumerate(pairwise(snapshots), start=1)
    breaks = [place for place, (one, next) in pairs if next.id < one.id or next.format != one.format]
    return pl.concat(
        spans.select(
            "stood",
            first_export=ids[start:stop].search_sorted(spans["came"]).cast(pl.Int64) + start,
            export=ids[start:stop].search_sorted(spans["went"]).cast(pl.Int64) + start - 1,
        ).filter(pl.col("first_export") <= pl.col("export"))
        for start, stop in pairwise([0, *breaks, len(snapshots)])
    )


def _runs(saved: OpenStore, snapshots: SnapshotRows, users: Sequence[str] | None) -> pl.DataFrame:
    """As `Case.runs`. Where ids do not last they are everyone's, as they are with no `users`."""
    if not ids_last(snapshots):
        following, stores = Following(saved), contents.as_stores(saved.connection, snapshots)
        aligned = map(following.store, stores, (each.number for each in snapshots))
        return as_runs(without_gaps(store).records for store in aligned)
    versions = _stored(saved, "scope", users)
    runs = versions.join(_stretches(versions["stood"], snapshots), "stood")
    places = _places(saved, snapshots, runs)
    first = places.select("id", first_export="export", first_place="place")
    runs = runs.join(places, ["id", "export"]).join(first, ["id", "first_export"])
    runs = runs.sort("export", "place").with_columns(came=pl.struct("first_export", "first_place").rank())
    # In slices, since decoding takes several times the room of its result.
    slices = (runs["record"].slice(at, _SLICE) for at in range(0, runs.height or 1, _SLICE))
    records = pl.concat(map(contents.decoded, slices))
    return records.with_columns(runs["position", "export", "first_export", "came"])


def _places(saved: OpenStore, snapshots: SnapshotRows, runs: pl.DataFrame) -> pl.DataFrame:
    """Each version's `place` and `position` in the exports at which one of its runs starts or ends."""
    ends = pl.concat(runs.select("id", export=end) for end in ("first_export", "export"))
    wanted, found = ends.group_by("export").agg("id").rows(), [np.empty((4, 0), np.int64)]
    listings = contents.listings(saved.connection, [snapshots[export].id for export, _ in wanted])
    for (export, versions), listing in zip(wanted, listings, strict=True):
        places = np.flatnonzero(np.isin(listing.versions, versions))
        # As in `without_gaps`: a gap that erasure left is not a move.
        positions = places if (np.diff(listing.positions) >= 0).all() else listing.positions[places]
        found.append(np.stack([listing.versions[places], np.full_like(places, export), places, positions]))
    return pl.DataFrame(dict(zip(("id", "export", "place", "position"), np.hstack(found), strict=True)))


@dataclass(frozen=True, eq=False)
class SavedCase(Case):
    """The case of a saved store, which loads only the snapshots that an answer needs."""

    reading: Callable[[], AbstractContextManager[OpenStore]]
    snapshots: SnapshotRows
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

    @property
    def _can_narrow(self) -> bool:
        """Whose memory a history speaks of, or which one an id means, shows only beside all the others."""
        return ids_last(self.snapshots) and not self.histories

    def of_users(self, users: Sequence[str]) -> Self:
        return replace(self, users=users) if self._can_narrow else self

    def of_ids(self, *ids: str) -> Self:
        if not self._can_narrow:
            return self
        with self.reading() as saved:
            versions = versions_in(saved, self.snapshots, "memory_id", ids)
        held = {(each.scope, each.memory_id) for each in versions}
        for store in self._now:
            held.update(store.records.filter(pl.col("id").is_in(ids))["scope", "id"].rows())
        return self.of_users([user for user, _ in held]) if any(id == ids[0] for _, id in held) else self

    @cached_property
    def runs(self) -> pl.DataFrame:
        with self.reading() as saved:
            found = _runs(saved, self.snapshots, self.users)
        for store in self._now:
            now = store.records.filter(self.users is None or pl.col("scope").is_in(self.users))
            number, came = pl.lit(len(self.snapshots)), pl.int_range(pl.len()) + found.height + 1
            now = now.with_columns(export=number, first_export=number, came=came)
            found = pl.concat([found, now], how="diagonal_relaxed")
        return found

    @cached_property
    def latest(self) -> datetime | None:
        """An earlier snapshot knows of nothing after its own date."""
        dates = [*(export.taken_at for export in self.exports), self.exports[-1].store.latest]
        return max(filter(None, dates), default=None)

    @cached_property
    def first_created(self) -> datetime | None:
        """Of everyone's memories, and right to the day. The database finds whose it is."""
        if self.users is None:
            return oldest_in(self.memories)
        with self.reading() as saved:
            find = sa.func.instr if saved.connection.dialect.name == "sqlite" else sa.func.strpos
            start = sa.func.nullif(find(VERSIONS.c.record, _CREATED), 0) + len(_CREATED)
            created = sa.func.substr(VERSIONS.c.record, start, len("2026-03-31")).label("created")
            query = saved.select(VERSIONS, "scope").add_columns(created).order_by(created.nulls_last())
            user, day = next(iter(saved.rows(query.limit(1))), ("", None))
        if day is None:
            return None
        first = oldest_in(replace(self, users=[user]).memories)
        # That version may have been withdrawn, or replaced by one with another date.
        return first if first and first.date().isoformat() == day else replace(self, users=None).first_created
