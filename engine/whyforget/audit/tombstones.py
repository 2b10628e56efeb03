"""Recognising erased wordings from salted digests, in stored rows and in whatever is imported later."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit.tables import SNAPSHOTS, TOMBSTONES, VERSIONS, TombstoneRow
from whyforget.formats.identity import UUID, renumbering
from whyforget.formats.registry import traits_in
from whyforget.formats.rows import dump_json
from whyforget.model.record import Identity

ERASED = "[erased]"
SHORTEST_QUOTE = 8
"""A shorter wording, such as "yes", is erased where it is the whole text and not inside other text."""
_WORD_START = re.compile(r"(?<![A-Za-z0-9])\S|[^\sA-Za-z0-9]")


def _digest(salt: str, text: str) -> str:
    return hashlib.blake2b(
        text.lower().encode(errors="replace"), key=salt.encode(), digest_size=16
    ).hexdigest()


def _core(wording: str) -> str:
    """A quotation often drops the full stop."""
    return wording.strip().rstrip(".!") or wording.strip()


def tombstone(wording: str, store_key: str, scope: str, memory_id: str) -> TombstoneRow:
    salt, core = secrets.token_hex(16), _core(wording)
    return TombstoneRow(
        digest=_digest(salt, core),
        salt=salt,
        length=len(core),
        store_key=store_key,
        scope=scope,
        memory_id=memory_id,
    )


def wordless_tombstone(store_key: str, scope: str, memory_id: str) -> TombstoneRow:
    """For a memory whose text is no longer held. It matches the id, and no wording."""
    stone = tombstone("", store_key, scope, memory_id)
    stone.digest = secrets.token_hex(16)
    return stone


def is_erased(text: str, tombstones: Iterable[TombstoneRow]) -> bool:
    core = _core(text)
    return any(
        stone.length == len(core) and _digest(stone.salt, core) == stone.digest for stone in tombstones
    )


def scrub(value: Any, tombstones: Sequence[TombstoneRow]) -> Any:
    """A JSON value with every erased wording in it replaced."""
    if isinstance(value, dict):
        return {key: scrub(inner, tombstones) for key, inner in value.items()}
    if isinstance(value, list):
        return [scrub(inner, tombstones) for inner in value]
    if not isinstance(value, str):
        return value
    if is_erased(value, tombstones):
        return ERASED
    for stone in sorted(tombstones, key=lambda stone: -stone.length):
        if stone.length >= SHORTEST_QUOTE:
            starts = [
                found.start()
                for found in _WORD_START.finditer(value, 0, max(0, len(value) - stone.length + 1))
            ]
            for start in reversed(starts):
                if _digest(stone.salt, value[start : start + stone.length]) == stone.digest:
                    value = value[:start] + ERASED + value[start + stone.length :]
    return value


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
        connection: Connection,
        store_key: str,
        tombstones: Sequence[TombstoneRow] | None = None,
        incoming: Iterable[Identity] = (),
    ) -> None:
        """With no `tombstones`, the workspace's. `incoming` is the memories being imported."""
        self._connection, self._key, self._incoming = connection, store_key, incoming
        if tombstones is None:
            tombstones = [TombstoneRow(**row) for row in connection.execute(sa.select(TOMBSTONES)).mappings()]
        self.tombstones = [stone for stone in tombstones if stone.scope or stone.store_key == store_key]
        self._own = [stone for stone in self.tombstones if stone.store_key == store_key]
        formats = set(connection.scalars(sa.select(SNAPSHOTS.c.format).filter_by(store_key=store_key)))
        self._ids_span_scopes = any(each.ids_span_scopes for format in formats for each in traits_in(format))
        self._renumbered = any(map(renumbering, formats))
        self._of_user = cache(
            lambda user: [s for s in self.tombstones if s.scope == user] if user else self._own
        )
        self._is_anothers: dict[tuple[str, str | None], bool] = {}

    def _records(self, *columns: sa.Column[Any]) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(*columns).where(VERSIONS.c.store_key == self._key)

    @cached_property
    def _owners(self) -> dict[str, str]:
        stored = self._connection.execute(self._records(VERSIONS.c.scope, VERSIONS.c.memory_id).distinct())
        erased = ((stone.scope, stone.memory_id) for stone in self.tombstones if stone in self._own)
        return {id: scope for scope, id in (*erased, *stored, *self._incoming) if scope}

    def user(self, scope: str, id: str) -> str:
        """A source's history names no user, but the store's exports say whose each id is."""
        return scope or (self._owners.get(id, "") if self._ids_span_scopes else "")

    def lasts(self, id: str) -> bool:
        return not self._renumbered or bool(UUID.search(id))

    def _acting_on(self, scope: str, id: str) -> list[TombstoneRow]:
        by_id = (stone for stone in self._own if not stone.scope and stone.memory_id == id)
        return [*self._of_user(self.user(scope, id)), *(by_id if self._ids_span_scopes else ())]

    def clean(self, scope: str, id: str, line: str) -> str | None:
        """A native record without what was erased; None if it is an erased memory or a copy of one."""
        if not (tombstones := self._acting_on(scope, id)):
            return line
        record = json.loads(line)
        same = any(
            (stone.store_key, stone.memory_id) == (self._key, id)
            and (self._ids_span_scopes or stone.scope == scope)
            for stone in tombstones
        )
        if (same and self.lasts(id)) or is_erased(record["content"], tombstones):
            return None
        texts = {
            name: record[name] for name in ("content", "topic", "rewordings", "metadata") if name in record
        }
        cleaned = scrub(texts, tombstones)
        return line if cleaned == texts else dump_json(record | cleaned)

    def clean_words(self, value: Any, scope: str | None) -> Any:
        """Words about a scope, or the whole store, without quotations that are not of another's memory."""
        quoted = (stone for stone in self.tombstones if scrub(value, [stone]) != value)
        return scrub(value, [stone for stone in quoted if not self._held_by_another(stone, scope)])

    def _held_by_another(self, stone: TombstoneRow, scope: str | None) -> bool:
        if scope is None and stone.store_key == self._key:
            return False
        if (key := (stone.digest, scope)) not in self._is_anothers:
            rows = self._connection.execute(
                self._records(VERSIONS.c.scope, VERSIONS.c.memory_id, VERSIONS.c.record)
            )
            self._is_anothers[key] = any(
                scope in (None, theirs)
                and any(is_erased(wording, [stone]) for wording in wordings_of(line))
                and stone not in self._acting_on(theirs, id)
                for theirs, id, line in rows.all()
            )
        return self._is_anothers[key]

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
