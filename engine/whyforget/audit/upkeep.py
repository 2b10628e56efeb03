"""Keeping the shared rows true to the listings: taking versions out, and finding rows that none holds."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import listings, prunings
from whyforget.audit.bulk import among, read_frame
from whyforget.audit.tables import LISTINGS, SNAPSHOTS, USES, VERSIONS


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
    pruned = {(key, number) for key in names for number in prunings.pruned(connection, key)}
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
