"""What the readers of other systems share: detecting a file, and turning its values into record fields."""

import codecs
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import cached_property, lru_cache
from typing import Any

import polars as pl
from pydantic_core import from_json

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.times import iso, to_utc
from whyforget.read.files import File
from whyforget.read.rows import Column, Columns, Object
from whyforget.read.values import Spelling, read_times

SECOND_HAND = 0.4
"""The authority of what the assistant said or the system worked out: just inside hearsay."""

_VECTORS = ("embedding", "embeddings", "embedding_config")
_NOTHING: tuple[Any, ...] = (None, [], {})


class Items:
    """A system's objects, read a column at a time. What is never taken becomes metadata."""

    def __init__(self, objects: list[Object]) -> None:
        self.objects = objects

    @cached_property
    def keys(self) -> set[str]:
        return set().union(*self.objects)

    def get(self, *keys: str) -> Column:
        """In each object, the first of these keys that has a value."""
        return self._first(dict.get, keys)

    def take(self, *keys: str) -> Column:
        """The same, removed from the object."""
        return self._first(dict.pop, keys)

    def _first(self, read: Callable[[Object, str], Any], keys: Iterable[str]) -> Column:
        found: Column = [None] * len(self.objects)
        for key in keys:
            if key in self.keys:
                found = [
                    read(item, key) if value is None and item.get(key) not in (None, "") else value
                    for item, value in zip(self.objects, found, strict=True)
                ]
        return found

    def usual(self) -> Columns:
        """The fields that most systems name alike."""
        return {
            "id": self.take("id"),
            "created_at": self.take("created_at"),
            "confirmed_at": self.take("updated_at"),
        }

    def metadata(self) -> Column:
        return list(map(_metadata, self.take("metadata", "metadata_"), self.objects))


def each(convert: Callable[[Any], Any], values: Column) -> Column:
    return [None if value is None else convert(value) for value in values]


def either(first: Column, second: Column) -> Column:
    return [other if one is None else one for one, other in zip(first, second, strict=True)]


def moment(value: Any) -> datetime | None:
    """None unless it is a time in ISO. `respell_times` turns other spellings into that."""
    try:
        return to_utc(datetime.fromisoformat(value))
    except (TypeError, ValueError, OverflowError):
        return None


def first_of(item: Mapping[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) not in (None, "")), None)


def take(item: Object, *keys: str) -> Any:
    """Remove and return the first of these keys that has a value. What is never taken becomes metadata."""
    return next((item.pop(key) for key in keys if item.get(key) not in (None, "")), None)


def labels(value: Any) -> str | None:
    if isinstance(value, list):
        return ", ".join(part.strip() for part in value if isinstance(part, str) and part.strip()) or None
    return value.strip() or None if isinstance(value, str) else None


def number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def record(rest: Object, **fields: Any) -> Object:
    """A record of these fields, with the rest as metadata: for a format that has no object a memory."""
    return {"metadata": _metadata(take(rest, "metadata", "metadata_"), rest)} | fields


def _metadata(given: Any, rest: Object) -> Object | None:
    if given is not None:
        merged = dict(given) if isinstance(given, dict) else {"metadata": given}
        for key, value in rest.items():
            if value is not None:
                merged[key if merged.get(key) in (None, value) else f"record.{key}"] = value
        rest = merged
    return {key: value for key, value in rest.items() if worth_keeping(key, value)} or None


def worth_keeping(key: str, value: Any) -> bool:
    return value not in _NOTHING and not key.endswith(_VECTORS)


def with_signals(fields: Columns) -> Columns:
    """Usual keys of the metadata fill gaps, if they make sense."""
    metadata = Items([held or {} for held in fields["metadata"]])
    kinds = [kind if isinstance(kind, str) else None for kind in metadata.get("type", "memory_type")]
    usual: Columns = {
        "type": ["procedural" if kind == "procedural_memory" else kind for kind in kinds],
        "topic": each(labels, metadata.get("categories", "category", "topic", "tags")),
        "importance": each(number, metadata.get("importance")),
        "access_count": each(_uses, metadata.get("access_count")),
    }
    for name in ("pinned", "explicit"):
        usual[name] = [flag if isinstance(flag, bool) else None for flag in metadata.get(name)]
    return fields | {name: either(fields[name], it) if name in fields else it for name, it in usual.items()}


