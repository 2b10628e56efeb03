"""Pruning: old snapshots give up their memories, and the ledger says which passes that costs."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.model.previews import Pruning
from whyforget.model.times import to_utc
from whyforget.workspace import contents, ledger, listings, seals, snapshots, withdrawals
from whyforget.workspace.ledger import Entry
from whyforget.workspace.seals import Part
from whyforget.workspace.tables import LISTINGS, VERSIONS, StoreRow, read_frame, stamp

_CENTURY = 36_500


def cutoff(before: date | None, older_than: int | None) -> datetime:
    if before is not None and older_than is None:
        return to_utc(before if isinstance(before, datetime) else datetime.combine(before, time.min))
    if older_than is None or before is not None:
        raise InputError("`before`", "give either this or `older_than`", "Say which snapshots are old")
    if not 0 <= older_than <= _CENTURY:
        raise InputError("`older_than`", f"{older_than} is not an age in days", f"Give 0 to {_CENTURY:,}")
    return datetime.now(UTC) - timedelta(days=older_than)


def effects(connection: Connection, store: StoreRow, before: datetime) -> Pruning:
    held = [each for each in snapshots.described(connection, store) if not each.pruned]
    newest = next(each.number for each in reversed(held) if not each.withdrawn)
    old = {each.number for each in held if each.taken_at < before} - {newest}
    ids = {row.number: row.id for row in snapshots.snapshot_rows(connection, store, withdrawn=True)}
    # An id that does not last is followed through every snapshot since, so a pin would be lost with any.
    following = snapshots.following_to(connection, store)
    named = following.snapshots_named()
    first = next((place for place, id in enumerate(ids.values()) if id in named), len(ids))
    spared = old.intersection(list(ids)[first:])
    going = old - spared

    query = sa.select(*VERSIONS.c["id", "scope", "memory_id"]).filter_by(store_key=store.key)
    versions = read_frame(connection, query)
    stays = np.zeros(versions.height, bool)
    for number in ids.keys() - going:
        stays |= np.isin(versions["id"].to_numpy(), listings.of(connection, ids[number]).versions)
    memories = versions.with_columns(stays=stays).group_by("scope", "memory_id").agg(pl.col("stays").any())
    passes = withdrawals.facts_of(connection, store, "apply")
    return Pruning(
        before=before,
        snapshots=sorted(going),
        passes=[seq for seq, facts in passes.items() if facts["snapshot"] in going],
        versions=int((~stays).sum()),
        memories=None if following.ids else memories.remove("stays").height,
        spared=sorted(spared),
        newest=newest,
    )


def carry_out(connection: Connection, store: StoreRow, pruning: Pruning, actor: str, reason: str) -> int:
    """Gives the entry's number."""
    rows = snapshots.snapshot_rows(connection, store, withdrawn=True)
    going = [row for row in rows if row.number in pruning.snapshots]
    with seals.renewing(connection, {Part(store.key, "snapshot", row.number) for row in going}):
        connection.execute(LISTINGS.delete().where(LISTINGS.c.snapshot_id.in_([row.id for row in going])))
        contents.tidy(connection, store.key)
    facts = {"before": stamp(pruning.before), "snapshots": pruning.snapshots, "passes": pruning.passes}
    return ledger.append(connection, store, actor, [Entry("prune", None, facts, {"reason": reason})])
