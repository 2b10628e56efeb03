"""Writing and reading a snapshot's records and uses. A row that an earlier snapshot stored is only listed.

A record's position moves whenever an earlier memory comes or goes, and so does an id that does not last.
Both are therefore cut out of its line and kept in the listing. Putting them back gives the same bytes.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import listings
from whyforget.audit.bulk import among, insert_rows, read_frame
from whyforget.audit.listings import Listing, Numbers
from whyforget.audit.tables import USES, VERSIONS
from whyforget.formats.identity import UUID, renumbering

RECORD_ROW = pl.Schema({"number": pl.Int64, **dict.fromkeys(("scope", "memory_id", "record"), pl.String)})
USE_ROW = pl.Schema({"number": pl.Int64, **dict.fromkeys(("scope", "memory_id", "at"), pl.String)})
_VERSION, _USE = RECORD_ROW.names()[1:], USE_ROW.names()[1:]
_POSITION, _ID = ',"position":', ',"id":"'


def _around(key: str) -> tuple[pl.Expr, pl.Expr]:
    """A line up to the end of its first `key`, and the rest. Within a string the key's quotes are escaped."""
    parts = pl.col("record").str.splitn(key, 2)
    return parts.struct[0] + key, parts.struct[1]


def _cut(records: pl.DataFrame, format: str) -> pl.DataFrame:
    """With `position` and `passing_id` taken out of each line."""
    head, rest = _around(_POSITION)
    digits = rest.str.extract(r"^(-?[1-9][0-9]{0,17})[,}]")
    cut = records.lazy().with_columns(
        record=pl.coalesce(head + "0" + rest.str.strip_prefix(digits), "record"),
        position=digits.cast(pl.Int64).fill_null(0),
        passing_id=pl.lit(None, pl.String),
    )
    if renumbering(format):
        (head, rest), id = _around(_ID), pl.col("memory_id")
        passes = ~id.str.contains(f"(?i){UUID.pattern}") & rest.str.starts_with(id + '"')
        cut = cut.with_columns(
            record=pl.when(passes).then(head + rest.str.strip_prefix(id)).otherwise("record"),
            memory_id=pl.when(passes).then(pl.lit("")).otherwise(id),
            passing_id=pl.when(passes).then(id),
        )
    return cut.collect()


def with_passing_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """With each `passing_id` back in its `memory_id` and its line."""
    head, rest = _around(_ID)
    return rows.with_columns(
        record=pl.coalesce(head + pl.col("passing_id") + rest, "record"),
        memory_id=pl.coalesce("passing_id", "memory_id"),
    )


def _listed(connection: Connection, table: sa.Table, columns: Sequence[str], ids: Numbers) -> pl.DataFrame:
    query = sa.select(table.c.id, *table.c[*columns])
    return read_frame(connection, query.where(among(connection, table.c.id, np.sort(ids).tolist())))


def records(connection: Connection, snapshot_id: int) -> pl.DataFrame:
    """A snapshot's `RECORD_ROW`s, in order. It reads no row of any other snapshot."""
    return records_of_each(connection, [snapshot_id]).drop("snapshot_id")


def records_of_each(connection: Connection, snapshot_ids: list[int]) -> pl.DataFrame:
    """Each snapshot's `RECORD_ROW`s in order, with its `snapshot_id`. A row that they share is read once."""
    held = list(listings.each_of(connection, snapshot_ids))
    columns = {"id": "versions", "number": "numbers", "position": "positions"}
    rows = pl.DataFrame(
        {name: np.hstack([getattr(each, of) for each in held]) for name, of in columns.items()}
    )
    sizes = [len(each.versions) for each in held]
    rows = rows.with_columns(snapshot_id=np.repeat([each.snapshot_id for each in held], sizes))
    if passing := any(each.ids for each in held):
        ids = [id for each, size in zip(held, sizes, strict=True) for id in each.ids or [None] * size]
        rows = rows.with_columns(passing_id=pl.Series(ids, dtype=pl.String))
    stored = _listed(connection, VERSIONS, _VERSION, rows["id"].unique().to_numpy())
    rows = rows.join(stored, "id", maintain_order="left")
    head, rest = _around(_POSITION)
    placed = pl.when(pl.col("position") != 0).then(
        head + pl.col("position").cast(pl.String) + rest.str.strip_prefix("0")
    )
    rows = rows.lazy().with_columns(record=pl.coalesce(placed, "record")).collect()
    return (with_passing_ids(rows) if passing else rows).select("snapshot_id", *RECORD_ROW)