def _uses(value: Any) -> int | None:
    uses = number(value)
    return int(uses) if uses is not None and 0 <= uses < 1e12 and uses.is_integer() else None


def scaled_importance(values: Column) -> Column:
    """The scale belongs to the file: beside a 7, a 1 is the lowest mark and not the highest."""
    marks = set(values) - {None}
    # Marks that stop at 5 may be out of 5.
    if all(mark == 0 or 1 <= mark <= 10 for mark in marks) and any(mark > 5 for mark in marks):
        return each(lambda mark: mark / 10, values)
    mostly_fractions = all(0 <= mark <= 1 for mark in marks) or any(0 < mark < 1 for mark in marks)
    return [mark if mostly_fractions and mark is not None and 0 <= mark <= 1 else None for mark in values]


CLOCK_KEYS = ("created_at", "updated_at")

_ISO = r"(?-u)^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::\d\d)?)?)?$"
# Nine digits or more are a Unix time, or a date and a time run together.
_TIME_OF_DAY = re.compile(r"(?i):|\d ?[ap]\.?m|\dT\d|\d{9}")


def respell_times(items: Sequence[Object], keys: Sequence[str], options: ReadOptions) -> None:
    """To ISO, in place. A date stays a date. What is unclear stays, to be refused with its place."""
    written = {key: _texts([item.get(key) for item in items]) for key in keys}
    unusual = {key: it.set(it.str.contains(_ISO), None).str.strip_chars() for key, it in written.items()}
    columns = {key: cells for key, cells in unusual.items() if cells.is_not_null().any()}
    for key, column in columns.items():
        with suppress(InputError):
            times = read_times(column, Spelling(options, key, str, tuple(columns.values())))
            for item, cell, at in zip(items, column, times, strict=True):
                if at is not None:
                    is_date = at.time() == time.min and not _TIME_OF_DAY.search(cell)
                    item[key] = at.date().isoformat() if is_date else iso(at)


def moments(values: Column) -> pl.Series:
    """As `moment`, for a whole column."""
    cells = _texts(values)
    return read_times(cells.set(~cells.str.contains(_ISO), None), Spelling(ReadOptions(), "", str))


def updates(created: Column, updated: Column) -> Column:
    """An update restarts the clock. A time that cannot be read is passed on, to be refused with its place."""
    changed = [None if update == birth else update for birth, update in zip(created, updated, strict=True)]
    births = [None if update is None else birth for birth, update in zip(created, changed, strict=True)]
    for index in (moments(changed) <= moments(births)).arg_true():
        changed[index] = None
    return changed


def _texts(values: Column) -> pl.Series:
    if not set(map(type, values)) <= {str, type(None)}:
        values = [str(value) if isinstance(value, str | int | float | date) else None for value in values]
    return pl.Series(values, dtype=pl.String)


# Room for an embedding ahead of the first record's text.
_HEAD_BYTES = 256 * 1024


def head(file: File) -> str:
    start = file.data[:_HEAD_BYTES]
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return start.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def opening_json(file: File) -> Any:
    """As much of the first JSON value as the head holds, or None."""
    return _partial(head(file))


@lru_cache(maxsize=2)
def _partial(text: str) -> Any:
    # Only the shape matters here, so what a strict parser would refuse is blurred.
    text = re.sub(r"[\x00-\x1f]", " ", re.sub(r"\\u[dD]", r"\\u0", text))
    try:
        value = from_json(text, allow_partial="trailing-strings")
        return from_json(value, allow_partial=True) if isinstance(value, str) else value
    except ValueError:
        return None
