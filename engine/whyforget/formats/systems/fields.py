"""From another system's values to record fields."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from whyforget.formats.rows import Column
from whyforget.model.times import to_utc

Object = dict[str, Any]
Columns = dict[str, Column]
"""From record field to its values."""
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

    def metadata(self) -> Column:
        return list(map(_metadata, self.take("metadata", "metadata_"), self.objects))


def each(convert: Callable[[Any], Any], values: Column) -> Column:
    return [None if value is None else convert(value) for value in values]


def either(first: Column, second: Column) -> Column:
    return [other if one is None else one for one, other in zip(first, second, strict=True)]


def moment(value: Any) -> datetime | None:
    """A time in ISO, as `respell_times` leaves every time that can be read."""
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
    fields = {"metadata": _metadata(take(rest, "metadata", "metadata_"), rest)} | fields
    return {key: value for key, value in fields.items() if value is not None}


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
    usual = {
        "type": each(_kind, metadata.get("type", "memory_type")),
        "topic": each(labels, metadata.get("categories", "category", "topic", "tags")),
        "importance": each(number, metadata.get("importance")),
        "access_count": each(_uses, metadata.get("access_count")),
        "pinned": each(_flag, metadata.get("pinned")),
        "explicit": each(_flag, metadata.get("explicit")),
    }
    return fields | {name: either(fields[name], it) if name in fields else it for name, it in usual.items()}


def _kind(value: Any) -> str | None:
    return {"procedural_memory": "procedural"}.get(value, value) if isinstance(value, str) else None


def _uses(value: Any) -> int | None:
    uses = number(value)
    return int(uses) if uses is not None and 0 <= uses < 1e12 and uses.is_integer() else None


def _flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def scaled_importance(values: Column) -> Column:
    """The scale belongs to the file: beside a 7, a 1 is the lowest mark and not the highest."""
    marks = set(values) - {None}
    # Marks that stop at 5 may be out of 5.
    if all(mark == 0 or 1 <= mark <= 10 for mark in marks) and any(mark > 5 for mark in marks):
        return each(lambda mark: mark / 10, values)
    mostly_fractions = all(0 <= mark <= 1 for mark in marks) or any(0 < mark < 1 for mark in marks)
    return [mark if mostly_fractions and mark is not None and 0 <= mark <= 1 else None for mark in values]
