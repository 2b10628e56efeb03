"""Follows a memory's id from the export that a ledger entry or exam was made on to another export."""

from bisect import bisect_right
from functools import cached_property
from operator import itemgetter

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.exam import Exam, Question, Reference
from whyforget.model.store import Store
from whyforget.read import identity
from whyforget.workspace import contents
from whyforget.workspace.open_store import Facts, OpenStore, SnapshotRows
from whyforget.workspace.seals import SEALING
from whyforget.workspace.tables import DOCUMENTS, LEDGER, TOMBSTONES


def ids_last(snapshots: SnapshotRows) -> bool:
    """Whether a memory keeps its id from one snapshot to the next."""
    return not any(map(identity.renumbering, {each.format for each in snapshots}))


def aligned_ids(saved: OpenStore, before: int | None) -> dict[tuple[int, str, str], str]:
    """From a record's snapshot number, scope and stored id to the id by which its memory is shown.

    Withdrawn snapshots are matched too, as the oldest. A record that is not listed keeps its id.
    """
    aside, every = saved.withdrawn(), saved.snapshots(withdrawn=True)
    rows = sorted(every, key=lambda row: (0, row.id) if row.number in aside else (1, 0))
    if ids_last(rows := [row for row in rows if before is None or row.id < before]):
        return {}
    # An erased memory's id passes to no earlier one, or erasing it twice would erase two.
    erased = set(saved.frame(saved.select(TOMBSTONES, "scope", "memory_id")).rows())
    numbers = [row.number for row in rows]
    found = identity.aligned_ids(contents.as_stores(saved.connection, rows), numbers, erased)
    return {(n, *memory): id for n, ids in zip(numbers, found, strict=True) for memory, id in ids.items()}


class Following:
    """Gives ids as snapshot number `into` has them; by default, as the newest that holds each memory does.

    `before` leaves out the snapshots that were imported after an entry. Where ids last, nothing is read.
    """

    def __init__(self, saved: OpenStore, into: int | None = None, before: int | None = None) -> None:
        self._saved, self.ids = saved, aligned_ids(saved, before)
        self._in_use = {(scope, id) for (_, scope, _), id in self.ids.items()}
        self._back = {(scope, id): own for (number, scope, own), id in self.ids.items() if number == into}
        self._held = {(scope, own) for (scope, _), own in self._back.items()}

    @cached_property
    def _facts(self) -> dict[int, Facts]:
        """Of the entries that save something or change which snapshots stand."""
        return self._saved.facts(*SEALING, "withdraw", "undo")

    @cached_property
    def _turns(self) -> list[tuple[int, int]]:
        """Each entry that may change which snapshot is the newest, with the one that is so after it."""
        newest_first = self._saved.snapshots(withdrawn=True, pruned=True)[::-1]
        turns, withdrawn = [(0, 0)], dict[int, int]()
        for seq, facts in self._facts.items():
            withdrawn.pop(facts.get("undoes", 0), None)
            if facts["kind"] == "withdraw":
                withdrawn[seq] = facts["snapshot"]
            imported = (row.number for row in newest_first if row.id <= seq)
            turns.append((seq, next((number for number in imported if number not in withdrawn.values()), 0)))
        return turns

    def _spoken_of(self, seq: int) -> int:
        """The snapshot whose ids an entry uses: its own, or else the newest at the time."""
        facts = self._facts.get(seq, {})
        if facts.get("kind") == "import":
            return int(facts["snapshot"])
        return self._turns[bisect_right(self._turns, facts.get("undoes", seq), key=itemgetter(0)) - 1][1]

    def snapshots_named(self) -> set[int]:
        """Those whose passing ids an entry or a saved exam may use."""
        if not self.ids:
            return set()
        seqs = self._saved.values(self._saved.select(LEDGER, "seq").where(LEDGER.c.memory_key.is_not(None)))
        exams = self._saved.values(self._saved.select(DOCUMENTS, "version", kind="exam"))
        return set(map(self._spoken_of, seqs)).union(*map(self._saved_with, exams))

    def _id(self, snapshot: int, scope: str, id: str) -> str:
        aligned = self.ids.get((snapshot, scope, id), id)
        # An erased memory has no record to match, and must not become whichever has its id now.
        is_mistaken = (snapshot, scope, id) not in self.ids and (scope, id) in self._in_use
        if not is_mistaken and (scope, aligned) in self._back:
            return self._back[scope, aligned]
        return f"{id}@{snapshot}" if is_mistaken or (scope, aligned) in self._held else aligned

    def store(self, store: Store, number: int) -> Store:
        """A loaded snapshot, with the ids that its memories have in the newest export that holds them."""
        return identity.with_ids(store, {key[1:]: id for key, id in self.ids.items() if key[0] == number})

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

    def exam(self, exam: Exam | None, version: int) -> tuple[Exam | None, tuple[Notice, ...]]:
        """With its ids following their memories, or with a notice that they cannot."""
        passing = {id for _, _, id in self.ids}
        if exam is None or not any(passing.intersection(question.ids) for question in exam.questions):
            return exam, ()
        readings = [
            tuple(self._question(each, n) for each in exam.questions) for n in self._saved_with(version)
        ]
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
        for seq, facts in self._facts.items():
            if any(seal[:3] == [self._saved.key, "exam", version] for seal in facts.get("seals", [])):
                return [self._spoken_of(seq)]
            if facts.get("exam_version") == version:
                return [self._spoken_of(seq), *(() if facts["kind"] == "save" else possible)]
            if facts["kind"] == "import" and "seals" not in facts:
                possible.append(self._spoken_of(seq))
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
