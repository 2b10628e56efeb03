"""How an erasure acts on a store: on its stored rows, and on whatever is imported later."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa

from whyforget.model.record import Identity
from whyforget.read.identity import UUID, renumbering
from whyforget.read.registry import traits_in
from whyforget.read.rows import dump_json
from whyforget.workspace.open_store import OpenStore
from whyforget.workspace.quotations import Erased, each_text
from whyforget.workspace.tables import LEDGER, SNAPSHOTS, TOMBSTONES, VERSIONS, TombstoneRow

_TEXTS = ("content", "topic", "rewordings", "metadata")
_STORED = ("scope", "memory_id", "record")


def wordings_of(line: str) -> list[str]:
    """A native record's, oldest first."""
    record = json.loads(line)
    return [each["content"] for each in (*(record.get("rewordings") or []), record)]


class Eraser:
    """How tombstones act in one store: on their own user's text. Another user's identical text is theirs.

    A name is the same user in every store. An unnamed scope is not, so nothing reaches it from outside.
    """

    def __init__(
        self,
        saved: OpenStore,
        tombstones: Sequence[TombstoneRow] | None = None,
        incoming: Iterable[Identity] = (),
    ) -> None:
        """With no `tombstones`, the workspace's. `incoming` is the memories being imported."""
        self._saved, self._incoming, self._is_previewed = saved, incoming, tombstones is not None
        if tombstones is None:
            tombstones = [TombstoneRow(**row._asdict()) for row in saved.rows(sa.select(TOMBSTONES))]
        self.tombstones = [stone for stone in tombstones if stone.scope or stone.store_key == saved.key]
        self._own = [stone for stone in self.tombstones if stone.store_key == saved.key]
        formats = set(saved.values(saved.select(SNAPSHOTS, "format")))
        self._ids_span_scopes = any(each.ids_span_scopes for format in formats for each in traits_in(format))
        self._renumbered = any(map(renumbering, formats))
        self._by_id = {(stone.scope, stone.memory_id) for stone in self._own}
        self._has_no_users = any(not stone.scope for stone in self._own)
        self._all = Erased(self.tombstones)
        self._of_user = cache(
            lambda user: Erased([s for s in self.tombstones if s.scope == user] if user else self._own)
        )
        self._held = cache(self._texts_held)
        self._others = cache(self._wordings_of_others)
        self.without = cache(self._without)

    @cached_property
    def erasures(self) -> Sequence[sa.Row[Any]]:
        """The ledger's entries for the memories that were erased in this store, oldest first."""
        query = self._saved.entries(LEDGER.c.at, LEDGER.c.facts).where(LEDGER.c.kind == "erase")
        return self._saved.rows(query.order_by(LEDGER.c.seq))

    @cached_property
    def _erased_at(self) -> dict[Identity, datetime]:
        return {(row.scope, row.id): datetime.fromisoformat(row.at) for row in self.erasures}

    @cached_property
    def erased_users(self) -> dict[str, datetime]:
        """Those who were erased whole, and when."""
        whole = (row for row in self.erasures if json.loads(row.facts).get("whole_user"))
        return {row.scope: datetime.fromisoformat(row.at) for row in whole}

    @cached_property
    def _owners(self) -> dict[str, str]:
        stored = self._saved.rows(self._saved.select(VERSIONS, "scope", "memory_id").distinct())
        return {id: user for user, id in (*self._by_id, *self._erased_at, *stored, *self._incoming) if user}

    def user(self, scope: str, id: str) -> str:
        """A source's history names no user, but the store's exports say whose each id is."""
        return scope or (self._owners.get(id, "") if self._ids_span_scopes else "")

    def lasts(self, id: str) -> bool:
        return not self._renumbered or bool(UUID.search(id))

    def _acting_on(self, scope: str, id: str) -> Erased:
        theirs: Erased = self._of_user(self.user(scope, id))
        if self._ids_span_scopes and ("", id) in self._by_id:
            return Erased([*theirs.stones, *(s for s in self._own if (s.scope, s.memory_id) == ("", id))])
        return theirs

    def _is_that_memory(self, scope: str, id: str, created_at: str | None) -> bool:
        """An id that is used again after the erasure, as a key such as "profile" is, names a new memory."""
        named = {(scope, id), *([(self.user(scope, id), id), ("", id)] if self._ids_span_scopes else [])}
        if not (named := named & self._by_id) or not self.lasts(id):
            return False
        at = max((self._erased_at[each] for each in named if each in self._erased_at), default=None)
        is_new = at and created_at and at < datetime.fromisoformat(created_at) <= datetime.now(UTC)
        return self._is_previewed or not is_new

    def clean(self, scope: str, id: str, line: str) -> str | None:
        """A native record without what was erased; None if it is an erased memory or a copy of one."""
        if not (erased := self._acting_on(scope, id)).stones:
            return line
        record, user = json.loads(line), self.user(scope, id)
        if self._is_that_memory(scope, id, record.get("created_at")) or erased.whole(record["content"]):
            return None
        texts = {name: record[name] for name in _TEXTS if name in record}
        cleaned = each_text(texts, lambda text: self._unquoted(text, erased, user))
        return line if cleaned == texts else dump_json(record | cleaned)

    def _unquoted(self, text: str, erased: Erased, user: str) -> str:
        """With no preview, follow what one showed. In a new text, only a clause of its own is sure."""
        if (without := erased.without(text)) == text or self._is_previewed:
            return without
        seen = next((each for each in (without, text) if each in self._held(user)), None)
        return seen or erased.without(text, lambda found: found.stands_alone)

    def _texts_held(self, user: str) -> set[str]:
        here = (VERSIONS.c.store_key == self._saved.key) & (VERSIONS.c.scope == "")
        query = sa.select(*VERSIONS.c[*_STORED]).where(here | (VERSIONS.c.scope == user) if user else here)
        texts: set[str] = set()
        for scope, id, line in self._saved.rows(query):
            if self.user(scope, id) == user:
                each_text(json.loads(line), texts.add)
        return texts

    def quotes(self, user: str, text: str) -> bool:
        return bool(self._of_user(user).quotations(text))

    def recognises(self, id: str, text: str) -> bool:
        """Whether a text that is known only by its memory's id holds something erased."""
        line = dump_json({"content": text})
        return self.clean(self._owners.get(id, ""), id, line) != line

    def _without(self, scope: str | None, text: str) -> str:
        """Words about a user, or the whole store, without quotations that are not of another's memory."""
        return self._all.without(text, lambda found: not self._held_by_another(found.stone, scope))

    def in_log(self, scope: str | None, text: str) -> str:
        """A user's question is their own, even in the words of another's erased memory."""
        if scope is None or self._has_no_users:
            return str(self.without(scope, text))
        return self._of_user(scope).without(text)

    def clean_words(self, value: Any, scope: str | None) -> Any:
        return each_text(value, lambda text: self.without(scope, text))

    def _held_by_another(self, stone: TombstoneRow, scope: str | None) -> bool:
        is_ours = scope is None and stone.store_key == self._saved.key
        return not is_ours and stone.digest in self._others(scope)

    def _wordings_of_others(self, scope: str | None) -> set[str]:
        """The digests of the erased wordings that this user, or anyone, has by a right of their own."""
        query = self._saved.select(VERSIONS, *_STORED)
        return {
            stone.digest
            for user, id, line in self._saved.rows(query if scope is None else query.filter_by(scope=scope))
            for wording in wordings_of(line)
            for stone in self._all.whole(wording)
            if stone not in self._acting_on(user, id).stones
        }

    def clean_document(self, document: dict[str, Any], lost: Sequence[Any] = ()) -> dict[str, Any]:
        """A policy or exam without erased wordings, and without the `lost` questions."""
        kept = dict(document)
        if "protect" in kept:
            kept["protect"] = self.clean_words(kept["protect"], None)
        for name in {"question", "must_keep"} & set(kept):
            kept[name] = [
                self.clean_words(each, each.get("scope")) for each in kept[name] if each not in lost
            ]
        return {name: part for name, part in kept.items() if part or part == document[name]}
