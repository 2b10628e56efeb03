"""Each distinct version of a memory with the snapshots in which it stood, read without loading any."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.workspace import contents, listings
from whyforget.workspace.tables import VERSIONS, StoreRow, read_frame

VERSION = pl.Schema(
    {
        "version": pl.Int64(),
        "scope": pl.String(),
        "memory_id": pl.String(),
        # The native record as JSON, with 0 for its position, which belongs to the snapshot.
        "record": pl.String(),
        # Their numbers, in the order of the `snapshots` that were asked about.
        "snapshots": pl.List(pl.Int64),
    }
)
Snapshots = Sequence[sa.Row[Any]]


def of(
    connection: Connection,
    store: StoreRow,
    snapshots: Snapshots,
    *,
    scope: str | None = None,
    id: str | None = None,
) -> pl.DataFrame:
    """The `VERSION`s of one memory, of one user's memories or of all, that stood in any of `snapshots`.

    `snapshots` is rows of `snapshots.snapshot_rows`. Versions come in the order of the last snapshot that
    held each. An id is as stored: where ids do not last, a version has a row for each id that it had.
    """
    mine = {"store_key": store.key} | ({} if scope is None else {"scope": scope})
    if id is None:
        return _placed(connection, _rows(connection, sa.select(VERSIONS).filter_by(**mine)), snapshots)
    # By id alone, or SQLite may choose the index of users, and read all that a user has.
    rows = _rows(connection, sa.select(VERSIONS).where(VERSIONS.c.memory_id.in_([id, ""])))
    return _placed(connection, rows.filter(**mine), snapshots).filter(memory_id=id)


def _rows(connection: Connection, query: sa.Select[Any]) -> pl.DataFrame:
    return read_frame(connection, query).rename({"id": "version"})


def _placed(connection: Connection, rows: pl.DataFrame, snapshots: Snapshots) -> pl.DataFrame:
    order = pl.DataFrame(
        [(each.id, each.number, place) for place, each in enumerate(snapshots)],
        dict.fromkeys(("snapshot_id", "number", "place"), pl.Int64),
        orient="row",
    )
    where = {"snapshots": pl.col("number").sort_by("place"), "last": pl.col("place").max()}
    passes = pl.col("memory_id") == ""
    lasting, passing = rows.remove(passes), rows.filter(passes)
    # Many versions came and went together, so each pattern is worked out once.
    spans = stretches(lasting["stood"].unique(), snapshots)
    places = spans.select("stood", place=pl.int_ranges("first_export", pl.col("export") + 1))
    stood = places.explode("place").join(order, "place")
    found = [lasting.join(stood.group_by("stood").agg(**where), "stood")]
    if passing.height and snapshots:
        ids = pl.concat(_passing_ids(connection, each.id) for each in snapshots).join(order, "snapshot_id")
        named = passing.join(ids.group_by("version", "passing_id").agg(**where), "version")
        found.append(contents.with_passing_ids(named).drop("passing_id"))
    return pl.concat(found).sort("last", "version", "memory_id").select(VERSION.names())


def _passing_ids(connection: Connection, snapshot_id: int) -> pl.DataFrame:
    listing = listings.of(connection, snapshot_id)
    ids = pl.Series(listing.ids or [None] * len(listing.versions), dtype=pl.String)
    rows = pl.DataFrame({"version": listing.versions, "passing_id": ids})
    return rows.drop_nulls().with_columns(snapshot_id=pl.lit(snapshot_id, pl.Int64))


def _blocks(snapshots: Snapshots) -> Iterator[tuple[int, int]]:
    """The start and stop of each block of snapshots that were imported in order, and in one format."""
    breaks = [
        number
        for number, (one, next) in enumerate(pairwise(snapshots), start=1)
        if next.id < one.id or next.format != one.format
    ]
    return pairwise([0, *breaks, len(snapshots)])


def stretches(stood: pl.Series, snapshots: Snapshots) -> pl.DataFrame:
    """The `first_export` and last `export` of each unbroken stretch of `snapshots` that lists a version.

    `stood` holds the ids of the snapshots at which the version came and went, in turn, such as "3,7,9".
    """
    turns = pl.col("stood").str.split(",").cast(pl.List(pl.Int64), strict=False)
    spans = stood.to_frame().with_columns(
        came=turns.list.gather_every(2), went=pl.concat_list(turns, pl.lit(2**62)).list.gather_every(2, 1)
    )
    spans, ids = spans.explode("came", "went"), pl.Series([each.id for each in snapshots], dtype=pl.Int64)
    return pl.concat(
        spans.select(
            "stood",
            first_export=ids[start:stop].search_sorted(spans["came"]).cast(pl.Int64) + start,
            export=ids[start:stop].search_sorted(spans["went"]).cast(pl.Int64) + start - 1,
        ).filter(pl.col("first_export") <= pl.col("export"))
        for start, stop in _blocks(snapshots)
    )
