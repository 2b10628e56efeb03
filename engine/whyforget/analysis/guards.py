"""Reasons to stop a whole pass. They judge what it changes, so the night after a forced pass is quiet."""

from collections.abc import Iterator

import polars as pl

from whyforget.formats.identity import unrelated
from whyforget.model.errors import Notice
from whyforget.model.store import Store
from whyforget.model.text import count, join_and

MOST_GOING = 0.5
"""Of the visible memories, in one pass."""
LEAST_LEFT = 0.5
"""Of the memories that the store had last time."""


def pass_guards(memories: pl.DataFrame) -> Iterator[Notice]:
    """`memories` is the plan's, with whether each `was_hidden` and `is_hidden` after the pass."""
    visible = memories.filter(~pl.col("was_hidden"), pl.col("retired").is_null())
    if (going := visible.filter("is_hidden").height) > MOST_GOING * visible.height:
        yield Notice(
            "too-many", f"{going:,} of the {visible.height:,} visible memories would go in one pass."
        )


def name_guards(name: str, synced_as: list[str]) -> Iterator[Notice]:
    """A mistyped name has no policy, pins or uses, so its pass would undo the real one's."""
    if synced_as and name not in synced_as:
        yield Notice(
            "another-name",
            f"This store is synced as {join_and(synced_as)}. A pass as {name} would ignore the policy, pins"
            " and uses saved there.",
        )


def store_guards(last: Store, now: Store | None) -> Iterator[Notice]:
    """`now` is None for a store that is empty."""
    had, has = _held(last), _held(now) if now else 0
    if has < LEAST_LEFT * had:
        yield Notice("shrunk", f"The store has {count(has, 'memory')}, and had {had:,} last time.")
    elif now and (why := unrelated(last, now)):
        yield Notice("another-store", f"This looks like another store than the one that was saved. {why}")


def _held(store: Store) -> int:
    """A source's history also lists what it has deleted."""
    return store.records.filter(
        pl.col("deleted_at").is_null(), pl.col("retired_as").ne_missing("deleted")
    ).height
