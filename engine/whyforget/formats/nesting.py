"""Fields that stand inside other fields: a nested text, and the dotted paths of `map`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from whyforget.formats.fields import map_fields
from whyforget.formats.rows import dump_json
from whyforget.formats.text.file import parse_json
from whyforget.formats.text.headers import header_key
from whyforget.model.errors import InputError

Object = dict[str, Any]
SAMPLED = 20
"""The records by which a file's shape is judged."""

_DEEPEST = 4
_HOLDERS = ("metadata", "meta", "payload", "properties")
_LIFTED = ("id", "scope", "created_at", "confirmed_at", "last_used_at", "expires_at")
# Not among the usual names, since a flat file that has one would lose the ids that it has always had.
_ALSO = {"id": ("uid", "recordid", "memoryrecordid"), "scope": ("actorid", "namespaces")}


def is_nested(records: Sequence[Any], chosen: Mapping[str, str]) -> bool:
    sample = [record for record in records[:SAMPLED] if isinstance(record, dict)]
    dotted = any("." in path and not any(path in each for each in sample) for path in chosen.values())
    return dotted or any(_flat(record, chosen) is not record for record in sample)


def flattened(records: list[Any], chosen: Mapping[str, str], sample: Sequence[Any] = ()) -> list[Any]:
    """With the text, and each path that `chosen` names, at the top of every record."""
    if not is_nested(sample or records, chosen):
        return records
    return [_flat(record, chosen) if isinstance(record, dict) else record for record in records]


def has_text(record: Any, chosen: Mapping[str, str]) -> bool:
    return isinstance(record, dict) and isinstance(record.get(_mapping(record, chosen).get("content")), str)


def text_in(value: Any) -> str | None:
    """Of {"text": …}, or of a list of such parts."""
    if isinstance(value, dict):
        return value[_mapping(value, {})["content"]] if has_text(value, {}) else None
    if isinstance(value, list) and value and all(has_text(part, {}) for part in value):
        return "\n".join(text_in(part) or "" for part in value)
    return None


def completed(record: Object, chosen: Mapping[str, str], *holders: Object, **otherwise: str) -> Object:
    """With what it lacks of its id, scope and times taken from the objects inside it, or from `otherwise`."""
    found: Object = dict(otherwise)
    keys = _keys(tuple(record))
    inner = [*_holders_in(record), *holders]
    for holder in (*(deeper for each in inner for deeper in _holders_in(each)), *inner):
        found |= {field: holder[key] for field, key in _mapping(holder, {}).items() if field in _LIFTED}
    for field, names in _ALSO.items():
        for value in (record[keys[name]] for name in names if name in keys):
            found[field] = value[0] if isinstance(value, list) and value else value
    given = _mapping(record, chosen)
    lacking = {field: value for field, value in found.items() if field not in given}
    return {field: value for field, value in lacking.items() if isinstance(value, str | int | float)} | record


def _holders_in(record: Object) -> list[Object]:
    keys = _keys(tuple(record))
    return [record[keys[name]] for name in _HOLDERS if name in keys and isinstance(record[keys[name]], dict)]


def value_at(value: Any, path: str) -> Any:
    """A number in the path picks from a list. Names match as column names do."""
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step if step in value else _keys(tuple(value)).get(header_key(step)))
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else dump_json(value)


def as_object(cell: str | None) -> Any:
    """The object or list that a table's cell holds as JSON, or None."""
    with suppress(InputError):
        return parse_json(cell, "") if cell and cell.lstrip().startswith(("{", "[")) else None
    return None


def sample_columns(records: Sequence[Object]) -> dict[str, list[str | None]]:
    """The values of each key as text, then those of each dotted path."""
    rows = [dict(_dotted(record)) | record for record in records]
    keys = dict.fromkeys(key for each in (*records, *rows) for key in each)
    return {key: [as_text(row.get(key)) for row in rows] for key in keys}


def _dotted(record: Object, above: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every value inside the record's objects, by its path."""
    for key, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _dotted(value, f"{above}{key}.", depth + 1)
        elif above:
            yield above + key, value


def _flat(record: Object, chosen: Mapping[str, str]) -> Object:
    paths = (path for path in chosen.values() if "." in path and path not in record)
    if picked := {path: value for path in paths if (value := value_at(record, path)) is not None}:
        record = record | picked
        if chosen.get("content") in picked:
            return completed(record, chosen)
    if key := _mapping(record, chosen).get("content"):
        if (text := text_in(inner := record[key])) is None:
            return record
        holder = inner if isinstance(inner, dict) else {}
        rest = {f"{key}.{name}": value for name, value in holder.items() if value is not text}
        return completed(record | rest | {key: text}, chosen, holder)
    for name, holder in record.items():
        if has_text(holder, chosen):
            key = _mapping(holder, chosen)["content"]
            rest = {inner: value for inner, value in holder.items() if inner != key}
            return completed(record | {name: rest, key: holder[key]}, chosen, holder)
    return record


def _mapping(record: Object, chosen: Mapping[str, str]) -> dict[str, str]:
    return _fields(tuple(record), tuple(chosen.items()))


@lru_cache(maxsize=256)
def _fields(keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return map_fields(keys, dict(chosen))


@lru_cache(maxsize=256)
def _keys(keys: tuple[str, ...]) -> dict[str, str]:
    return {header_key(key): key for key in keys}
