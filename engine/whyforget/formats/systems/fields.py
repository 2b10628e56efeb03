"""From another system's values to record fields."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from whyforget.model.times import to_utc

Object = dict[str, Any]
SECOND_HAND = 0.4
"""The authority of what the assistant said or the system worked out: just inside hearsay."""

_VECTORS = ("embedding", "embeddings", "embedding_config")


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


def clock(created: Any, updated: Any) -> Object:
    """An update restarts the clock. A time that cannot be read is passed on, to be refused with its place."""
    born, changed = moment(created), moment(updated)
    return {"created_at": created, "confirmed_at": None if born and changed and changed <= born else updated}


def labels(value: Any) -> str | None:
    parts = value if isinstance(value, list) else [value]
    return ", ".join(part.strip() for part in parts if isinstance(part, str) and part.strip()) or None


def number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def record(rest: Object, **fields: Any) -> Object:
    """A record of these fields, with the rest as metadata. Usual keys there fill gaps, if they make sense."""
    given = take(rest, "metadata", "metadata_")
    metadata = dict(given) if isinstance(given, dict) else {"metadata": given}
    for key, value in rest.items():
        if value is not None:
            metadata[f"record.{key}" if metadata.get(key) not in (None, value) else key] = value
    metadata = {key: value for key, value in metadata.items() if worth_keeping(key, value)}
    uses = number(metadata.get("access_count"))
    kind = first_of(metadata, "type", "memory_type")
    usual = {
        "type": {"procedural_memory": "procedural"}.get(kind, kind) if isinstance(kind, str) else None,
        "topic": labels(first_of(metadata, "categories", "category", "topic", "tags")),
        "importance": number(metadata.get("importance")),
        "access_count": int(uses) if uses is not None and 0 <= uses < 1e12 and uses.is_integer() else None,
        **{key: metadata[key] for key in ("pinned", "explicit") if isinstance(metadata.get(key), bool)},
        "metadata": metadata or None,
    }
    return {key: value for part in (usual, fields) for key, value in part.items() if value is not None}


def worth_keeping(key: str, value: Any) -> bool:
    return not key.endswith(_VECTORS) and value not in (None, [], {})


def scale_importance(records: Iterable[Object]) -> None:
    """The scale belongs to the file: beside a 7, a 1 is the lowest mark and not the highest."""
    rated = [each for each in records if "importance" in each]
    marks = [each["importance"] for each in rated]
    fractions = sum(0 <= mark <= 1 for mark in marks)
    # Marks that stop at 5 may be out of 5.
    out_of_ten = all(mark == 0 or 1 <= mark <= 10 for mark in marks) and any(mark > 5 for mark in marks)
    mostly_fractions = fractions == len(marks) or any(0 < mark < 1 for mark in marks)
    for each in rated:
        if out_of_ten:
            each["importance"] /= 10
        elif not (mostly_fractions and 0 <= each["importance"] <= 1):
            del each["importance"]
