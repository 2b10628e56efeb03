"""Ledger entries and saved exams name a memory by its id at the time. This follows it to another export."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import Notice
from whyforget.model.exam import Exam, Question, Reference
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.read import identity
from whyforget.read.identity import with_ids
from whyforget.workspace import contents, withdrawals
from whyforget.workspace.seals import SEALING
from whyforget.workspace.tables import DOCUMENTS, LEDGER, SNAPSHOTS, TOMBSTONES, StoreRow


def aligned_ids(
    connection: Connection, store: StoreRow, current: Sequence[sa.Row[Any]], before: int | None = None
) -> dict[tuple[int, str, str], str]:
    """From a record's snapshot id, scope and stored id to the id by which its memory is shown.

    `current` is `snapshots.snapshot_rows`; withdrawn snapshots are matched too, and name nothing that
    stands. A record that is not listed keeps its id, and where a format's ids last no record is read.
    `before` leaves out the snapshots that were imported after an entry.
    """
    every = connection.execute(sa.select(SNAPSHOTS).filter_by(store_key=store.key).order_by("id")).all()
    pruned = withdrawals.pruned(connection, store.key)
    every = [row for row in every if row.number not in pruned]
    rules = list(filter(None, (identity.renumbering(row.format) for row in every)))
    if not rules:
        return {}
    rows = [*(row for row in every if row.id not in {each.id for each in current}), *current]
    rows = [row for row in rows if before is None or row.id < before]
    fields = list({*IDENTITY, "content", "topic", *(name for rule in rules for name in rule.known_by)})
    # An erased memory's id passes to no earlier one, or erasing it twice would erase two.
    erased = sa.select(TOMBSTONES.c.scope, TOMBSTONES.c.memory_id).filter_by(store_key=store.key)
    found = identity.aligned_ids(
        _outlines(connection, rows, fields),
        [row.number for row in rows],
        {(scope, id) for scope, id in connection.execute(erased)},
    )
    return {(row.id, *memory): id for row, ids in zip(rows, found, strict=True) for memory, id in ids.items()}


def _outlines(connection: Connection, snapshots: Sequence[sa.Row[Any]], fields: Sequence[str]) -> list[Store]:
    """Snapshots with only these fields, as text."""
    if not snapshots:
        return []
    rows = contents.records_of_each(connection, [each.id for each in snapshots])
    saved = (
        json.loads(line) | {"scope": scope, "id": id}
        for scope, id, line in rows.select("scope", "memory_id", "record").iter_rows()
    )
    cells = [[record.get(name) and str(record[name]) for name in fields] for record in saved]
    return as_stores(
        pl.DataFrame(cells, dict.fromkeys(fields, pl.String), orient="row"), rows["snapshot_id"], snapshots
    )


def as_stores(
    records: pl.DataFrame, snapshot_ids: pl.Series, snapshots: Sequence[sa.Row[Any]]
) -> list[Store]:
    """Each snapshot with those of the `records` that have its id, and nothing else."""
    parts = records.with_columns(snapshot_ids).partition_by("snapshot_id", as_dict=True, include_key=False)
    none = records.clear()
    return [Store(name="", format=each.format, records=parts.get((each.id,), none)) for each in snapshots]


class Following:
    """Gives ids as the snapshot `into` has them; by default, as the newest one that holds each memory does.

    `current` is the store's snapshots, oldest first. Where their ids last, nothing is read or changed.
    """

    def __init__(
        self,
        connection: Connection,
        store: StoreRow,
        current: Sequence[sa.Row[Any]],
        into: sa.Row[Any] | None = None,
        before: int | None = None,
    ) -> None:
        self._connection, self._store = connection, store
        self.ids = aligned_ids(connection, store, current, before)
        self._in_use = {(scope, id) for (_, scope, _), id in self.ids.items()}
        there = [(*key[1:], id) for key, id in self.ids.items() if into is not None and key[0] == into.id]
        self._back = {(scope, aligned): own for scope, own, aligned in there}
        self._held = {(scope, own) for scope, own, _ in there}

    @cached_property
    def _facts(self) -> list[tuple[int, str, dict[str, Any]]]:
        """Of the entries that save something or change which snapshots stand."""
        query = sa.select(LEDGER.c.seq, LEDGER.c.kind, LEDGER.c.facts).filter_by(store_key=self._store.key)
        rows = self._connection.execute(query.where(LEDGER.c.kind.in_([*SEALING, "withdraw", "undo"])))
        return [(seq, kind, json.loads(facts)) for seq, kind, facts in sorted(rows)]

    @cached_property
    def _newest_first(self) -> list[sa.Row[Any]]:
        query = sa.select(SNAPSHOTS).filter_by(store_key=self._store.key)
        return list(self._connection.execute(query.order_by("taken_at", "number")))[::-1]

    @cached_property
    def _turns(self) -> list[tuple[int, int]]:
        """Each entry that may change which snapshot is the newest, with the one that is so after it."""
        turns = [(0, 0)]
        withdrawn: dict[int, int] = {}
        for seq, kind, facts in self._facts:
            withdrawn.pop(facts.get("undoes", 0), None)
            if kind == "withdraw":
                withdrawn[seq] = facts["snapshot"]
            current = (row.id for row in self._newest_first if row.number not in withdrawn.values())
            turns.append((seq, next((id for id in current if id <= seq), 0)))
        return turns

    @cached_property
    def _about(self) -> dict[int, tuple[str, int | None]]:
        return {seq: (kind, facts.get("undoes")) for seq, kind, facts in self._facts}

    def _spoken_of(self, seq: int) -> int:
        """The snapshot whose ids an entry uses: its own, or else the newest at the time."""
        kind, undoes = self._about.get(seq, ("", None))
        if kind == "import":
            return seq
        return self._turns[bisect_right(self._turns, undoes or seq, key=itemgetter(0)) - 1][1]

    def snapshots_named(self) -> set[int]:
        """Those whose passing ids an entry or a saved exam may use."""
        if not self.ids:
            return set()
        query = sa.select(LEDGER.c.seq).filter_by(store_key=self._store.key)
        seqs = self._connection.scalars(query.where(LEDGER.c.memory_key.is_not(None))).all()
        query = sa.select(DOCUMENTS.c.version).filter_by(store_key=self._store.key, kind="exam")
        exams = self._connection.scalars(query).all()
        return {*map(self._spoken_of, seqs), *(id for exam in exams for id in self._saved_with(exam))}

    def _id(self, snapshot: int, scope: str, id: str) -> str:
        aligned = self.ids.get((snapshot, scope, id), id)
        # An erased memory has no record to match, and must not become whichever has its id now.
        is_mistaken = (snapshot, scope, id) not in self.ids and (scope, id) in self._in_use
        if not is_mistaken and (scope, aligned) in self._back:
            return self._back[scope, aligned]
        if is_mistaken or (scope, aligned) in self._held:
            return f"{id}@{next((row.number for row in self._newest_first if row.id == snapshot), 0)}"
        return aligned

    def store(self, store: Store, number: int) -> Store:
        """A loaded snapshot, with the ids that its memories have in the newest export that holds them."""
        mine = [row.id for row in self._newest_first if row.number == number]
        return with_ids(store, {key[1:]: id for key, id in self.ids.items() if key[0] in mine})

    def stored_ids(self, id: str) -> set[str]:
        """Those under which entries may name a memory that is now known by this id."""
        aligned = {id, *(aligned for (_, aligned), own in self._back.items() if own == id)}
        return {id, id.rpartition("@")[0], *(key[2] for key, now in self.ids.items() if now in aligned)}

    def entries(self, entries: pl.DataFrame) -> pl.DataFrame:
        """With each `id`, and any `value` of a supersession, following its memory."""
        if not self.ids:
            return entries

        def followed(column: str) -> pl.Series:
            rows = entries.select("seq", "scope", column).iter_rows()
            ids = [id and self._id(self._spoken_of(seq), scope, id) for seq, scope, id in rows]
            return pl.Series(ids, dtype=pl.String)

        if "value" in entries.columns:
            successor = pl.when(kind="supersede").then(followed("value")).otherwise("value")
            entries = entries.with_columns(value=successor)
        return entries.with_columns(id=followed("id"))

    def exam(self, exam: Exam, version: int) -> tuple[Exam, tuple[Notice, ...]]:
        """With its ids following their memories, or with a notice that they cannot."""
        passing = {id for _, _, id in self.ids}
        if not any(passing.intersection(question.ids) for question in exam.questions):
            return exam, ()
        snapshots = self._saved_with(version)
        readings = [tuple(self._question(each, one) for each in exam.questions) for one in snapshots]
        if readings and all(reading == readings[0] for reading in readings):
            return exam.model_copy(update={"questions": readings[0]}), ()
        message = (
            "The saved exam names ids that change from one export to the next, and the ledger does not say"
            " which export it meant. They are taken as this one's: check them, or name words with `contains`."
        )
        return exam, (Notice("exam-ids", message),)

    def _saved_with(self, version: int) -> list[int]:
        """The snapshots that may have been at hand. An import from before seals does not name its exam."""
        possible: list[int] = []
        for seq, kind, facts in self._facts:
            if any(seal[:3] == [self._store.key, "exam", version] for seal in facts.get("seals", [])):
                return [self._spoken_of(seq)]
            if facts.get("exam_version") == version:
                return [self._spoken_of(seq), *(() if kind == "save" else possible)]
            if kind == "import" and "seals" not in facts:
                possible.append(seq)
        return possible

    def _question(self, question: Question, snapshot: int) -> Question:
        def followed(reference: Reference) -> Reference:
            if not isinstance(reference, str):
                return reference
            id = reference.strip()
            holders = [scope for at, scope, own in self.ids if (at, own) == (snapshot, id)]
            scope = question.scope if question.scope is not None else next(iter(holders), None)
            return reference if scope is None else self._id(snapshot, scope, id)

        needs = tuple(tuple(map(followed, group)) for group in question.needs)
        return question.model_copy(update={"needs": needs, "forbids": tuple(map(followed, question.forbids))})
