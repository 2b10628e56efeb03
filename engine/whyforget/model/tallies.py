"""Notices with counts in them, which add up when a store is read in several parts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from whyforget.model.errors import Notice
from whyforget.model.text import count, first_few, quote

_MOST_NAMED = 5


@dataclass(frozen=True)
class Counted:
    number: int
    noun: str = ""

    def __add__(self, other: Self) -> Self:
        return replace(self, number=self.number + other.number)

    def __str__(self) -> str:
        return count(self.number, self.noun) if self.noun else f"{self.number:,}"


@dataclass(frozen=True)
class Named:
    names: frozenset[str]

    def __add__(self, other: Self) -> Self:
        return replace(self, names=self.names | other.names)

    def __str__(self) -> str:
        return first_few(sorted(self.names), _MOST_NAMED, quote)


@dataclass(frozen=True)
class Example:
    text: str

    def __add__(self, other: Self) -> Self:
        return self

    def __str__(self) -> str:
        return quote(self.text, 40)


class _Tally(str):
    """A message that remembers what it was made of."""

    parts: tuple[Any, ...]


def tallied(kind: str, *parts: str | Counted | Named | Example) -> Notice:
    message = _Tally("".join(map(str, parts)))
    message.parts = parts
    return Notice(kind, message)


def added_up(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """Each notice once, where it first stood. Tallies in the same words become one."""
    found: dict[object, Notice] = {}
    for notice in notices:
        if not isinstance(message := notice.message, _Tally):
            found[notice] = notice
            continue
        key = notice.kind, *(part for part in message.parts if isinstance(part, str))
        if key in found and isinstance(earlier := found[key].message, _Tally):
            pairs = zip(earlier.parts, message.parts, strict=True)
            notice = tallied(notice.kind, *(a if isinstance(a, str) else a + b for a, b in pairs))
        found[key] = notice
    return tuple(found.values())


def tallies_last(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """Tallies last and by kind, so that the order does not tell which part gave which."""
    return tuple(sorted(notices, key=lambda each: each.kind if isinstance(each.message, _Tally) else ""))
