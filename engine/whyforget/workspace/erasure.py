"""Erasure and pruning, the only destructive acts. The chain keeps that they happened, and no words."""

import json
import tomllib
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import sqlalchemy as sa
import tomli_w
from sqlalchemy.engine import Connection

from whyforget.model.errors import AlreadyErasedError, InputError, choose_from
from whyforget.model.exam import Question
from whyforget.model.previews import Effects, Held, Pruning, Touched
from whyforget.model.record import Identity
from whyforget.model.text import mentions
from whyforget.model.times import to_utc
from whyforget.read.exams import read_exam
from whyforget.read.files import File
from whyforget.read.rows import dump_json
from whyforget.workspace import contents, database, ledger, listings, seals, snapshots, versions, withdrawals
from whyforget.workspace.following import Following
from whyforget.workspace.ledger import Entry
from whyforget.workspace.quotations import Erased, core, is_quotable, tombstones_for
from whyforget.workspace.seals import Sealed
from whyforget.workspace.tables import (
    DETAILS,
    DOCUMENTS,
    LEDGER,
    LISTINGS,
    MEMORY_KEYS,
    STORES,
    TOMBSTONES,
    VERSIONS,
    StoreRow,
    TombstoneRow,
    read_frame,
    stamp,
)
from whyforget.workspace.tombstones import Eraser, wordings_of


class Version(NamedTuple):
    """A version of a memory. Where ids do not last it has a row for each snapshot, to be followed from."""

    version: int
    scope: str
    memory_id: str
    record: str
    snapshots: tuple[int, ...]


