"""Destroys every wording of a memory, or all of a user. The ledger records that, without the words."""

import json
import tomllib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
import sqlalchemy as sa
import tomli_w
from sqlalchemy.engine import Connection

from whyforget.model.errors import AlreadyErasedError, InputError, choose_from, no_memory
from whyforget.model.exam import Question
from whyforget.model.previews import Effects, TouchedMemory, TouchedStore
from whyforget.model.record import Identity
from whyforget.model.text import mentions
from whyforget.read.rows import dump_json
from whyforget.workspace import contents, database, documents, ledger, seals, snapshots
from whyforget.workspace.actions import check_one_user
from whyforget.workspace.following import Following
from whyforget.workspace.ledger import Entry
from whyforget.workspace.open_store import Facts, OpenStore, every_store
from whyforget.workspace.quotations import Erased, core, is_quotable, tombstones_for
from whyforget.workspace.tables import (
    DETAILS,
    DOCUMENTS,
    ITS_WORDS,
    MEMORY_KEYS,
    TOMBSTONES,
    VERSIONS,
    TombstoneRow,
    among,
)
from whyforget.workspace.tombstones import Eraser, wordings_of
from whyforget.workspace.versions import MemoryVersion, versions_in


class _Share:
    """One store's share of an erasure. A memory is named by its user and the id that it is shown by."""

    def __init__(self, saved: OpenStore) -> None:
        self.saved, self.eraser, self._following = saved, Eraser(saved, []), Following(saved)
        self.pruned: list[Identity] = []
        """The memory meant, if only pruned snapshots held it. The ledger may still have words about it."""
        self.whole_user: str | None = None

    def _shown(self, row: MemoryVersion, id: str) -> str:
        return self._following.ids.get((row.snapshots[-1], row.scope, id), id)

    def memory(self, row: MemoryVersion) -> Identity:
        return self.eraser.user(row.scope, row.memory_id), self._shown(row, row.memory_id)

    def _versions(self, column: str, *values: str) -> list[MemoryVersion]:
        return versions_in(self.saved, self.saved.snapshots(withdrawn=True), column, values)

    def versions_of(self, id: str, scope: str | None) -> list[MemoryVersion]:
        """Those of the one memory meant, oldest first."""
        rows = self._versions("memory_id", *self._following.stored_ids(id))
        rows = [row for row in rows if self.memory(row)[1] == id]
        users = {self.memory(row)[0] for row in rows if scope in (None, row.scope, self.memory(row)[0])}
        pruned = {user for user, _ in self._once_held(MEMORY_KEYS.c.memory_id == id) if scope in (None, user)}
        check_one_user(self.saved, id, users | pruned)
        self.pruned = [(user, id) for user in pruned - users]
        return [row for row in rows if self.memory(row)[0] in users]

    def versions_of_user(self, user: str) -> list[MemoryVersion]:
        self.whole_user = user
        rows = [row for row in self._versions("scope", user, "") if self.memory(row)[0] == user]
        self.pruned = sorted(self._once_held(MEMORY_KEYS.c.scope == user) - set(map(self.memory, rows)))
        return rows

    def _once_held(self, which: sa.ColumnElement[bool]) -> set[Identity]:
        """After a pruning, the memories of which the ledger speaks, unless they were erased."""
        if self._following.ids or not self.saved.pruned():
            return set()
        entries = self.saved.rows(self.saved.entries().where(which))
        said = {((self.eraser.user(scope, id), id), kind) for _, kind, scope, id in entries}
        return {memory for memory, _ in said if (memory, "erase") not in said}

    def find(
        self, stones: list[TombstoneRow], wordings: list[str], own: set[MemoryVersion], leave: Collection[str]
    ) -> None:
        """Work out the changes. `own` is the memory's own versions, in whichever store."""
        eraser = self.eraser = Eraser(self.saved, stones)
        rows = self._versions("scope", stones[0].scope, "")
        lines = (None if row in own else eraser.clean(row.scope, row.memory_id, row.record) for row in rows)
        changes = [(row, line) for row, line in zip(rows, lines, strict=True) if line != row.record]
        self.left = {self.memory(row)[1] for row, line in changes if line is not None} & set(leave)
        self.changes = [(row, line) for row, line in changes if not line or self.memory(row)[1] not in leave]
        self.gone = [row for row, line in self.changes if line is None]
        self.staying = set(map(self.memory, set(rows) - set(self.gone)))
        self._newest = {self.memory(row): row for row in rows}
        self.documents = list(self._changed_documents(wordings))
        self.details = self._details_to_erase()

    def _changed_documents(self, wordings: list[str]) -> Iterator[tuple[sa.Row[Any], str, list[str]]]:
        """Each policy or exam that changes, its new text, and the questions that it loses."""
        for row in self.saved.rows(self.saved.select(DOCUMENTS).order_by("kind", "version")):
            written, lost = tomllib.loads(row.body), []
            if (self.gone or self.pruned) and "question" in written:
                exam, _ = self._following.exam(documents.saved_exam(self.saved, row.version), row.version)
                read = zip(written["question"], exam.questions if exam else (), strict=True)
                lost = [each for each, question in read if self._is_about(question, wordings)]
            if self.whole_user:
                parts = [*written.get("question", ()), *written.get("must_keep", ())]
                lost += [each for each in parts if each.get("scope") == self.whole_user and each not in lost]
            if (cleaned := self.eraser.clean_document(written, lost)) != written:
                names = [self.eraser.without(None, each.get("id", "")) for each in lost]
                yield row, tomli_w.dumps(cleaned), names

    def _is_about(self, question: Question, wordings: list[str]) -> bool:
        if any(id in question.ids and question.scope in (None, user) for user, id in self.pruned):
            return True
        gone = [self.memory(row) for row in self.gone if question.scope in (None, row.scope)]
        if any(id in question.ids and self._newest[user, id] in self.gone for user, id in gone):
            return True
        wanted = (*(each for group in question.needs for each in group), *question.forbids)
        phrases = [each.contains for each in wanted if not isinstance(each, str)]
        if not (gone and phrases):
            return False
        return bool(pl.select(mentions(pl.lit(pl.Series(wordings)), phrases).any()).item())

    def _details_to_erase(self) -> list[int]:
        """Entries whose words go: those about an erased or quoting memory, and any that quotes it."""
        query = self.saved.entries(DETAILS.c.words, every=True).join(DETAILS, ITS_WORDS)
        entries = self._following.entries(self.saved.frame(query))
        quoting = {
            (scope, words)
            for scope, words in entries.select("scope", "words").unique().iter_rows()
            if self.eraser.clean_words(said := json.loads(words), scope) != said
        }
        touched = {*self.pruned, *(self.memory(row) for row, _ in self.changes)}
        return sorted(
            seq
            for seq, kind, scope, id, words in entries.iter_rows()
            if (scope, words) in quoting
            or (id is not None and kind != "erase" and (self.eraser.user(scope, id), id) in touched)
        )

    def _held(self, changes: Sequence[tuple[MemoryVersion, str | None]]) -> list[TouchedMemory]:
        texts: dict[Identity, dict[str, str]] = {}
        for row, line in changes:
            said = zip(wordings_of(row.record), wordings_of(line or row.record), strict=True)
            texts.setdefault(self.memory(row), {}).update(said)
        quoting = {self.memory(row) for row, line in changes if line}
        return [
            TouchedMemory(*memory, list(said), list(said.values()) if memory in quoting else [])
            for memory, said in texts.items()
        ]

    def touched(self) -> TouchedStore:
        erased = self._held([(row, None) for row in self.gone])
        return TouchedStore(
            self.saved.name,
            sorted({number for row, _ in self.changes for number in row.snapshots}),
            [TouchedMemory(*memory, [], []) for memory in self.pruned] + erased,
            self._held([(row, line) for row, line in self.changes if line is not None]),
            sorted({name for _, _, lost in self.documents for name in lost}),
            [f"{row.kind} {row.version}" for row, _, _ in self.documents],
            self.details,
        )

    def _newest_of(self, user: str) -> dict[str, MemoryVersion]:
        return {id: row for (whose, id), row in self._newest.items() if whose == user}

    def similar_to(self, user: str, wordings: list[str]) -> list[tuple[str, str]]:
        """The user's memories that will still have the same characters, inside other words or left out."""
        cores = [each.lower() for each in map(core, wordings) if is_quotable(each)]
        changed = dict(self.changes)
        lines = {id: changed.get(row, row.record) for id, row in self._newest_of(user).items()}
        texts = {id: wordings_of(line)[-1] for id, line in lines.items() if line}
        return [(id, text) for id, text in texts.items() if any(each in text.lower() for each in cores)]

    def derived_from(self, memory: Identity) -> list[tuple[str, str]]:
        (user, id), sources, texts = memory, {}, {}
        for other, row in self._newest_of(user).items():
            record = json.loads(row.record)
            sources[other] = {self._shown(row, cited) for cited in record.get("derived_from") or []}
            texts[other] = record["content"]
        reached = {id}
        while more := {other for other, cited in sources.items() if cited & reached} - reached:
            reached |= more
        return [(other, text) for other, text in texts.items() if other in reached and other != id]

    def wholly_gone(self) -> list[Identity]:
        """Not a copy that is worded otherwise in some snapshot, and so lives on."""
        gone = dict.fromkeys([*self.pruned, *map(self.memory, self.gone)])
        return [memory for memory in gone if memory not in self.staying]

    def carry_out(self) -> None:
        connection, key = self.saved.connection, self.saved.key
        for row, body, _ in self.documents:
            this = DOCUMENTS.update().filter_by(store_key=key, kind=row.kind, version=row.version)
            connection.execute(this.values(body=body))
        for version, line in {row.version: line for row, line in self.changes if line is not None}.items():
            lasts = connection.scalar(sa.select(VERSIONS.c.memory_id).filter_by(id=version))
            shared = line if lasts else dump_json(json.loads(line) | {"id": ""})
            connection.execute(VERSIONS.update().filter_by(id=version).values(record=shared))
        if self.changes:
            contents.remove(connection, key, {row.version for row in self.gone})
        connection.execute(DETAILS.delete().where(among(connection, DETAILS.c.seq, self.details)))


