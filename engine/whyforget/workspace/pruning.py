"""Removing old snapshots for good. The ledger keeps that it happened."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np

from whyforget.model.errors import InputError
from whyforget.model.previews import Pruning
from whyforget.model.times import to_utc
from whyforget.workspace import contents, ledger, seals
from whyforget.workspace.following import Following
from whyforget.workspace.open_store import OpenStore
from whyforget.workspace.snapshots import described
from whyforget.workspace.tables import LISTINGS, VERSIONS, stamp

_CENTURY = 36_500


def _cutoff(before: date | None, older_than: int | None) -> datetime:
    if before is not None and older_than is None:
        return to_utc(before if isinstance(before, datetime) else datetime.combine(before, time.min))
    if older_than is None or before is not None:
        raise InputError("`before`", "give either this or `older_than`", "Say which snapshots are old")
    if not 0 <= older_than <= _CENTURY:
        raise InputError("`older_than`", f"{older_than} is not an age in days", f"Give 0 to {_CENTURY:,}")
    return datetime.now(UTC) - timedelta(days=older_than)


def preview(saved: OpenStore, before: date | None, older_than: int | None) -> Pruning:
    cutoff, held = _cutoff(before, older_than), described(saved, withdrawn=True)
    newest = next(each.number for each in reversed(held) if not each.withdrawn)
    old = {each.number for each in held if each.taken_at < cutoff} - {newest}
    # An id that does not last is followed through every snapshot since, so a pin would be lost with any.
    following = Following(saved)
    named = following.snapshots_named()
    first = next((place for place, each in enumerate(held) if each.number in named), len(held))
    spared = old.intersection(each.number for each in held[first:])
    going = old - spared

    versions = saved.frame(saved.select(VERSIONS, "id", "scope", "memory_id"))
    staying = [row.id for row in saved.snapshots(withdrawn=True) if row.number not in going]
    stays = np.zeros(versions.height, bool)
    for listing in contents.listings(saved.connection, staying):
        stays |= np.isin(versions["id"].to_numpy(), listing.versions)
    memories = versions.drop("id")
    return Pruning(
        before=cutoff,
        snapshots=sorted(going),
        passes=[seq for seq, facts in saved.facts("apply").items() if facts["snapshot"] in going],
        versions=int((~stays).sum()),
        memories=None if following.ids else memories.n_unique() - memories.filter(stays).n_unique(),
        spared=sorted(spared),
        newest=newest,
    )


def prune(saved: OpenStore, pruning: Pruning) -> int:
    """Gives the entry's number."""
    connection = saved.connection
    ids = [row.id for row in saved.snapshots(withdrawn=True) if row.number in pruning.snapshots]
    with seals.renewing(connection, {seals.Sealed(saved.key, "snapshot", n) for n in pruning.snapshots}):
        connection.execute(LISTINGS.delete().where(LISTINGS.c.snapshot_id.in_(ids)))
        contents.tidy(connection, saved.key)
    facts = {"before": stamp(pruning.before), "snapshots": pruning.snapshots, "passes": pruning.passes}
    return ledger.record(saved, "prune", facts)
