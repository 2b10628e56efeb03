"""Ledger entries and saved exams name a memory by its id at the time. This follows it to another export."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit.identity import aligned_ids
from whyforget.audit.tables import LEDGER, SNAPSHOTS, StoreRow
from whyforget.formats.identity import with_ids
from whyforget.model.errors import Notice
from whyforget.model.exam import Exam, Question, Reference
from whyforget.model.store import Store


class Following:
    """Gives ids as the snapshot `into` has them; by default, as the newest one that holds each memory does.

    `standing` is the store's snapshots, oldest first. Where their ids last, nothing is read or changed.
    """

    def __init__(
        self,
        connection: Connection,
        store: StoreRow,
        standing: Sequence[sa.Row[Any]],
        into: sa.Row[Any] | None = None,
        before: int | None = None,
    ) -> None:
        self._connection, self._store = connection, store
        self.ids = aligned_ids(connection, store, standing, before)
        self._in_use = {(scope, id) for (_, scope, _), id in self.ids.items()}
        there = [(*key[1:], id) for key, id in self.ids.items() if into is not None and key[0] == into.id]
        self._back = {(scope, aligned): own for scope, own, aligned in there}
        self._held = {(scope, own) for scope, own, _ in there}

    @cached_property
    def _facts(self) -> list[tuple[int, str, dict[str, Any]]]:
        query = sa.select(LEDGER.c.seq, LEDGER.c.kind, LEDGER.c.facts).filter_by(store_key=self._store.key)
        rows = self._connection.execute(query.order_by(LEDGER.c.seq))
        return [(seq, kind, json.loads(facts)) for seq, kind, facts in rows]

    @cached_property
    def _newest_first(self) -> list[sa.Row[Any]]:
        query = sa.select(SNAPSHOTS).filter_by(store_key=self._store.key)
        return list(self._connection.execute(query.order_by("taken_at", "number")))[::-1]

    @cached_property
    def _spoken_of(self) -> dict[int, int]:
        """For each entry, the snapshot whose ids it uses: its own, or else the newest at the time."""
        snapshots: dict[int, int] = {}
        withdrawn: dict[int, int] = {}
        for seq, kind, facts in self._facts:
            withdrawn.pop(facts.get("undoes", 0), None)
            if kind == "withdraw":
                withdrawn[seq] = facts["snapshot"]
            standing = (row.id for row in self._newest_first if row.number not in withdrawn.values())
            newest = seq if kind == "import" else next((id for id in standing if id < seq), 0)
            snapshots[seq] = snapshots.get(facts.get("undoes", 0), newest)
        return snapshots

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

    def entries(self, entries: pl.DataFrame) -> pl.DataFrame:
        """With each `id`, and the `value` of a supersession, following its memory."""
        if not self.ids:
            return entries
        ids, values = [], []
        for seq, kind, scope, id, value in entries.select("seq", "kind", "scope", "id", "value").iter_rows():
            ids.append(id and self._id(self._spoken_of[seq], scope, id))
            values.append(self._id(self._spoken_of[seq], scope, value) if kind == "supersede" else value)
        return entries.with_columns(
            id=pl.Series(ids, dtype=pl.String), value=pl.Series(values, dtype=pl.String)
        )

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
                return [self._spoken_of[seq]]
            if facts.get("exam_version") == version:
                return [self._spoken_of[seq], *(() if kind == "save" else possible)]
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