class _Share:
    """One store's share of an erasure. A memory is named by its user and the id that it is shown by."""

    def __init__(self, connection: Connection, store: StoreRow) -> None:
        self.connection, self.store = connection, store
        self.eraser = Eraser(connection, store.key, [])
        self._following = Following(connection, store, snapshots.snapshot_rows(connection, store))
        self.pruned: list[Identity] = []
        """The memory meant, if only pruned snapshots held it. The ledger may still have words about it."""
        self.whole_user: str | None = None
        self._snapshots = snapshots.snapshot_rows(connection, store, withdrawn=True)
        numbers = {each.id: each.number for each in self._snapshots}
        self._aligned = {(numbers[key[0]], *key[1:]): id for key, id in self._following.ids.items()}

    def memory(self, row: Version) -> Identity:
        id = self._aligned.get((row.snapshots[-1], row.scope, row.memory_id), row.memory_id)
        return self.eraser.user(row.scope, row.memory_id), id

    def _rows(self, *wanted: dict[str, str]) -> list[Version]:
        """Oldest first."""
        found = pl.concat(
            versions.of(self.connection, self.store, self._snapshots, **each) for each in wanted
        )
        if self._aligned:
            found = found.explode("snapshots").with_columns(pl.concat_list("snapshots"))
        places = {each.number: place for place, each in enumerate(self._snapshots)}
        rows = (Version._make((*row[:-1], tuple(row[-1]))) for row in found.iter_rows())
        return sorted(rows, key=lambda row: places[row.snapshots[-1]])

    def records_of(self, id: str, scope: str | None) -> list[Version]:
        """Those of the one memory meant, in every snapshot."""
        stored = {id, *(key[2] for key, shown in self._aligned.items() if shown == id)}
        rows = [
            row for row in self._rows(*({"id": each} for each in sorted(stored))) if self.memory(row)[1] == id
        ]
        users = {self.memory(row)[0] for row in rows if scope in (None, row.scope, self.memory(row)[0])}
        pruned = {user for user, _ in self._once_held(memory_id=id) if scope in (None, user)} - users
        if len(users | pruned) > 1:
            problem = f"{len(users | pruned):,} users have a memory {id!r}"
            raise InputError(
                self.store.name, problem, f"Add `scope`. {choose_from('', sorted(users | pruned))}"
            )
        self.pruned = [(user, id) for user in pruned]
        return [row for row in rows if self.memory(row)[0] in users]

    def records_of_user(self, user: str) -> list[Version]:
        self.whole_user = user
        rows = self._rows(*({"scope": each} for each in sorted({user, ""})))
        rows = [row for row in rows if self.memory(row)[0] == user]
        self.pruned = sorted(self._once_held(scope=user) - set(map(self.memory, rows)))
        return rows

    def _once_held(self, **which: str) -> set[Identity]:
        """After a pruning, the memories of which the ledger speaks, unless they were erased."""
        if self._aligned or not withdrawals.pruned(self.connection, self.store.key):
            return set()
        query = sa.select(*MEMORY_KEYS.c["scope", "memory_id"]).filter_by(store_key=self.store.key, **which)
        query = query.join(LEDGER, LEDGER.c.memory_key == MEMORY_KEYS.c.key)
        entries = self.connection.execute(query.add_columns(LEDGER.c.kind).distinct()).all()
        said = {((self.eraser.user(scope, id), id), kind) for scope, id, kind in entries}
        return {memory for memory, _ in said if (memory, "erase") not in said}

    def find(
        self,
        tombstones: Sequence[TombstoneRow],
        wordings: list[str],
        own: set[Version],
        leave: Collection[str],
    ) -> None:
        """Work out the changes. `own` is the memory's own records, in whichever store."""
        eraser = self.eraser = Eraser(self.connection, self.store.key, tombstones)
        self.rows = self._rows(*({"scope": each} for each in sorted({tombstones[0].scope, ""})))
        cleaned = (
            (row, None if row in own else eraser.clean(row.scope, row.memory_id, row.record))
            for row in self.rows
        )
        changes = [(row, line) for row, line in cleaned if line != row.record]
        self.left = {self.memory(row)[1] for row, line in changes if line is not None} & set(leave)
        self.changes = [(row, line) for row, line in changes if not line or self.memory(row)[1] not in leave]
        self.gone = [row for row, line in self.changes if line is None]
        self._newest = {self.memory(row): row for row in self.rows}
        self.documents = list(self._changed_documents(wordings))
        self.details = self._details_to_erase()

    def _changed_documents(self, wordings: list[str]) -> Iterator[tuple[sa.Row[Any], str, list[str]]]:
        """Each policy or exam that changes, its new text, and the questions that it loses."""
        query = sa.select(DOCUMENTS).filter_by(store_key=self.store.key).order_by(*DOCUMENTS.primary_key)
        for row in self.connection.execute(query).all():
            saved, lost = tomllib.loads(row.body), []
            if (self.gone or self.pruned) and "question" in saved:
                exam, _ = self._following.exam(read_exam(File("exam", row.body.encode())), row.version)
                read = zip(saved["question"], exam.questions, strict=True)
                lost = [written for written, question in read if self._is_about(question, wordings)]
            if self.whole_user:
                parts = [*saved.get("question", ()), *saved.get("must_keep", ())]
                lost += [each for each in parts if each.get("scope") == self.whole_user and each not in lost]
            if (cleaned := self.eraser.clean_document(saved, lost)) != saved:
                yield (
                    row,
                    tomli_w.dumps(cleaned),
                    [self.eraser.without(None, each.get("id", "")) for each in lost],
                )

    def _is_about(self, question: Question, wordings: list[str]) -> bool:
        if any(id in question.ids and question.scope in (None, user) for user, id in self.pruned):
            return True
        gone = [self.memory(row) for row in self.gone if question.scope in (None, row.scope)]
        if any(id in question.ids and self._newest[user, id] in self.gone for user, id in gone):
            return True
        wanted = (*(each for group in question.needs for each in group), *question.forbids)
        phrases = [each.contains for each in wanted if not isinstance(each, str)]
        return bool(
            gone and phrases and pl.select(mentions(pl.lit(pl.Series(wordings)), phrases).any()).item()
        )

    def _details_to_erase(self) -> list[int]:
        """Entries whose words go: those about an erased or quoting memory, and any that quotes it."""
        rows = self.connection.execute(
            sa.select(
                DETAILS.c.seq, LEDGER.c.kind, MEMORY_KEYS.c.scope, MEMORY_KEYS.c.memory_id, DETAILS.c.words
            )
            .join(LEDGER, LEDGER.c.seq == DETAILS.c.seq)
            .outerjoin(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key)
            .where(LEDGER.c.store_key == self.store.key)
        )
        columns = {"seq": pl.Int64, **dict.fromkeys(("kind", "scope", "id", "words"), pl.String)}
        entries = pl.DataFrame(list(map(tuple, rows)), columns, orient="row")
        entries = self._following.entries(entries.with_columns(value=pl.lit("")))
        quoting = {
            (scope, words)
            for scope, words in entries.select("scope", "words").unique().iter_rows()
            if self.eraser.clean_words(said := json.loads(words), scope) != said
        }
        touched = {*self.pruned, *(self.memory(row) for row, _ in self.changes)}
        return sorted(
            seq
            for seq, kind, scope, id, words in entries.select(*columns).iter_rows()
            if (scope, words) in quoting
            or (id is not None and kind != "erase" and (self.eraser.user(scope, id), id) in touched)
        )

    def _held(self, changes: Sequence[tuple[Version, str | None]]) -> list[Held]:
        texts: dict[Identity, dict[str, str]] = {}
        for row, line in changes:
            said = zip(wordings_of(row.record), wordings_of(line or row.record), strict=True)
            texts.setdefault(self.memory(row), {}).update(said)
        quoting = {self.memory(row) for row, line in changes if line}
        return [
            Held(*memory, list(said), list(said.values()) if memory in quoting else [])
            for memory, said in texts.items()
        ]

    def touched(self) -> Touched:
        return Touched(
            self.store.name,
            sorted({number for row, _ in self.changes for number in row.snapshots}),
            [
                *(Held(*memory, [], []) for memory in self.pruned),
                *self._held([(row, None) for row in self.gone]),
            ],
            self._held([(row, line) for row, line in self.changes if line is not None]),
            sorted({name for _, _, lost in self.documents for name in lost}),
            [f"{row.kind} {row.version}" for row, _, _ in self.documents],
            self.details,
        )

    def similar_to(self, user: str, wordings: list[str]) -> list[tuple[str, str]]:
        """The user's memories that will still have the same characters, inside other words or left out."""
        cores, changed = (
            [each.lower() for each in map(core, wordings) if is_quotable(each)],
            dict(self.changes),
        )
        lines = {
            id: changed.get(row, row.record) for (whose, id), row in self._newest.items() if whose == user
        }
        texts = {id: wordings_of(line)[-1] for id, line in lines.items() if line}
        return [(id, text) for id, text in texts.items() if any(each in text.lower() for each in cores)]

    def derived_from(self, memory: Identity) -> list[tuple[str, str]]:
        mine = {id: row for (user, id), row in self._newest.items() if user == memory[0]}
        records = {id: json.loads(row.record) for id, row in mine.items()}
        sources = {
            id: {
                self._aligned.get((row.snapshots[-1], row.scope, cited), cited)
                for cited in records[id].get("derived_from") or []
            }
            for id, row in mine.items()
        }
        reached = {memory[1]}
        while more := {id for id, cited in sources.items() if cited & reached} - reached:
            reached |= more
        return [(id, records[id]["content"]) for id in mine if id in reached and id != memory[1]]

    def users_left(self) -> set[str]:
        return {self.memory(row)[0] for row in set(self.rows) - set(self.gone)}

    def wholly_gone(self) -> list[Identity]:
        """Not a copy that is worded otherwise in some snapshot, and so lives on."""
        staying = {self.memory(row) for row in set(self.rows) - set(self.gone)}
        gone = dict.fromkeys([*self.pruned, *map(self.memory, self.gone)])
        return [memory for memory in gone if memory not in staying]

    def carry_out(self) -> None:
        execute = self.connection.execute
        for saved, body, _ in self.documents:
            this = {"store_key": saved.store_key, "kind": saved.kind, "version": saved.version}
            execute(DOCUMENTS.update().filter_by(**this).values(body=body))
        for version, line in {row.version: line for row, line in self.changes if line is not None}.items():
            stored = self.connection.scalar(sa.select(VERSIONS.c.memory_id).filter_by(id=version))
            shared = line if stored else dump_json(json.loads(line) | {"id": ""})
            execute(VERSIONS.update().filter_by(id=version).values(record=shared))
        if self.changes:
            contents.remove(self.connection, self.store.key, {row.version for row in self.gone})
        if self.details:
            seqs = [{"gone": seq} for seq in self.details]
            execute(DETAILS.delete().where(DETAILS.c.seq == sa.bindparam("gone")), seqs)


