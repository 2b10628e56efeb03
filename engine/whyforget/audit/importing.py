"""Where a new snapshot goes among a store's others, and whether it is new at all."""

import hmac
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import contents, listings, snapshots
from whyforget.audit.tables import StoreRow, stamp
from whyforget.model.export_date import ExportDate
from whyforget.model.store import Store

_TICK = timedelta(microseconds=1)


def date_facts(row: StoreRow, store: Store) -> dict[str, str]:
    """What an import's entry says of the export. A file's name may name a person, so it is a keyed digest."""
    date = store.export_date
    file = hmac.digest(row.secret.encode(), ascii(PurePath(store.name).name).encode(), "sha256").hex()[:16]
    return {"dated_by": date.by, "file": file} | ({"effective_at": stamp(date.at)} if date.at else {})


def sorts_at(connection: Connection, row: StoreRow, date: ExportDate, before: int | None) -> datetime:
    """A time that puts it in its place: its date, unless that is too early or too late for the place.

    A known date decides the place. An estimate is only a lower bound, so it goes last.
    """
    times = [datetime.fromisoformat(each.taken_at) for each in snapshots.snapshot_rows(connection, row)]
    held = snapshots.described(connection, row) if date.known or before else []
    ahead = (
        place
        for place, each in enumerate(each for each in held if not (each.withdrawn or each.pruned))
        if each.number == before or (date.known and each.date.at and each.date.at > date.known)
    )
    place, at = next(ahead, len(times)), date.at or datetime.now(UTC)
    if place == len(times):
        return max(at, times[-1] + _TICK) if times else at
    return max([min(at, times[place] - _TICK), *times[:place]])


def same_snapshot(
    connection: Connection, row: StoreRow, store: Store, *, is_newest: bool
) -> sa.Row[Any] | None:
    """The snapshot that has these records and uses, unless the export brings a new date."""
    held = snapshots.snapshot_rows(connection, row)
    if not held:
        return None
    records, uses = snapshots.rows_to_save(connection, row, store)
    known, file = store.export_date.known, date_facts(row, store)["file"]
    files = [snapshots.import_facts(connection, each).get("file") for each in held]
    for each, its_file in zip(held[::-1], files[::-1], strict=True):
        if known:
            if not _same_date(known, snapshots.describe(connection, each).date.known):
                continue
        # A store may return to an earlier state. Only another look at that state's own file is a repeat.
        elif is_newest and each is not held[-1] and not its_file == file != files[-1]:
            continue
        if (
            listings.size(connection, each.id) == len(records)
            and _same_rows(records, contents.records(connection, each.id))
            and _same_rows(uses, contents.uses(connection, each.id))
        ):
            return each
    return None


def _same_rows(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    """In any order."""
    return ours.drop("number").sort(pl.all()).equals(theirs.drop("number").sort(pl.all()))


def _same_date(one: datetime, other: datetime | None) -> bool:
    """A date with no time of day agrees with any time on that day."""
    if other is None or one.date() != other.date():
        return False
    return one == other or bool({one.time(), other.time()} & {datetime.min.time(), datetime.max.time()})