class Erasure:
    """All that erasing a memory, or with no `id` a user, would change. Finding it changes nothing."""

    def __init__(self, saved: OpenStore, id: str | None, scope: str | None, leave: Collection[str]) -> None:
        self._saved, home = saved, _Share(saved)
        if id is None and not scope:
            raise InputError(saved.name, "no user was named", "Give their `scope`")
        own = home.versions_of_user(scope or "") if id is None else home.versions_of(id, scope)
        if not own and not home.pruned:
            raise _not_held(home, id, scope)
        self._memories: dict[Identity, list[str]] = {memory: [] for memory in home.pruned}
        for row in own:
            self._memories.setdefault(home.memory(row), []).extend(wordings_of(row.record))
        user, shown = memory = home.memory(own[-1]) if own else home.pruned[0]
        wordings = list(dict.fromkeys(wording for each in self._memories.values() for wording in each))
        self._tombstones = tombstones_for(saved.key, self._memories)
        others = (each for each in every_store(saved.connection).values() if each.key != saved.key)
        shares = [home, *(_Share(replace(each, actor=saved.actor)) for each in others)]
        for share in shares:
            share.find(self._tombstones, wordings, set(own), leave)
        if unknown := set(leave).difference(*(share.left for share in shares)):
            problem = f"{min(unknown)!r} is not a memory that would lose a quotation"
            raise InputError("`leave`", problem, "Give an id that the preview lists so")
        self._shares = [one for one in shares if one.changes or one.documents or one.details or one.pruned]
        holders = [each.saved.name for each in shares if any(whose == user for whose, _ in each.staying)]
        stores = [share.touched() for share in self._shares]
        self.effects = Effects(
            user,
            None if id is None else shown,
            content=wordings_of(own[-1].record)[-1] if own and id else "",
            memories=len(self._memories),
            copies=sum(len(each.erased) for each in stores) - len(self._memories),
            derived=[] if id is None else home.derived_from(memory),
            similar=[] if id is None else home.similar_to(user, wordings),
            quoting=sum(len(each.quoting) for each in stores),
            questions=sorted({name for each in stores for name in each.questions}),
            wordings=wordings,
            stores=stores,
            elsewhere=holders if id is None else [],
            head=ledger.last(saved.connection)[1],
        )

    def carry_out(self) -> None:
        """Each store that is touched gets an entry for each memory that it loses, or else one for none."""
        connection, reason, stones = self._saved.connection, self._saved.reason, list(self._tombstones)
        with seals.renewing(connection):
            for share in self._shares:
                share.carry_out()
        words, first = {"reason": Erased(stones).without(reason)}, ledger.last(connection)[0] + 1
        for share in self._shares:
            is_home, lost = share is self._shares[0], share.wholly_gone()
            lost.sort(key=lambda each: each not in self._memories)
            named: Sequence[Identity | None] = lost or [None]
            rest = {"details": [], "part_of": first}
            facts = (_storage(connection) if is_home else rest) | {"details": share.details}
            facts |= {"whole_user": True} if share.whole_user else {}
            entries = [Entry("erase", memory, rest if n else facts, words) for n, memory in enumerate(named)]
            ledger.append(share.saved, entries)
            # A copy's id that does not last is reserved too, or it would pass to an earlier memory.
            copies = [each for each in lost if not (is_home and each in self._memories)]
            passing = [each for each in copies if not share.eraser.lasts(each[1])]
            stones += tombstones_for(share.saved.key, {each: [] for each in passing})
        connection.execute(TOMBSTONES.insert(), [stone.model_dump() for stone in stones])


def _storage(connection: Connection) -> Facts:
    """What tells later whether PostgreSQL has rewritten the records since."""
    is_file = connection.dialect.name == "sqlite"
    return {} if is_file else {"file": database.file_of(connection, VERSIONS.name)}


def _not_held(home: _Share, id: str | None, scope: str | None) -> InputError:
    saved, erasures = home.saved, home.eraser.erasures
    if erased := [row for row in erasures if id in (None, row.id) and scope in (None, "", row.scope)]:
        problem = f"{scope if id is None else id!r} was already erased"
        error = AlreadyErasedError(saved.name, problem, "See `log` for when, and by whom")
        now = _storage(saved.connection).get("file")
        error.purge_was_due = any(now and json.loads(row.facts).get("file") == now for row in erased)
        return error
    if id is None:
        mend = choose_from(scope or "", sorted(snapshots.users(saved)))
        return InputError(saved.name, f"there is no user {scope!r}", mend)
    return no_memory(saved.name, id, scope)
