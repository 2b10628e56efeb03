"""A store's dated snapshots: describing them, and loading one with the ledger's actions."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl
import sqlalchemy as sa

from whyforget.model.errors import InputError, Notice
from whyforget.model.record import EVENT, IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import ranges
from whyforget.model.times import DatedBy, ExportDate, parse_as_of
from whyforget.read.writing import record_lines
from whyforget.workspace import contents, documents, entries
from whyforget.workspace.following import Following
from whyforget.workspace.open_store import Facts, OpenStore
from whyforget.workspace.tables import LISTINGS, VERSIONS, moments, stamps
from whyforget.workspace.tombstones import Eraser


@dataclass(frozen=True)
class Snapshot:
    number: int
    taken_at: datetime
    """Where nothing dates it at all (`dated_by` is None), when it was imported."""
    imported_at: datetime
    format: str
    memories: int
    estimated: bool
    dated_by: DatedBy | None
    withdrawn: bool
    pruned: bool
    """Only its number, dates and format are left."""

    @property
    def date(self) -> ExportDate:
        return ExportDate(self.taken_at, self.dated_by) if self.dated_by else ExportDate(None)


def users(saved: OpenStore) -> frozenset[str]:
    """Everyone of whom any snapshot holds a memory."""
    return frozenset(filter(None, saved.values(saved.select(VERSIONS, "scope").distinct())))


def described(saved: OpenStore, *, withdrawn: bool = False, pruned: bool = False) -> list[Snapshot]:
    """As `OpenStore.snapshots`. None is older than the one before, whatever it says."""
    aside, emptied, imports = saved.withdrawn(), saved.pruned(), saved.facts("import")
    sizes = dict(saved.frame(saved.select(LISTINGS, "snapshot_id", "memories")).rows())
    found, floor = [], None
    for row in saved.snapshots(withdrawn=withdrawn, pruned=True):
        date = _date(saved, row, imports)
        if row.number not in aside:
            if floor and not date.known and (date.at or floor) <= floor:
                date = ExportDate(floor)
            floor = date.at
        imported_at = datetime.fromisoformat(row.imported_at)
        snapshot = Snapshot(
            row.number,
            date.at or imported_at,
            imported_at,
            row.format,
            memories=sizes.get(row.id, 0),
            estimated=not date.known,
            dated_by=date.by if date.at else None,
            withdrawn=row.number in aside,
            pruned=row.number in emptied,
        )
        found.append(snapshot)
    return [each for each in found if pruned or not each.pruned]


def _date(saved: OpenStore, row: Any, imports: dict[int, Facts], held: Store | None = None) -> ExportDate:
    """The row's own `taken_at` only sorts it; its import's entry has the date."""
    if "dated_by" in (facts := imports.get(row.id, {})):
        at = facts.get("effective_at")
        return ExportDate(at and datetime.fromisoformat(at), facts["dated_by"])
    # The first release dated an undated export by its import, or on the page by its newest memory.
    at, latest = datetime.fromisoformat(row.taken_at), None
    with suppress(contents.DamagedError):  # a pruned one has no memory to go by
        held = held or replace(*contents.as_stores(saved.connection, [row]), events=_uses(saved, row))
        latest = replace(held, read_at=None).latest
    return ExportDate(latest) if row.taken_at == row.imported_at or at == latest else ExportDate(at, "given")


def _uses(saved: OpenStore, row: sa.Row[Any]) -> pl.DataFrame:
    uses = contents.uses(saved.connection, row.id)
    uses = uses.select("scope", id="memory_id", kind=pl.lit("use"), at=moments(pl.col("at")))
    return pl.concat([EVENT.to_frame(), uses], how="diagonal")


def _with_events(saved: OpenStore, store: Store, actions: pl.DataFrame, uses: pl.DataFrame) -> Store:
    made_from = f"{store.fingerprint}{uses.write_json()}{actions.write_json()}"
    return replace(
        store,
        fingerprint=hashlib.sha256(made_from.encode()).hexdigest(),
        events=pl.concat([actions, uses]),
        recorded=actions.height,
        known_users=users(saved),
    )


def load(
    saved: OpenStore, number: int | None = None, before: int | None = None, follow: bool = True
) -> Store:
    """A snapshot with the ledger's actions, optionally only those `before` an entry.

    Without `follow` an action goes to whichever memory has its id, as it did in passes that must replay.
    """
    snapshots = saved.snapshots(withdrawn=number is not None)
    if (row := next((row for row in reversed(snapshots) if number in (None, row.number)), None)) is None:
        act = saved.pruned().get(number or 0)
        problem = f"snapshot {number} was {act}" if act else f"there is no snapshot {number}"
        raise InputError(saved.name, problem, f"Use {ranges([row.number for row in snapshots], 'or')}")
    lines = contents.records(saved.connection, row.id)["record"]
    following, version = Following(saved, row.number, before), documents.current(saved, "exam")
    exam, doubts = following.exam(documents.saved_exam(saved, version), version)
    store = Store(
        name=saved.name,
        records=contents.decoded(lines),
        format=row.format,
        fingerprint=f"{lines.str.join(chr(10)).item()}{row.id}",  # which is hashed with its events
        uses_logged=row.uses_logged,
        default_as_of=parse_as_of(row.default_as_of),
        exam=exam,
        read_at=datetime.fromisoformat(row.imported_at),
        notices=(*(Notice(**notice) for notice in json.loads(row.notices)), *doubts),
    )
    actions = entries.events(saved, before, following if follow else None)
    store = _with_events(saved, store, actions, _uses(saved, row))
    return replace(store, dated=_date(saved, row, saved.facts("import"), store))


def rows_to_save(saved: OpenStore, store: Store) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of its records, without what was erased, and of its uses."""
    is_use = pl.col("kind") == "use"
    lines = record_lines(replace(store, events=store.events.filter(~is_use), uses_logged=False))
    place = {"number": pl.int_range(pl.len()), "scope": pl.col("scope"), "memory_id": pl.col("id")}
    records = store.records.select(**place, record=lines)
    if (eraser := Eraser(saved, incoming=store.records[IDENTITY].iter_rows())).tombstones:
        cleaned = [eraser.clean(*record) for record in records.drop("number").iter_rows()]
        records = records.with_columns(record=pl.Series(cleaned, dtype=pl.String)).drop_nulls("record")
    return records, store.events.filter(is_use).select(**place, at=stamps("at"))


def with_record(saved: OpenStore, listed: Store) -> Store:
    """A live store as its next snapshot would load."""
    records, newest = listed.records, saved.snapshots()[-1]
    if tombstones := Eraser(saved).tombstones:
        records = contents.decoded(rows_to_save(saved, listed)[0]["record"])
    uses = _uses(saved, newest)
    if listed.whole is None:
        uses = uses.join(records, IDENTITY, "semi", maintain_order="left")
    uses = pl.concat([uses, listed.events.join(uses, [*IDENTITY, "kind", "at"], "anti")])
    store = replace(
        listed,
        records=records,
        fingerprint=f"{listed.fingerprint}{len(tombstones)}",
        uses_logged=listed.uses_logged or newest.uses_logged,
        exam=documents.saved_exam(saved),
        marks=None,
        as_listed=listed,
    )
    return _with_events(saved, store, entries.events(saved), uses)
