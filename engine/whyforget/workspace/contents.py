"""Writing and reading a snapshot's records and uses. A row that an earlier snapshot stored is only listed.

A record's position moves whenever an earlier memory comes or goes, and so does an id that does not last.
Both are therefore cut out of its line and kept in the listing. Putting them back gives the same bytes.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.read.identity import UUID, renumbering
from whyforget.workspace import listings, withdrawals
from whyforget.workspace.listings import Listing, Numbers
from whyforget.workspace.tables import LISTINGS, SNAPSHOTS, USES, VERSIONS, among, insert_rows, read_frame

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


def remove(connection: Connection, store_key: str, versions: Collection[int]) -> None:
    """Delete versions. Each snapshot that held one also loses that memory's uses."""
    chosen = among(connection, VERSIONS.c.id, list(versions))
    gone = read_frame(connection, sa.select(*VERSIONS.c["id", "scope", "memory_id"]).where(chosen))
    theirs = among(connection, USES.c.scope, gone["scope"].unique().to_list())
    query = sa.select(*USES.c["id", "scope", "memory_id"]).where(USES.c.store_key == store_key, theirs)
    uses = read_frame(connection, query)
    uses_of = {
        tuple(memory): ids for *memory, ids in uses.group_by("scope", "memory_id").agg("id").iter_rows()
    }
    names = {id: (scope, memory_id) for id, scope, memory_id in gone.iter_rows()}
    for listing in listings.every(connection, store_key):
        stays = ~np.isin(listing.versions, list(names))
        if stays.all():
            continue
        lost: list[int] = []
        for place in np.flatnonzero(~stays):
            scope, id = names[listing.versions[place]]
            lost += uses_of.get((scope, (listing.ids and listing.ids[place]) or id), [])
        used = ~np.isin(listing.uses, lost)
        replace(
            listing,
            versions=listing.versions[stays],
            numbers=listing.numbers[stays],
            positions=listing.positions[stays],
            ids=list(compress(listing.ids, stays)),
            uses=listing.uses[used],
            use_numbers=listing.use_numbers[used],
        ).save(connection)
    tidy(connection, store_key)


def tidy(connection: Connection, store_key: str) -> None:
    """After listings changed: delete the rows that none holds, and note where the others now stand."""
    misplaced, unused = _out_of_step(connection, store_key)
    unlisted = misplaced.filter(pl.col("stood").is_null())["id"].to_list()
    for table, ids in ((VERSIONS, unlisted), (USES, unused)):
        connection.execute(table.delete().where(among(connection, table.c.id, ids)))
    for stood, ids in misplaced.drop_nulls().group_by("stood").agg("id").iter_rows():
        connection.execute(VERSIONS.update().where(among(connection, VERSIONS.c.id, ids)).values(stood=stood))


def _out_of_step(connection: Connection, store_key: str) -> tuple[pl.DataFrame, list[int]]:
    """The versions whose `stood` is wrong, with the right one (null if in no snapshot); and unlisted uses."""
    versions = read_frame(connection, sa.select(*VERSIONS.c["id", "stood"]).filter_by(store_key=store_key))
    uses = read_frame(connection, sa.select(USES.c.id).filter_by(store_key=store_key))["id"].to_numpy()
    ids, turns = versions["id"].to_numpy(), [pl.DataFrame(schema={"id": pl.Int64, "turn": pl.String})]
    stood = np.zeros(len(ids), bool)
    for listing in listings.every(connection, store_key):
        stands = np.isin(ids, listing.versions)
        turned = pl.DataFrame({"id": ids[stands != stood]})
        turns.append(turned.with_columns(turn=pl.lit(str(listing.snapshot_id))))
        stood, uses = stands, uses[~np.isin(uses, listing.uses)]
    right = pl.concat(turns).group_by("id").agg(right=pl.col("turn").str.join(","))
    wrong = versions.join(right, "id", "left").filter(pl.col("stood").ne_missing(pl.col("right")))
    return wrong.select("id", stood="right"), uses.tolist()


def faults(connection: Connection, names: dict[str, str]) -> Iterator[str]:
    """What no seal covers: rows that no snapshot lists, and each version's note of where it stood."""
    pruned = {(key, number) for key in names for number in withdrawals.pruned(connection, key)}
    rows = connection.execute(sa.select(SNAPSHOTS))
    snapshots = {row.id: row.store_key for row in rows if (row.store_key, row.number) not in pruned}
    for id, key, memories in connection.execute(
        sa.select(*LISTINGS.c["snapshot_id", "store_key", "memories"])
    ).all():
        with suppress(listings.DamagedError):  # which is said below
            if snapshots.pop(id, None) != key or memories != len(listings.of(connection, id).versions):
                yield f"listing {id} does not fit its snapshot"
    yield from (
        f"the snapshot that entry {id} imported was emptied, and no pruning accounts for that"
        for id in snapshots
    )
    for key in connection.scalars(
        sa.union(*(sa.select(table.c.store_key) for table in (VERSIONS, USES, LISTINGS)))
    ).all():
        name = names.get(key, "a missing store")
        try:
            misplaced, unused = _out_of_step(connection, key)
        except listings.DamagedError as error:
            yield error.problem
            continue
        for id, stood in misplaced.sort("id").iter_rows():
            yield f"version {id} of {name} {'misstates where it stood' if stood else 'is in no snapshot'}"
        yield from (f"use {id} of {name} is in no snapshot" for id in unused)
