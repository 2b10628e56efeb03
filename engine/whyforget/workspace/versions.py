"""Each distinct version of a memory with the snapshots in which it stood, read without loading any."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.workspace import contents, listings
from whyforget.workspace.tables import VERSIONS, StoreRow, among, read_frame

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


def absent(
    connection: Connection, store: StoreRow, snapshots: Snapshots, *, scope: str | None = None
) -> pl.DataFrame:
    """As `of`, but only the versions that the last of `snapshots` lacks. No other record is read."""
    mine = {"store_key": store.key} | ({} if scope is None else {"scope": scope})
    every = read_frame(connection, sa.select(VERSIONS.c.id).filter_by(**mine))["id"].to_numpy()
    gone = every[~np.isin(every, listings.of(connection, snapshots[-1].id).versions)]
    query = sa.select(VERSIONS).where(among(connection, VERSIONS.c.id, gone.tolist()))
    return _placed(connection, _rows(connection, query), snapshots)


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
    turns = pl.col("stood").str.split(",").cast(pl.List(pl.Int64), strict=False)
    spans = lasting.select(pl.col("stood").unique()).select(
        "stood",
        came=turns.list.gather_every(2),
        went=pl.concat_list(turns, pl.lit(2**62)).list.gather_every(2, 1),
    )
    stood = spans.explode("came", "went").join_where(
        order, pl.col("came") <= pl.col("snapshot_id"), pl.col("snapshot_id") < pl.col("went")
    )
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
