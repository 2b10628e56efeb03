"""Saying which memories and uses are dated after the store was read."""

from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.store import CLOCK_SLACK, Store
from whyforget.model.text import count, quote
from whyforget.model.times import day

FUTURE_DATE = "future-date"


@dataclass(frozen=True, order=True)
class Postdated:
    """The first memory that is dated in the future, and the `number` of them."""

    row: int
    content: str
    at: datetime
    number: int


def postdated(store: Store) -> Postdated | None:
    if store.read_at is None:
        return None
    newest = pl.max_horizontal("created_at", "confirmed_at", "last_used_at")
    dated = store.records.lazy().select("content", at=newest).with_row_index()
    found = dated.filter(pl.col("at") > store.read_at + CLOCK_SLACK).collect()
    if found.is_empty():
        return None
    row, content, at = found.row(0)
    return Postdated(row, content, at, found.height)


def future_notices(store: Store, found: Postdated | None) -> tuple[Notice, ...]:
    if found is None:
        return ()
    effect = (
        "Such a date does not set the store's date, and a memory created on one counts as undated until then."
        if store.horizon
        else "No date is earlier, so the store is taken to run on a clock of its own."
    )
    which = f"{count(found.number, 'memory')}, from {quote(found.content)} ({day(found.at)})"
    return (Notice(FUTURE_DATE, f"Dated in the future: {which}. {effect}"),)


def with_future_named(store: Store) -> Store:
    notices = future_notices(store, postdated(store))
    return replace(store, notices=store.notices + notices) if notices else store


def with_future_uses_named(store: Store) -> Store:
    if not store.horizon or (ahead := store.events.filter(pl.col("at") > store.horizon)).is_empty():
        return store
    message = (
        f"Dated in the future: {count(len(ahead), 'logged use')}, from {day(ahead['at'][0])}."
        " Such a use does not set the store's date, and counts as made on it."
    )
    return replace(store, notices=(*store.notices, Notice(FUTURE_DATE, message)))
