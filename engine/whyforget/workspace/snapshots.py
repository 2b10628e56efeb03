"""Stores in the workspace: their dated snapshots."""

import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError, Notice, choose_from
from whyforget.model.record import EVENT, IDENTITY, RECORD, TIME, Identity
from whyforget.model.store import Store
from whyforget.model.text import ranges
from whyforget.model.times import DatedBy, ExportDate, parse_as_of
from whyforget.read.exams import read_exam
from whyforget.read.files import File
from whyforget.read.rows import dump_json
from whyforget.read.writing import record_lines
from whyforget.workspace import contents, documents, entries, listings, seals, versions, withdrawals
from whyforget.workspace import withdrawals as prunings
from whyforget.workspace.following import Following
from whyforget.workspace.seals import Sealed
from whyforget.workspace.tables import LEDGER, LISTINGS, SNAPSHOTS, STORES, VERSIONS, StoreRow, stamp
from whyforget.workspace.tombstones import Eraser

# These quote rows or name files, which erasure could not recognise.
_UNSAVED_NOTICES = (
    "skipped-row",
    "passed-over",
    "skipped-uses",
    "unmatched-uses",
    "title-rows",
    "shadowed",
    "nested-namespaces",
    "similar-scopes",
    "future-date",
    "unfit-column",
    "other-lists",
    "grouped-lists",
)
# These are about files that the snapshot does not hold.
_OF_OTHER_FILES = ("earlier-exports", "order-in-doubt")


@dataclass(frozen=True)
class Snapshot:
    number: int
    taken_at: datetime
    """Where nothing dates it at all (`dated_by` is None), when it was imported."""
    imported_at: datetime
    format: str
    memories: int
    estimated: bool = False
    dated_by: DatedBy | None = "given"

    @property
    def date(self) -> ExportDate:
        return ExportDate(self.taken_at, self.dated_by) if self.dated_by else ExportDate(None)

    withdrawn: bool = False
    pruned: bool = False
    """Only its number, dates and format are left."""


def store_names(connection: Connection | None) -> list[str]:
    return [] if connection is None else sorted(connection.scalars(sa.select(STORES.c.name)))


def find_store(connection: Connection | None, name: str, place: str) -> StoreRow:
    row = connection and connection.execute(sa.select(STORES).where(STORES.c.name == name)).mappings().first()
    if not row:
        names = store_names(connection)
        mend = choose_from(name, names) if names else f"Add one with: whyforget import FILE --name {name}"
        raise InputError(place, f"the workspace has no store {name!r}", mend)
    return StoreRow(**row)


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,79}", name) or name != name.strip():
        raise InputError(
            "`name`", f"{name!r} cannot name a store", "Use letters, digits, spaces, dots and dashes"
        )


def ensure_store(connection: Connection, name: str) -> StoreRow:
    if name not in store_names(connection):
        connection.execute(
            STORES.insert().values(key=secrets.token_hex(8), name=name, secret=secrets.token_hex(32))
        )
    return find_store(connection, name, name)


def snapshot_rows(
    connection: Connection, store: StoreRow, *, withdrawn: bool = False, pruned: bool = False
) -> list[sa.Row[Any]]:
    """Oldest first, by when they were taken. Those that were `withdrawn` or `pruned` only if asked."""
    gone = set() if withdrawn else withdrawals.withdrawn(connection, store)
    gone.update(() if pruned else prunings.pruned(connection, store.key))
    query = sa.select(SNAPSHOTS).where(SNAPSHOTS.c.store_key == store.key, SNAPSHOTS.c.number.not_in(gone))
    return list(connection.execute(query.order_by(SNAPSHOTS.c.taken_at, SNAPSHOTS.c.number)))


def users(connection: Connection, store: StoreRow) -> frozenset[str]:
    """Everyone of whom any snapshot holds a memory."""
    query = sa.select(VERSIONS.c.scope).filter_by(store_key=store.key).distinct()
    return frozenset(filter(None, connection.scalars(query)))


