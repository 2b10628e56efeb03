"""Recognising erased wordings from salted digests, in stored rows and in whatever is imported later."""

import hashlib
import json
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from whyforget.audit.tables import TombstoneRow
from whyforget.formats.rows import dump_json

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


class Eraser:
    """A tombstone acts in its scope and on records with none: another user's identical text is theirs."""

    def __init__(self, tombstones: Sequence[TombstoneRow]) -> None:
        self.tombstones = tombstones
        self._by_scope: dict[str, list[TombstoneRow]] = defaultdict(list)
        self._unscoped_by_id: dict[str, list[TombstoneRow]] = defaultdict(list)
        for stone in tombstones:
            self._by_scope[stone.scope].append(stone)
            if not stone.scope:
                self._unscoped_by_id[stone.memory_id].append(stone)

    def acting_on(self, scope: str, memory_id: str) -> Sequence[TombstoneRow]:
        return (
            [*self._by_scope.get(scope, []), *self._unscoped_by_id.get(memory_id, [])]
            if scope
            else self.tombstones
        )

    def clean(self, store_key: str, scope: str, memory_id: str, line: str) -> str | None:
        """A native record without what was erased; None if it is an erased memory or a copy of one."""
        if not (tombstones := self.acting_on(scope, memory_id)):
            return line
        record = json.loads(line)
        same = any(
            (stone.store_key, stone.scope, stone.memory_id) == (store_key, scope, memory_id)
            for stone in tombstones
        )
        if same or is_erased(record["content"], tombstones):
            return None
        texts = {
            name: record[name] for name in ("content", "topic", "rewordings", "metadata") if name in record
        }
        cleaned = scrub(texts, tombstones)
        return line if cleaned == texts else dump_json(record | cleaned)