class Erasure:
    """All that erasing a memory, or with no `id` a user, would change. Finding it changes nothing."""

    def __init__(
        self,
        connection: Connection,
        store: StoreRow,
        id: str | None,
        scope: str | None,
        leave: Collection[str],
    ) -> None:
        self._connection = connection
        home = _Share(connection, store)
        if id is None and not scope:
            raise InputError(store.name, "no user was named", "Give their `scope`")
        own = home.records_of_user(scope or "") if id is None else home.records_of(id, scope)
        if not own and not home.pruned:
            raise _not_held(connection, store, id, scope)
        self._memories: dict[Identity, list[str]] = {memory: [] for memory in home.pruned}
        for row in own:
            self._memories.setdefault(home.memory(row), []).extend(wordings_of(row.record))
        user, shown = memory = home.memory(own[-1]) if own else home.pruned[0]
        wordings = list(dict.fromkeys(wording for each in self._memories.values() for wording in each))
        self._tombstones = tombstones_for(store.key, self._memories)
        others = connection.execute(sa.select(STORES).where(STORES.c.key != store.key).order_by("name"))
        shares = [home, *(_Share(connection, StoreRow(**row)) for row in others.mappings().all())]
        for share in shares:
            share.find(self._tombstones, wordings, set(own), leave)
        if unknown := set(leave).difference(*(share.left for share in shares)):
            problem = f"{min(unknown)!r} is not a memory that would lose a quotation"
            raise InputError("`leave`", problem, "Give an id that the preview lists so")
        self._shares = [
            share for share in shares if share.changes or share.documents or share.details or share.pruned
        ]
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
            elsewhere=[share.store.name for share in shares if id is None and user in share.users_left()],
            head=ledger.last(connection)[1],
        )

    def carry_out(self, actor: str, reason: str) -> None:
        """Each store that is touched gets an entry for each memory that it loses, or else one for none."""
        connection, stones = self._connection, list(self._tombstones)
        with seals.renewing(connection):
            for share in self._shares:
                share.carry_out()
        words, first = {"reason": Erased(stones).without(reason)}, ledger.last(connection)[0] + 1
        for share in self._shares:
            is_home, lost = share is self._shares[0], share.wholly_gone()
            named: list[Identity | None] = [*sorted(lost, key=lambda each: each not in self._memories)] or [
                None
            ]
            rest = {"details": [], "part_of": first}
            facts = (_storage(connection) if is_home else rest) | {"details": share.details}
            facts |= {"whole_user": True} if share.whole_user else {}
            entries = [Entry("erase", memory, rest if n else facts, words) for n, memory in enumerate(named)]
            ledger.append(connection, share.store, actor, entries)
            # A copy's id that does not last is reserved too, or it would pass to an earlier memory.
            copies = [each for each in lost if not (is_home and each in self._memories)]
            stones += tombstones_for(
                share.store.key, {each: [] for each in copies if not share.eraser.lasts(each[1])}
            )
        connection.execute(TOMBSTONES.insert(), [stone.model_dump() for stone in stones])