def describe(connection: Connection, row: sa.Row[Any]) -> Snapshot:
    return _described(connection, row, listings.size(connection, row.id), import_facts(connection, row))


def _described(connection: Connection, row: sa.Row[Any], size: int, facts: dict[str, Any]) -> Snapshot:
    date = _date(row, facts, lambda: _as_imported(connection, row))
    imported_at = datetime.fromisoformat(row.imported_at)
    by = date.by if date.at else None
    return Snapshot(
        row.number,
        date.at or imported_at,
        imported_at,
        row.format,
        size,
        estimated=not date.known,
        dated_by=by,
    )


def described(connection: Connection, store: StoreRow) -> list[Snapshot]:
    """Oldest first, withdrawn and pruned too. None is older than the one before, whatever it says."""
    gone, found, floor = withdrawals.withdrawn(connection, store), [], None
    pruned = prunings.pruned(connection, store.key)
    query = (
        sa.select(SNAPSHOTS.c.id, LISTINGS.c.memories, LEDGER.c.facts)
        .select_from(SNAPSHOTS)
        .where(SNAPSHOTS.c.store_key == store.key)
        .outerjoin(LISTINGS, LISTINGS.c.snapshot_id == SNAPSHOTS.c.id)
        .outerjoin(LEDGER, LEDGER.c.seq == SNAPSHOTS.c.id)
    )
    known = {id: (size or 0, _parsed(facts)) for id, size, facts in connection.execute(query)}
    for row in snapshot_rows(connection, store, withdrawn=True, pruned=True):
        each = replace(
            _described(connection, row, *known[row.id]),
            withdrawn=row.number in gone,
            pruned=row.number in pruned,
        )
        if not each.withdrawn:
            if floor and each.estimated and (each.date.at or floor) <= floor:
                each = replace(each, taken_at=floor, dated_by="estimated")
            floor = each.date.at
        found.append(each)
    return found


def import_facts(connection: Connection, row: sa.Row[Any]) -> dict[str, Any]:
    return _parsed(connection.scalar(sa.select(LEDGER.c.facts).where(LEDGER.c.seq == row.id)))


def _parsed(facts: str | None) -> dict[str, Any]:
    """Empty if the entry was lost or mangled, which is for `verify` to report."""
    with suppress(TypeError, ValueError):
        return dict(json.loads(facts or ""))
    return {}


def _date(row: sa.Row[Any], facts: dict[str, Any], held: Callable[[], Store]) -> ExportDate:
    """The row's own `taken_at` only sorts it; its import's entry has the date."""
    if "dated_by" in facts:
        at = facts.get("effective_at")
        return ExportDate(at and datetime.fromisoformat(at), facts["dated_by"])
    # The first release dated an undated export by its import, or on the page by its newest memory.
    at, latest = datetime.fromisoformat(row.taken_at), replace(held(), read_at=None).latest
    return ExportDate(latest) if row.taken_at == row.imported_at or at == latest else ExportDate(at, "given")


def _as_imported(connection: Connection, row: sa.Row[Any]) -> Store:
    """Enough of it to date it."""
    if not listings.stored(connection, row.id):
        return Store(name="", format=row.format, records=RECORD.to_frame())
    records = decoded(contents.records(connection, row.id)["record"])
    return Store(name="", format=row.format, records=records, events=_uses(connection, row))


def _uses(connection: Connection, row: sa.Row[Any]) -> pl.DataFrame:
    uses = contents.uses(connection, row.id).select(
        "scope", id="memory_id", kind=pl.lit("use"), at=_time(pl.col("at"))
    )
    return pl.concat([EVENT.to_frame(), uses], how="diagonal")


