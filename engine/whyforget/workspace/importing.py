"""Adding an export to a store as a snapshot, in its place among the others."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import PurePath

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.store import Store
from whyforget.model.times import ExportDate
from whyforget.read.rows import dump_json
from whyforget.workspace import contents, documents, ledger, seals
from whyforget.workspace.open_store import OpenStore
from whyforget.workspace.snapshots import described, rows_to_save
from whyforget.workspace.tables import SNAPSHOTS, stamp

# These quote rows or name files, which erasure could not recognise.
_QUOTING_NOTICES = (
    *("skipped-row", "passed-over", "skipped-uses", "unmatched-uses", "title-rows", "shadowed"),
    *("nested-namespaces", "similar-scopes", "future-date", "unfit-column", "other-lists", "grouped-lists"),
)
# These are about files that the snapshot does not hold.
_OF_OTHER_FILES = ("earlier-exports", "order-in-doubt")
_TICK = timedelta(microseconds=1)


@dataclass(frozen=True)
class Imported:
    seq: int
    snapshot: int
    memories: int
    left_out: int
    """Erased memories, which no import brings back."""
    added: bool = True
    """False if the store had this export already; the rest then describes that snapshot."""


def add(saved: OpenStore, store: Store, before: int | None) -> Imported:
    seq, date = ledger.last(saved.connection)[0] + 1, store.export_date
    number = len(saved.snapshots(withdrawn=True, pruned=True)) + 1
    notices = [notice for notice in store.notices if notice.kind not in _QUOTING_NOTICES + _OF_OTHER_FILES]
    if any(notice.kind == "skipped-row" for notice in store.notices):
        notices.append(Notice("skipped-row", "Records that could not be read were left out."))
    row = SNAPSHOTS.insert().values(
        id=seq,
        store_key=saved.key,
        number=number,
        taken_at=stamp(_sorts_at(saved, date, before)),
        imported_at=stamp(datetime.now(UTC)),
        format=store.format,
        default_as_of=str(store.default_as_of),
        uses_logged=store.uses_logged,
        notices=dump_json(list(map(vars, notices))),
    )
    saved.connection.execute(row)
    seals.wrote(saved, "snapshot", number)
    records, uses = rows_to_save(saved, store)
    contents.add(saved.connection, saved.key, seq, store.format, records, uses)
    facts = documents.save_exam(saved, store.exam) | {"snapshot": number, "memories": len(records)}
    facts |= {"dated_by": date.by, "file": _file(saved, store)}
    if date.at:
        facts["effective_at"] = stamp(date.at)
    ledger.record(saved, "import", facts)
    return Imported(seq, number, len(records), len(store) - len(records))


def _file(saved: OpenStore, store: Store) -> str:
    """A file's name may name a person, so the chain holds only this."""
    return saved.digest(ascii(PurePath(store.name).name).encode())[:16]


def _sorts_at(saved: OpenStore, date: ExportDate, before: int | None) -> datetime:
    """A time that puts it in its place: its date, unless that is too early or too late for the place.

    A known date decides the place. An estimate is only a lower bound, so it goes last.
    """
    times = [datetime.fromisoformat(each.taken_at) for each in saved.snapshots()]
    ahead = (
        place
        for place, each in enumerate(described(saved) if date.known or before else [])
        if each.number == before or (date.known and each.date.at and each.date.at > date.known)
    )
    place, at = next(ahead, len(times)), date.at or datetime.now(UTC)
    if place == len(times):
        return max(at, times[-1] + _TICK) if times else at
    return max([min(at, times[place] - _TICK), *times[:place]])


def same_snapshot(saved: OpenStore, store: Store, is_newest: bool) -> Imported | None:
    """The snapshot that has these records and uses, unless the export brings a new date."""
    rows, imports, (records, uses) = saved.snapshots(), saved.facts("import"), rows_to_save(saved, store)
    known, file = store.export_date.known, _file(saved, store)
    files = {row.id: imports.get(row.id, {}).get("file") for row in rows}
    for row, each in zip(rows[::-1], described(saved)[::-1], strict=True):
        # A store may return to an earlier state. Only another look at that state's own file is a repeat.
        is_repeat = not is_newest or row is rows[-1] or files[row.id] == file != files[rows[-1].id]
        if (
            (_same_date(known, each.date.known) if known else is_repeat)
            and each.memories == len(records)
            and _same_rows(records, contents.records(saved.connection, row.id))
            and _same_rows(uses, contents.uses(saved.connection, row.id))
        ):
            return Imported(row.id, row.number, each.memories, len(store) - each.memories, added=False)
    return None


def _same_rows(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    """In any order."""
    return ours.drop("number").sort(pl.all()).equals(theirs.drop("number").sort(pl.all()))


def _same_date(one: datetime, other: datetime | None) -> bool:
    """A date with no time of day agrees with any time on that day."""
    if other is None or one.date() != other.date():
        return False
    return one == other or bool({one.time(), other.time()} & {datetime.min.time(), datetime.max.time()})