def uses(connection: Connection, snapshot_id: int) -> pl.DataFrame:
    """A snapshot's `USE_ROW`s, in order."""
    listing = listings.of(connection, snapshot_id)
    rows = pl.DataFrame({"id": listing.uses, "number": listing.use_numbers})
    held = _listed(connection, USES, _USE, listing.uses)
    return rows.join(held, "id", maintain_order="left").select(USE_ROW.names())


def add(
    connection: Connection, store_key: str, id: int, format: str, records: pl.DataFrame, uses: pl.DataFrame
) -> None:
    """Store a snapshot's rows. Its `id` is above that of every snapshot that the store has."""
    earlier = listings.snapshot_ids(connection, store_key)
    last = listings.of(connection, earlier[-1]).versions if earlier else np.empty(0, np.int64)
    cut = _cut(records, format)
    known = _listed(connection, VERSIONS, _VERSION, last)
    if earlier:  # a changed memory may be as it was in some other snapshot
        changed = cut.join(known, _VERSION, "anti")["memory_id"].unique().to_list()
        query = sa.select(*VERSIONS.c["id", *_VERSION, "store_key"])
        older = read_frame(connection, query.where(among(connection, VERSIONS.c.memory_id, changed)))
        known = pl.concat([known, older.filter(store_key=store_key).drop("store_key")])
    versions, new = _stored(connection, VERSIONS, store_key, cut.select(_VERSION), known, stood=str(id))
    if turned := np.setdiff1d(np.setxor1d(versions, last), new).tolist():
        update = VERSIONS.update().where(among(connection, VERSIONS.c.id, turned))
        connection.execute(update.values(stood=VERSIONS.c.stood + f",{id}"))

    since = USES.c.at.is_(None) | (USES.c.at >= (uses["at"].min() or "9"))
    logged = sa.select(*USES.c["id", *_USE]).filter_by(store_key=store_key).where(since)
    known = read_frame(connection, logged if uses.height else logged.where(sa.false()))
    Listing(
        id,
        store_key,
        versions,
        cut["number"].to_numpy(),
        cut["position"].to_numpy(),
        cut["passing_id"].to_list() if cut["passing_id"].count() else [],
        _stored(connection, USES, store_key, uses.select(_USE), known)[0],
        uses["number"].to_numpy(),
    ).save(connection)


def _stored(
    connection: Connection,
    table: sa.Table,
    store_key: str,
    rows: pl.DataFrame,
    known: pl.DataFrame,
    **more: str,
) -> tuple[Numbers, Numbers]:
    """Insert the rows that are not `known`. Gives every row's id, and the new ids."""
    last = connection.scalar(sa.select(sa.func.max(table.c.id))) or 0
    every = pl.concat([known, rows], how="diagonal").with_row_index()
    every = every.with_columns(first=pl.col("index").first().over(rows.columns))
    every = every.with_columns(is_new=pl.col("id").is_null() & (pl.col("index") == pl.col("first")))
    every = every.with_columns(pl.col("id").fill_null(pl.col("is_new").cum_sum().cast(pl.Int64) + last))
    constant = (pl.lit(value).alias(name) for name, value in {"store_key": store_key, **more}.items())
    new = every.filter("is_new").with_columns(constant)
    insert_rows(connection, table, new.select(table.c.keys()).rows())
    return every["id"].gather(every["first"][known.height :]).to_numpy(), new["id"].to_numpy()
