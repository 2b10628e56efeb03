"""Showing real data without its words: numbered placeholders for text, ids and user names.

Only drawing is masked. The engine works on the real store, so no figure changes, and callbacks run
outside `applied`, so no placeholder is ever saved.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

import polars as pl
import streamlit as st

from whyforget.model.record import RETIRED_STATUSES
from whyforget.model.store import Store
from whyforget.model.text import is_masked, masked, masking
from whyforget.policy.plan import LIVE_STATUSES

__all__ = ["applied", "data", "frame", "is_masked", "key", "labels", "masked", "real_id", "user"]

_STATE = "placeholders"
# Columns that hold only whyforget's own words, or a type. Every other column of text is masked.
_OWN_WORDS = {
    *("status", "statuses", "kind", "type", "by its type", "one for all", "exam", "estimate"),
    *("why", "why it missed", "mend", "policy", "kept only by", "signal", "at (utc)", "last active"),
    *("score", "relevance", "passed only by"),
    " ",
}
_SPARED_CELLS = {None, *LIVE_STATUSES, *RETIRED_STATUSES}
_NOUNS = {"scope": "User", "user": "User", "id": "Id", "actor": "Person", "topic": "Topic"}


class Placeholders:
    """One tab's, for one store. They count up, so a guess at the text cannot be checked against them."""

    def __init__(self, store: Store) -> None:
        self.fingerprint = store.fingerprint
        self.salt = secrets.token_hex(16)
        self.reading_notes = [notice.message for notice in store.notices]
        self.originals: dict[str, str] = {}
        self._given: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        for scope in store.scopes:
            self(scope, "User")

    def __call__(self, text: str, noun: str) -> str:
        if noun == "Text" and (not text or text in self.originals):
            return text
        if (noun, text) not in self._given:
            self._counts[noun] += 1
            placeholder = self._given[noun, text] = f"{noun} {self._counts[noun]}"
            self.originals[placeholder] = text
        return self._given[noun, text]


def _placeholders() -> Placeholders:
    held: Placeholders = st.session_state[_STATE]
    return held


@contextmanager
def applied(store: Store | None) -> Iterator[None]:
    """Mask whatever is drawn inside, unless there is no store to mask."""
    if store is not None and (
        _STATE not in st.session_state or _placeholders().fingerprint != store.fingerprint
    ):
        st.session_state[_STATE] = Placeholders(store)
    with masking(None if store is None else _placeholders()):
        yield


def key(name: Hashable) -> str:
    """For a cache or a widget: it changes with the mask, and gives nothing away while masked."""
    written = name if isinstance(name, str) else repr(name)
    return sha256(f"{_placeholders().salt}{written}".encode()).hexdigest() if is_masked() else written


def user(scope: str, unnamed: str = "(not named)") -> str:
    return masked(scope, "User") or unnamed


def labels(options: Iterable[str], name: Callable[[str], str]) -> Callable[[str], str]:
    """A `format_func` worked out now, since Streamlit may call one after the page is drawn."""
    named = {option: name(option) for option in options}
    return lambda option: named.get(option, "")


def real_id(shown: str) -> str:
    """The id behind one that the browser sent back."""
    return _placeholders().originals.get(shown, shown)


def is_reading_note(message: str) -> bool:
    """These are worded when the files are read, before any mask, and may quote them."""
    return is_masked() and any(note in message for note in _placeholders().reading_notes)


def frame(rows: pl.DataFrame, own: Iterable[str] = ()) -> pl.DataFrame:
    """`own` names more columns that hold only whyforget's words."""
    if not is_masked():
        return rows
    spared = {*_OWN_WORDS, *own}
    return rows.with_columns(
        _column(column) for column in rows.iter_columns() if column.name.lower() not in spared
    )


def _column(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List(pl.String):
        column = column.list.join(", ")
    if column.dtype != pl.String:
        return column
    noun = _NOUNS.get(column.name, "Text")
    cells = [cell if cell in _SPARED_CELLS else masked(cell, noun) for cell in column]
    return pl.Series(column.name, cells, pl.String)


def data(sent: Any, name: str = "") -> Any:
    """What a live control is sent, with its ids and texts masked."""
    if not is_masked():
        return sent
    if isinstance(sent, dict):
        return {field: data(value, field) for field, value in sent.items()}
    if isinstance(sent, list | tuple):
        return [data(value, name) for value in sent]
    if isinstance(sent, str) and name in ("id", "explained", "text"):
        return masked(sent, "Text" if name == "text" else "Id")
    return sent
