"""Finding erased wordings in a text, from their salted digests alone."""

import hashlib
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from unicodedata import category

from whyforget.model.record import Identity
from whyforget.workspace.tables import TombstoneRow

ERASED = "[erased]"
SHORTEST_QUOTE, SHORTEST_UNSPACED = 8, 3
"""A shorter wording, such as "yes", is erased where it is the whole text and not inside other text."""

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
_JOINED = re.compile(r"\w[-'’_@/]\w|\d[.,:]\d|\w\.[a-z]")
_LINK = r"(?:and|but|or|that|because|since|so|while|which|said|says)"
_OPENS_A_CLAUSE = re.compile(rf"(?i)(?:^|[^\w ]|\b{_LINK}) *$")
_ENDS_A_CLAUSE = re.compile(rf"(?i) *(?:$|[^\w ]|{_LINK}\b)")


class Quotation(NamedTuple):
    start: int
    end: int
    stone: TombstoneRow
    stands_alone: bool
    """It is a clause of its own, as "likes tea" is not in "likes tea parties"."""


def _digest(salt: str, text: str) -> str:
    data = text.lower().encode(errors="replace")
    return hashlib.blake2b(data, key=salt.encode(), digest_size=16).hexdigest()


def core(wording: str, stops: str = ".!。！") -> str:
    """A quotation often drops the full stop."""
    return wording.strip().rstrip(stops) or wording.strip()


def tombstones_for(store_key: str, memories: dict[Identity, list[str]]) -> list[TombstoneRow]:
    """One for each distinct wording. A memory with none of its own gets one that matches only its id."""
    salt, stones = secrets.token_hex(16), dict[str, TombstoneRow]()
    for (scope, id), wordings in memories.items():
        new = {_digest(salt, text): len(text) for text in map(core, wordings)}
        new = {digest: length for digest, length in new.items() if digest not in stones}
        for digest, length in (new or {secrets.token_hex(16): 0}).items():
            stones[digest] = TombstoneRow(
                digest=digest, salt=salt, length=length, store_key=store_key, scope=scope, memory_id=id
            )
    return list(stones.values())


def _is_inside_a_word(text: str, at: int) -> bool:
    """Where a script has no spaces, any two letters may be one word."""
    if at in (0, len(text)) or text[max(0, at - 2) : at] in (r"\n", r"\t"):
        return False
    before, after = text[at - 1], text[at]
    if category(before)[0] in "LMN" and category(after)[0] in "LMN":
        return category(after)[0] == "M" or bool(_UNSPACED.match(before)) == bool(_UNSPACED.match(after))
    return bool(_JOINED.match(text, at - 1) or (at > 1 and _JOINED.match(text, at - 2)))


class Erased:
    """Some erased wordings."""

    def __init__(self, stones: Iterable[TombstoneRow]) -> None:
        self.stones = list(stones)
        self._by_digest = {stone.digest: stone for stone in self.stones}
        self._salts: dict[int, set[str]] = defaultdict(set)
        for stone in sorted(self.stones, key=lambda stone: -stone.length):
            self._salts[stone.length].add(stone.salt)

    def _stones_of(self, text: str) -> list[TombstoneRow]:
        digests = (_digest(salt, text) for salt in self._salts.get(len(text), ()))
        return [self._by_digest[digest] for digest in digests if digest in self._by_digest]

    def whole(self, text: str) -> list[TombstoneRow]:
        """The tombstones of which this is the very wording. Older ones kept an ideographic full stop."""
        return [stone for each in {core(text), core(text, ".!")} for stone in self._stones_of(each)]

    def quotations(self, text: str) -> list[Quotation]:
        """Each begins and ends where a word does. They may overlap."""
        if not self.stones:
            return []
        if stones := self.whole(text):
            return [Quotation(0, len(text), stone, True) for stone in stones]
        edges = {at for at in range(len(text) + 1) if not _is_inside_a_word(text, at)}
        return [
            Quotation(start, end, stone, _stands_alone(text, start, end))
            for start in sorted(edges)
            for length in self._salts
            if (end := start + length) in edges and is_quotable(text[start:end])
            for stone in self._stones_of(text[start:end])
        ]

    def without(self, text: str, goes: Callable[[Quotation], bool] = lambda _: True) -> str:
        kept, done = [], 0
        for found in filter(goes, self.quotations(text)):
            if found.start >= done:
                kept += [text[done : found.start], ERASED]
            done = max(done, found.end)
        return "".join(kept) + text[done:]


def is_quotable(wording: str) -> bool:
    return len(wording) >= (SHORTEST_UNSPACED if _UNSPACED.search(wording) else SHORTEST_QUOTE)


def _stands_alone(text: str, start: int, end: int) -> bool:
    return bool(_OPENS_A_CLAUSE.search(text, max(0, start - 40), start) and _ENDS_A_CLAUSE.match(text, end))


def each_text(value: Any, change: Callable[[str], object]) -> Any:
    """A JSON value with every text in it changed."""
    if isinstance(value, dict):
        return {key: each_text(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [each_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
