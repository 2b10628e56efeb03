"""Stores in the workspace: their dated snapshots, policies and exams."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import history, seals, withdrawals
from whyforget.audit.database import insert_rows
from whyforget.audit.following import Following
from whyforget.audit.tables import (
    DOCUMENTS,
    LEDGER,
    RECORDS,
    SNAPSHOTS,
    STORES,
    USAGE,
    StoreRow,
    stamp,
)
from whyforget.audit.tombstones import Eraser
from whyforget.formats.exams import read_exam
from whyforget.formats.rows import dump_json
from whyforget.formats.text.file import File
from whyforget.formats.writing import record_lines
from whyforget.model.errors import InputError, Notice, choose_from
from whyforget.model.events import Event, event_frame
from whyforget.model.export_date import DatedBy, ExportDate
from whyforget.model.record import RECORD, TIME, Identity
from whyforget.model.store import Store
from whyforget.model.times import parse_as_of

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


def snapshot_rows(connection: Connection, store: StoreRow, *, withdrawn: bool = False) -> list[sa.Row[Any]]:
    """Oldest first, by when they were taken. Those that were `withdrawn` only if asked."""
    gone = () if withdrawn else withdrawals.withdrawn(connection, store)
    query = sa.select(SNAPSHOTS).where(SNAPSHOTS.c.store_key == store.key, SNAPSHOTS.c.number.not_in(gone))
    return list(connection.execute(query.order_by(SNAPSHOTS.c.taken_at, SNAPSHOTS.c.number)))


def describe(connection: Connection, row: sa.Row[Any]) -> Snapshot:
    size = connection.scalar(sa.select(sa.func.count()).where(RECORDS.c.snapshot_id == row.id)) or 0
    date = _date(connection, row, lambda: _as_imported(connection, row))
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
    """Oldest first, the withdrawn too. None is older than the one before it, whatever its memories say."""
    gone, found, floor = withdrawals.withdrawn(connection, store), [], None
    for row in snapshot_rows(connection, store, withdrawn=True):
        each = replace(describe(connection, row), withdrawn=row.number in gone)
        if not each.withdrawn:
            if floor and each.estimated and (each.date.at or floor) <= floor:
                each = replace(each, taken_at=floor, dated_by="estimated")
            floor = each.date.at
        found.append(each)
    return found


def import_facts(connection: Connection, row: sa.Row[Any]) -> dict[str, Any]:
    """Empty if the entry was lost or mangled, which is for `verify` to report."""
    with suppress(TypeError, ValueError):
        return dict(
            json.loads(connection.scalar(sa.select(LEDGER.c.facts).where(LEDGER.c.seq == row.id)) or "")
        )
    return {}


def _date(connection: Connection, row: sa.Row[Any], contents: Callable[[], Store]) -> ExportDate:
    """The row's own `taken_at` only sorts it; its import's entry has the date."""
    if "dated_by" in (facts := import_facts(connection, row)):
        at = facts.get("effective_at")
        return ExportDate(at and datetime.fromisoformat(at), facts["dated_by"])
    # The first release dated an undated export by its import, or on the page by its newest memory.
    at, latest = datetime.fromisoformat(row.taken_at), replace(contents(), read_at=None).latest
    return ExportDate(latest) if row.taken_at == row.imported_at or at == latest else ExportDate(at, "given")


def _as_imported(connection: Connection, row: sa.Row[Any]) -> Store:
    """Enough of it to date it."""
    text = "\n".join(connection.scalars(sa.select(RECORDS.c.record).where(RECORDS.c.snapshot_id == row.id)))
    records = _decoded(text) if text else pl.DataFrame(schema=RECORD)
    return Store(name="", format=row.format, records=records, events=_uses(connection, row))


def _uses(connection: Connection, row: sa.Row[Any]) -> pl.DataFrame:
    logged = connection.execute(
        sa.select(USAGE).where(USAGE.c.snapshot_id == row.id).order_by(USAGE.c.number)
    )
    return event_frame(
        Event(use.scope, use.memory_id, "use", use.at and datetime.fromisoformat(use.at)) for use in logged
    )


def add_snapshot(
    connection: Connection, row: StoreRow, store: Store, id: int, sorts_at: datetime
) -> tuple[int, int]:
    """Gives its number, and how many erased memories were kept out of it."""
    now = datetime.now(UTC)
    number = len(snapshot_rows(connection, row, withdrawn=True)) + 1
    notices = [
        vars(notice) for notice in store.notices if notice.kind not in _UNSAVED_NOTICES + _OF_OTHER_FILES
    ]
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
    seals.wrote(connection, seals.Part(row.key, "snapshot", number))
    records, uses = rows_to_save(connection, row, store, id)
    insert_rows(connection, RECORDS, records)
    insert_rows(connection, USAGE, uses)
    return number, len(store) - len(records)


def rows_to_save(
    connection: Connection, row: StoreRow, store: Store, id: int
) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
    """Of its records, without what was erased, and of its uses."""
    is_use = pl.col("kind") == "use"
    lines = record_lines(replace(store, events=store.events.filter(~is_use), uses_logged=False))
    place = {"snapshot": pl.lit(id), "number": pl.int_range(pl.len())}
    records = store.records.select(**place, scope="scope", id="id", line=lines).rows()
    if (eraser := Eraser(connection, row.key, incoming=(each[2:4] for each in records))).tombstones:
        cleaned = ((*record[:4], eraser.clean(*record[2:])) for record in records)
        records = [record for record in cleaned if record[4] is not None]
    at = pl.col("at").dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ")
    return records, store.events.filter(is_use).select(**place, scope="scope", id="id", at=at).rows()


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
        raise InputError(store.name, f"there is no snapshot {number}", f"Use 1 to {len(snapshots)}")
    snapshot = chosen[-1]
    lines = sa.select(RECORDS.c.record).where(RECORDS.c.snapshot_id == snapshot.id).order_by(RECORDS.c.number)
    text = "\n".join(connection.scalars(lines))
    uses = _uses(connection, snapshot)
    following = Following(connection, store, snapshot_rows(connection, store), snapshot, before)
    actions = history.events(connection, store, before, following if follow else None)
    exam, doubts = None, tuple[Notice, ...]()
    if (saved := _standing_document(connection, store, "exam")) and saved.body:
        exam, doubts = following.exam(
            read_exam(File(f"{store.name}'s exam", saved.body.encode())), saved.version
        )
    made_from = f"{text}{snapshot.id}{uses.write_json()}{actions.write_json()}"
    loaded = Store(
        name=store.name,
        records=_decoded(text) if text else pl.DataFrame(schema=RECORD),
        format=snapshot.format,
        fingerprint=hashlib.sha256(made_from.encode()).hexdigest(),
        events=pl.concat([actions, uses]),
        recorded=actions.height,
        uses_logged=snapshot.uses_logged,
        default_as_of=parse_as_of(snapshot.default_as_of),
        exam=exam,
        read_at=datetime.fromisoformat(snapshot.imported_at),
        notices=(*(Notice(**notice) for notice in json.loads(snapshot.notices)), *doubts),
    )
    return replace(loaded, dated=_date(connection, snapshot, lambda: loaded))


def as_it_would_load(connection: Connection, row: StoreRow, store: Store) -> Store:
    """What `load` would give once this store was imported, without importing it."""
    records = store.records
    if Eraser(connection, row.key).tombstones:
        lines = [record[4] for record in rows_to_save(connection, row, store, 0)[0]]
        records = _decoded("\n".join(lines)) if lines else records.clear()
    actions = history.events(connection, row, None, None)
    return replace(
        store, records=records, events=pl.concat([actions, store.events]), recorded=actions.height, marks=None
    )


def following_to(connection: Connection, store: StoreRow, number: int | None = None) -> Following:
    """To a numbered snapshot's ids, or to those of the newest that holds each memory."""
    into = (row for row in snapshot_rows(connection, store, withdrawn=True) if row.number == number)
    return Following(connection, store, snapshot_rows(connection, store), next(into, None))