def _storage(connection: Connection) -> dict[str, Any]:
    """What tells later whether PostgreSQL has rewritten the records since."""
    return (
        {"file": database.file_of(connection, VERSIONS.name)} if connection.dialect.name != "sqlite" else {}
    )


def _not_held(connection: Connection, store: StoreRow, id: str | None, scope: str | None) -> InputError:
    query = sa.select(LEDGER.c.facts, *MEMORY_KEYS.c["scope", "memory_id"])
    query = query.join(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key)
    rows = connection.execute(query.where(LEDGER.c.store_key == store.key, LEDGER.c.kind == "erase"))
    if erased := [row for row in rows if id in (None, row.memory_id) and (not scope or scope == row.scope)]:
        problem = f"{scope if id is None else id!r} was already erased"
        error = AlreadyErasedError(store.name, problem, "See `log` for when, and by whom")
        now = _storage(connection).get("file")
        error.purge_was_due = any(now and json.loads(row.facts).get("file") == now for row in erased)
        return error
    if id is None:
        users = sorted(snapshots.users(connection, store))
        return InputError(store.name, f"there is no user {scope!r}", choose_from(scope or "", users))
    where = "" if scope is None else f" for user {scope!r}"
    return InputError(store.name, f"there is no memory {id!r}{where}", "See `plan` for the ids")