def add_snapshot(
    connection: Connection, row: StoreRow, store: Store, id: int, sorts_at: datetime
) -> tuple[int, int]:
    """Gives its number, and how many erased memories were kept out of it."""
    now = datetime.now(UTC)
    number = len(snapshot_rows(connection, row, withdrawn=True, pruned=True)) + 1
    notices = [
        vars(notice) for notice in store.notices if notice.kind not in _UNSAVED_NOTICES + _OF_OTHER_FILES
    ]
    if any(notice.kind == "skipped-row" for notice in store.notices):
        notices.append(vars(Notice("skipped-row", "Records that could not be read were left out.")))
    connection.execute(
        SNAPSHOTS.insert().values(
            id=id,
            store_key=row.key,
            number=number,
            taken_at=stamp(sorts_at),
            imported_at=stamp(now),
            format=store.format,
            default_as_of=str(store.default_as_of),
            uses_logged=store.uses_logged,
            notices=dump_json(notices),
        )
    )
    seals.wrote(connection, Sealed(row.key, "snapshot", number))
    records, uses = rows_to_save(connection, row, store)
    contents.add(connection, row.key, id, store.format, records, uses)
    return number, len(store) - len(records)


def rows_to_save(connection: Connection, row: StoreRow, store: Store) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of its records, without what was erased, and of its uses."""
    is_use = pl.col("kind") == "use"
    lines = record_lines(replace(store, events=store.events.filter(~is_use), uses_logged=False))
    place = {"number": pl.int_range(pl.len()), "scope": pl.col("scope"), "memory_id": pl.col("id")}
    records = store.records.select(**place, record=lines)
    incoming = store.records.select("scope", "id").iter_rows()
    if (eraser := Eraser(connection, row.key, incoming=incoming)).tombstones:
        cleaned = [eraser.clean(*record) for record in records.drop("number").iter_rows()]
        records = records.with_columns(record=pl.Series(cleaned, dtype=pl.String)).drop_nulls("record")
    at = pl.col("at").dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ")
    return records, store.events.filter(is_use).select(**place, at=at)


def load(
    connection: Connection,
    store: StoreRow,
    number: int | None = None,
    before: int | None = None,
    *,
    follow: bool = True,
) -> Store:
    """A snapshot with the ledger's actions, optionally only those before an entry.

    Without `follow` an action goes to whichever memory has its id, as it did in passes that must replay.
    """
    snapshots = snapshot_rows(connection, store, withdrawn=number is not None)
    chosen = [row for row in snapshots if number in (None, row.number)]
    if not chosen:
        act = prunings.pruned(connection, store.key).get(number or 0)
        problem = f"snapshot {number} was {act}" if act else f"there is no snapshot {number}"
        raise InputError(store.name, problem, f"Use {ranges([row.number for row in snapshots], 'or')}")
    snapshot = chosen[-1]
    lines = contents.records(connection, snapshot.id)["record"]
    uses = _uses(connection, snapshot)
    following = Following(connection, store, snapshot_rows(connection, store), snapshot, before)
    actions = entries.events(connection, store, before, following if follow else None)
    exam, doubts = None, tuple[Notice, ...]()
    if (saved := documents.current(connection, store, "exam")) and saved.body:
        exam, doubts = following.exam(
            read_exam(File(f"{store.name}'s exam", saved.body.encode())), saved.version
        )
    made_from = f"{lines.str.join(chr(10)).item()}{snapshot.id}{uses.write_json()}{actions.write_json()}"
    loaded = Store(
        name=store.name,
        records=decoded(lines),
        format=snapshot.format,
        fingerprint=hashlib.sha256(made_from.encode()).hexdigest(),
        events=pl.concat([actions, uses]),
        recorded=actions.height,
        uses_logged=snapshot.uses_logged,
        default_as_of=parse_as_of(snapshot.default_as_of),
        exam=exam,
        known_users=users(connection, store),
        read_at=datetime.fromisoformat(snapshot.imported_at),
        notices=(*(Notice(**notice) for notice in json.loads(snapshot.notices)), *doubts),
    )
    return replace(loaded, dated=_date(snapshot, import_facts(connection, snapshot), lambda: loaded))


def with_record(connection: Connection, row: StoreRow, listed: Store) -> Store:
    """A live store as its next snapshot would load: with the ledger's actions, the uses that earlier logs
    gave and the saved exam, and without what was erased.
    """
    records = listed.records
    if tombstones := Eraser(connection, row.key).tombstones:
        records = decoded(rows_to_save(connection, row, listed)[0]["record"])
    newest = snapshot_rows(connection, row)[-1]
    actions, uses = entries.events(connection, row, None, None), _uses(connection, newest)
    if listed.whole is None:
        uses = uses.join(records, IDENTITY, "semi", maintain_order="left")
    uses = pl.concat([uses, listed.events.join(uses, [*IDENTITY, "kind", "at"], "anti")])
    exam = documents.text(connection, row, "exam")
    made_from = f"{listed.fingerprint}{len(tombstones)}{uses.write_json()}{actions.write_json()}"
    return replace(
        listed,
        records=records,
        fingerprint=hashlib.sha256(made_from.encode()).hexdigest(),
        events=pl.concat([actions, uses]),
        recorded=actions.height,
        uses_logged=listed.uses_logged or newest.uses_logged,
        exam=read_exam(File(f"{row.name}'s exam", exam.encode())) if exam else None,
        marks=None,
        known_users=users(connection, row),
        as_listed=listed,
    )


def following_to(connection: Connection, store: StoreRow, number: int | None = None) -> Following:
    """To a numbered snapshot's ids, or to those of the newest that holds each memory."""
    into = (row for row in snapshot_rows(connection, store, withdrawn=True) if row.number == number)
    return Following(connection, store, snapshot_rows(connection, store), next(into, None))


