"""The mark, and the one choice of which hits the agent gets."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, NamedTuple

MARK, HIDDEN = "whyforget", "hidden"
WIDENING = 8


class Hit(NamedTuple):
    id: str
    scope: str | None
    hidden: bool
    score: float | None  # the store's own: a distance in Chroma, else a similarity
    item: Any


def is_marked(fields: object) -> bool:
    return isinstance(fields, Mapping) and fields.get(MARK) == HIDDEN


def unmarked(fields: Any) -> Any:
    return {key: value for key, value in fields.items() if key != MARK} if is_marked(fields) else fields


def choose(
    hits: Sequence[Hit],
    limit: int,
    offset: int = 0,
    *,
    fallback: float | None = None,
    distances: bool = False,
) -> list[Hit]:
    """The page that the agent gets, of hits that are best first.

    If no visible hit scores as well as `fallback`, it is the page with nothing hidden.
    """
    reached = [hit for hit in hits if not hit.hidden]
    if fallback is not None and all(hit.score is not None for hit in hits):
        scores = [hit.score for hit in reached if hit.score is not None]
        if all(score > fallback if distances else score < fallback for score in scores):
            reached = list(hits)
    return reached[offset : offset + limit]


def widened(
    fetch: Callable[[int], Any],
    read: Callable[[Any], list[Hit]],
    hits: list[Hit],
    wanted: int,
    short_is_all: bool = True,
) -> Generator[Any, Any, list[Hit]]:
    """Ask for ever longer pages, until `wanted` hits are visible or there are no more.

    A filter cannot do this: in PostgreSQL, those of LangGraph and mem0 cannot select rows that lack a key.
    """
    size = wanted
    while 0 < (hidden := sum(hit.hidden for hit in hits)) > len(hits) - wanted:
        if short_is_all and len(hits) < size:
            break
        size = max(size, hidden) * WIDENING
        more = read((yield fetch(size)))
        if len(more) <= len(hits):
            break
        hits = more
    return hits