def _decoded(text: str) -> pl.DataFrame:
    """Saved lines, exactly as saved. A file reader would tidy them and fill fields from their metadata."""
    times = [name for name, kind in RECORD.items() if kind.is_temporal()]
    written = {name: kind for name, kind in RECORD.items() if name != "metadata"}
    written |= dict.fromkeys(times, pl.String())
    written["rewordings"] = pl.List(pl.Struct({"content": pl.String, "replaced_at": pl.String}))

    def time(value: pl.Expr) -> pl.Expr:
        return value.str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_zone="UTC").cast(TIME)

    # Metadata is the last field, and within a JSON string its key's quotes would be escaped.
    parts = pl.Series(text.split("\n")).str.strip_suffix("}").str.splitn(',"metadata":', 2).struct.unnest()
    fields = (parts["field_0"] + "}").str.json_decode(pl.Struct(written)).struct.unnest()
    return fields.with_columns(
        time(pl.col(times)),
        pl.col("rewordings").list.eval(pl.element().struct.with_fields(time(pl.field("replaced_at")))),
        metadata=parts["field_1"],
    )


def _newest_document(store: StoreRow, kind: str) -> sa.Select[Any]:
    query = sa.select(DOCUMENTS.c.version, DOCUMENTS.c.body).order_by(DOCUMENTS.c.version.desc()).limit(1)
    return query.where(DOCUMENTS.c.store_key == store.key, DOCUMENTS.c.kind == kind)


def _standing_document(
    connection: Connection, store: StoreRow, kind: str, version: int | None = None
) -> sa.Row[Any] | None:
    """That version, or the newest that was not withdrawn with a snapshot."""
    gone = withdrawals.exams(connection, store) if kind == "exam" else ()
    wanted = DOCUMENTS.c.version.not_in(gone) if version is None else DOCUMENTS.c.version == version
    return connection.execute(_newest_document(store, kind).where(wanted)).first()


def document(connection: Connection, store: StoreRow, kind: str, version: int | None = None) -> str | None:
    row = _standing_document(connection, store, kind, version)
    return None if row is None else str(row.body)


def save_document(connection: Connection, store: StoreRow, kind: str, body: str) -> int:
    """Gives its version, which is the last one's if nothing has changed."""
    last = connection.execute(_newest_document(store, kind)).first()
    version, saved = (last.version, last.body) if last else (0, None)
    if saved != body or document(connection, store, kind) != body:
        version += 1
        connection.execute(
            DOCUMENTS.insert().values(store_key=store.key, kind=kind, version=version, body=body)
        )
        seals.wrote(connection, seals.Part(store.key, kind, version))
    return int(version)


def identify(connection: Connection, store: StoreRow, id: str, scope: str | None) -> Identity:
    """The scope and id of the one memory meant, in the newest snapshot."""
    query = sa.select(RECORDS.c.scope).filter_by(
        snapshot_id=snapshot_rows(connection, store)[-1].id, memory_id=id
    )
    scopes = sorted(found for found in connection.scalars(query.distinct()) if scope in (None, found))
    if not scopes:
        where = "" if scope is None else f" in scope {scope!r}"
        raise InputError(store.name, f"there is no memory {id!r}{where}", "See `plan` for the ids")
    if len(scopes) > 1:
        raise InputError(
            store.name,
            f"{len(scopes):,} scopes have a memory {id!r}",
            f"Add `scope`. {choose_from('', scopes)}",
        )
    return scopes[0], id
