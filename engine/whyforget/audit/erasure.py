"""Erasure: the only destructive act. The chain keeps the fact that it happened, and none of the words."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import sqlalchemy as sa
import tomli_w
from sqlalchemy.engine import Connection

from whyforget.audit import ledger, seals, snapshots
from whyforget.audit.ledger import Entry
from whyforget.audit.tables import (
    DETAILS,
    DOCUMENTS,
    LEDGER,
    MEMORY_KEYS,
    RECORDS,
    SNAPSHOTS,
    TOMBSTONES,
    USAGE,
    StoreRow,
    TombstoneRow,
)
from whyforget.audit.tombstones import Eraser, scrub, tombstone
from whyforget.formats.registry import traits_in
from whyforget.model.record import Identity
from whyforget.model.text import mentions


@dataclass(frozen=True)
class Effects:
    scope: str
    id: str
    content: str
    copies: int
    """Other memories of this user with the very same text, in any store. They are erased too."""
    derived: list[tuple[str, str]]
    """The id and text of each memory derived from it, directly or not. They stay, without this source."""
    quoting: int
    """Memories that quote it. The quotation becomes "[erased]"."""
    questions: list[str]
    """Saved exam questions about it, which are removed."""


@dataclass
class Erasure:
    """Everything that erasing one memory would change, found without changing it."""

    connection: Connection
    store: StoreRow
    memory: Identity
    wordings: list[str] = field(default_factory=list)
    tombstones: list[TombstoneRow] = field(default_factory=list)

    def __post_init__(self) -> None:
        scope, id = self.memory
        every = sa.select(RECORDS, SNAPSHOTS.c.store_key, SNAPSHOTS.c.format).join(
            SNAPSHOTS, SNAPSHOTS.c.id == RECORDS.c.snapshot_id
        )
        near = every.where(RECORDS.c.scope.in_([scope, ""]) | (RECORDS.c.memory_id == id))
        self._rows = self.connection.execute(near.order_by(SNAPSHOTS.c.taken_at, RECORDS.c.snapshot_id)).all()
        for row in filter(self._is_the_memory, self._rows):
            record = json.loads(row.record)
            self.wordings += [
                *(earlier["content"] for earlier in record.get("rewordings") or []),
                record["content"],
            ]
        self.tombstones = [tombstone(wording, self.store.key, scope, id) for wording in set(self.wordings)]
        eraser = Eraser(self.tombstones)
        cleaned = (
            (row, eraser.clean(row.store_key, row.scope, row.memory_id, row.record)) for row in self._rows
        )
        self._changes = [(row, line) for row, line in cleaned if line != row.record]
        self._gone = {
            (row.store_key, row.scope, row.memory_id) for row, line in self._changes if line is None
        }

    def _is_the_memory(self, row: sa.Row[Any]) -> bool:
        """A source's history names no user, so its rows may be known by id alone."""
        scope, id = self.memory
        if (row.store_key, row.memory_id) != (self.store.key, id):
            return False
        by_id_alone = any(traits.ids_span_scopes for traits in traits_in(row.format))
        return bool(row.scope == scope or (by_id_alone and "" in (row.scope, scope)))

    def effects(self) -> Effects:
        quoting = {
            (row.store_key, row.scope, row.memory_id) for row, line in self._changes if line is not None
        }
        questions = sorted({name for _, _, removed in self._changed_documents() for name in removed})
        return Effects(
            *self.memory,
            self.wordings[-1],
            len(self._gone) - 1,
            self._derived(),
            len(quoting - self._gone),
            questions,
        )

    def _derived(self) -> list[tuple[str, str]]:
        mine = (row for row in self._rows if (row.store_key, row.scope) == (self.store.key, self.memory[0]))
        records = {row.memory_id: json.loads(row.record) for row in mine}
        reached, newest = {self.memory[1]}, {self.memory[1]}
        while (
            newest := {id for id, record in records.items() if newest & set(record.get("derived_from") or [])}
            - reached
        ):
            reached |= newest
        return [
            (id, record["content"])
            for id, record in records.items()
            if id in reached and id != self.memory[1]
        ]

    def _changed_documents(self) -> Iterator[tuple[sa.Row[Any], str, list[str]]]:
        """Each policy or exam that changes, its new text, and the questions that it loses."""
        for row in self.connection.execute(sa.select(DOCUMENTS)).all():
            saved = tomllib.loads(row.body)
            lost = [
                question for question in saved.get("question", []) if self._is_about(question, row.store_key)
            ]
            cleaned = without_erased(saved, self.tombstones, lost)
            if cleaned != saved:
                yield (
                    row,
                    tomli_w.dumps(cleaned),
                    [scrub(question["id"], self.tombstones) for question in lost],
                )

    def _is_about(self, question: dict[str, Any], store_key: str) -> bool:
        scopes = {
            scope
            for key, scope, _ in self._gone
            if key == store_key and question.get("scope") in (None, scope)
        }
        wanted = [
            *(option for group in question.get("needs", []) for option in group),
            *question.get("forbids", []),
        ]
        phrases = [option["contains"] for option in wanted if isinstance(option, dict)]
        by_id = any(
            (store_key, scope, option) in self._gone
            for scope in scopes
            for option in wanted
            if isinstance(option, str)
        )
        texts = pl.DataFrame({"text": self.wordings})
        return by_id or bool(
            scopes and phrases and texts.select(mentions(pl.col("text"), phrases).any()).item()
        )

    def _change_content(self) -> None:
        execute = self.connection.execute
        for row, body, _ in list(self._changed_documents()):
            same = (DOCUMENTS.c[name] == getattr(row, name) for name in ("store_key", "kind", "version"))
            execute(DOCUMENTS.update().where(*same).values(body=body))
        for row, line in self._changes:
            this = (RECORDS.c.snapshot_id == row.snapshot_id, RECORDS.c.number == row.number)
            execute(
                RECORDS.delete().where(*this)
                if line is None
                else RECORDS.update().where(*this).values(record=line)
            )
            if line is None:
                execute(
                    USAGE.delete().filter_by(
                        snapshot_id=row.snapshot_id, scope=row.scope, memory_id=row.memory_id
                    )
                )

    def carry_out(self, actor: str, reason: str) -> None:
        execute = self.connection.execute
        with seals.renewing(self.connection):
            self._change_content()
        details = self._details_to_erase()
        if details:
            execute(
                DETAILS.delete().where(DETAILS.c.seq == sa.bindparam("gone")),
                [{"gone": seq} for seq in details],
            )
        execute(TOMBSTONES.insert(), [stone.model_dump() for stone in self.tombstones])
        entry = Entry("erase", self.memory, {"details": details}, {"reason": scrub(reason, self.tombstones)})
        ledger.append(self.connection, self.store, actor, [entry])

    def _details_to_erase(self) -> list[int]:
        """Entries whose words go: those about an erased or quoting memory, and any that quotes it."""
        touched = {(row.store_key, row.scope, row.memory_id) for row, _ in self._changes}
        rows = self.connection.execute(
            sa.select(
                DETAILS.c.seq,
                DETAILS.c.words,
                LEDGER.c.kind,
                LEDGER.c.store_key,
                MEMORY_KEYS.c.scope,
                MEMORY_KEYS.c.memory_id,
            )
            .join(LEDGER, LEDGER.c.seq == DETAILS.c.seq)
            .outerjoin(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key)
        ).all()
        quotes = {
            words
            for words in {row.words for row in rows}
            if scrub(said := json.loads(words), self.tombstones) != said
        }
        return sorted(
            row.seq
            for row in rows
            if row.words in quotes or (row.store_key, row.scope, row.memory_id) in touched
        )


def without_erased(
    document: dict[str, Any], tombstones: Sequence[TombstoneRow], lost: Sequence[Any] = ()
) -> dict[str, Any]:
    """A policy or exam without erased wordings, and without the `lost` questions."""
    kept = dict(document)
    if questions := [question for question in kept.pop("question", []) if question not in lost]:
        kept["question"] = questions
    free_text = {name: part for name, part in kept.items() if name in ("question", "must_keep", "protect")}
    return kept | dict(scrub(free_text, tombstones))


def already_erased(connection: Connection, store: StoreRow, id: str, scope: str | None) -> bool:
    stones = snapshots.eraser_of(connection).tombstones
    return any(
        stone.store_key == store.key and stone.memory_id == id and scope in (None, stone.scope)
        for stone in stones
    )