_CENTURY = 36_500


def pruning_cutoff(before: date | None, older_than: int | None) -> datetime:
    if before is not None and older_than is None:
        return to_utc(before if isinstance(before, datetime) else datetime.combine(before, time.min))
    if older_than is None or before is not None:
        raise InputError("`before`", "give either this or `older_than`", "Say which snapshots are old")
    if not 0 <= older_than <= _CENTURY:
        raise InputError("`older_than`", f"{older_than} is not an age in days", f"Give 0 to {_CENTURY:,}")
    return datetime.now(UTC) - timedelta(days=older_than)


def pruning_effects(connection: Connection, store: StoreRow, before: datetime) -> Pruning:
    held = [each for each in snapshots.described(connection, store) if not each.pruned]
    newest = next(each.number for each in reversed(held) if not each.withdrawn)
    old = {each.number for each in held if each.taken_at < before} - {newest}
    ids = {row.number: row.id for row in snapshots.snapshot_rows(connection, store, withdrawn=True)}
    # An id that does not last is followed through every snapshot since, so a pin would be lost with any.
    following = snapshots.following_to(connection, store)
    named = following.snapshots_named()
    first = next((place for place, id in enumerate(ids.values()) if id in named), len(ids))
    spared = old.intersection(list(ids)[first:])
    going = old - spared

    query = sa.select(*VERSIONS.c["id", "scope", "memory_id"]).filter_by(store_key=store.key)
    versions = read_frame(connection, query)
    stays = np.zeros(versions.height, bool)
    for number in ids.keys() - going:
        stays |= np.isin(versions["id"].to_numpy(), listings.of(connection, ids[number]).versions)
    memories = versions.with_columns(stays=stays).group_by("scope", "memory_id").agg(pl.col("stays").any())
    passes = withdrawals.facts_of(connection, store, "apply")
    return Pruning(
        before=before,
        snapshots=sorted(going),
        passes=[seq for seq, facts in passes.items() if facts["snapshot"] in going],
        versions=int((~stays).sum()),
        memories=None if following.ids else memories.remove("stays").height,
        spared=sorted(spared),
        newest=newest,
    )


def prune(connection: Connection, store: StoreRow, pruning: Pruning, actor: str, reason: str) -> int:
    """Gives the entry's number."""
    rows = snapshots.snapshot_rows(connection, store, withdrawn=True)
    going = [row for row in rows if row.number in pruning.snapshots]
    with seals.renewing(connection, {Sealed(store.key, "snapshot", row.number) for row in going}):
        connection.execute(LISTINGS.delete().where(LISTINGS.c.snapshot_id.in_([row.id for row in going])))
        contents.tidy(connection, store.key)
    facts = {"before": stamp(pruning.before), "snapshots": pruning.snapshots, "passes": pruning.passes}
    return ledger.append(connection, store, actor, [Entry("prune", None, facts, {"reason": reason})])