def _time(value: pl.Expr) -> pl.Expr:
    return value.str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_zone="UTC").cast(TIME)


def decoded(lines: pl.Series) -> pl.DataFrame:
    """Saved lines, exactly as saved. A file reader would tidy them and fill fields from their metadata."""
    if lines.is_empty():
        return RECORD.to_frame()
    times = [name for name, kind in RECORD.items() if kind.is_temporal()]
    written = {name: kind for name, kind in RECORD.items() if name != "metadata"}
    written |= dict.fromkeys(times, pl.String())
    written["rewordings"] = pl.List(pl.Struct({"content": pl.String, "replaced_at": pl.String}))
    # Metadata is the last field, and within a JSON string its key's quotes would be escaped.
    parts = lines.str.strip_suffix("}").str.splitn(',"metadata":', 2).struct.unnest()
    fields = (parts["field_0"] + "}").str.json_decode(pl.Struct(written)).struct.unnest()
    return fields.with_columns(
        _time(pl.col(times)),
        pl.col("rewordings").list.eval(pl.element().struct.with_fields(_time(pl.field("replaced_at")))),
        metadata=parts["field_1"],
    )


def identify(connection: Connection, store: StoreRow, id: str, scope: str | None) -> Identity:
    """The scope and id of the one memory meant, in the newest snapshot."""
    held = versions.of(connection, store, snapshot_rows(connection, store)[-1:], scope=scope, id=id)
    scopes = sorted(set(held["scope"]))
    if not scopes:
        where = "" if scope is None else f" for user {scope!r}"
        raise InputError(store.name, f"there is no memory {id!r}{where}", "See `plan` for the ids")
    if len(scopes) > 1:
        raise InputError(
            store.name,
            f"{len(scopes):,} users have a memory {id!r}",
            f"Add `scope`. {choose_from('', scopes)}",
        )
    return scopes[0], id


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
    times = [datetime.fromisoformat(each.taken_at) for each in snapshot_rows(connection, row)]
    held = described(connection, row) if date.known or before else []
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
    held = snapshot_rows(connection, row)
    if not held:
        return None
    records, uses = rows_to_save(connection, row, store)
    known, file = store.export_date.known, date_facts(row, store)["file"]
    files = [import_facts(connection, each).get("file") for each in held]
    for each, its_file in zip(held[::-1], files[::-1], strict=True):
        if known:
            if not _same_date(known, describe(connection, each).date.known):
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
