"""Rows: what a reader hands over, before any value is checked."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
import polars as pl

from whyforget.formats.text import limits
from whyforget.formats.text.file import parse_json
from whyforget.model.errors import InputError
from whyforget.model.record import RECORD

_OWN_NAMES = {field: field for field in RECORD}
_LISTS = ("derived_from", "rewordings")


@dataclass(frozen=True)
class Rows:
    """Record fields as text (lists and metadata as JSON), and where each row stands in its file."""

    file: str
    cells: pl.DataFrame
    locate: Callable[[int], str]
    """From a row's index to words such as "line 7". Called only for messages."""
    skipped: tuple[InputError, ...] = ()
    """Rows that the reader left out, with `skip_bad_rows`."""
    columns: Mapping[str, str] | None = None
    """The file's own name for a field, for messages."""

    def place(self, index: int) -> str:
        return f"{self.file}, {self.locate(index)}"


def dump_json(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:  # integers beyond 64 bits, deep nesting
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def rows_from_objects(
    file: str, objects: Sequence[Any], locate: Callable[[int], str] = lambda index: f"record {index + 1}"
) -> Rows:
    """Rows from dictionaries keyed by record field. Other keys are kept in `metadata`."""
    lines = []
    for index, record in enumerate(objects):
        if not isinstance(record, Mapping):
            raise not_an_object(f"{file}, {locate(index)}")
        mapping = {key: key for key in record if key in _OWN_NAMES}
        lines.append(flat_record(record, mapping, lambda: f"{file}, {locate(index)}"))  # noqa: B023
    return Rows(file, cells_of(lines), locate)


def not_an_object(place: str) -> InputError:
    mend = 'Write each memory as an object, such as {"content": "Ana is vegan"}'
    return InputError(place, "this is not a JSON object", mend)


def cells_of(lines: Sequence[str]) -> pl.DataFrame:
    """Read every record field as text, so that no row's values depend on the rows before it."""
    schema = dict.fromkeys(RECORD, pl.String)
    return pl.read_ndjson("\n".join(lines).encode(), schema=schema) if lines else pl.DataFrame(schema=schema)


def flat_record(record: Mapping[str, Any], mapping: Mapping[str, str], place: Callable[[], str]) -> str:
    """One line of JSON under the native names, with every nested value as text."""
    flat, used = {}, set()
    for field, key in mapping.items():
        value = record[key]
        if isinstance(value, dict | list | tuple) and field != "metadata":
            if key != field and field not in _LISTS:
                continue  # a usual name on an unusual value, such as "user": {...}
            value = _dump_within_limit(value, place)
        flat[field] = str(value) if type(value) is int else value
        used.add(key)
    others = {key: value for key, value in record.items() if key not in used}
    kept = merged_metadata(flat.get("metadata"), others)
    flat["metadata"] = _dump_within_limit(kept, place) if kept else None
    return dump_json(flat)


def merged_metadata(given: Any, others: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(given, str) and given.lstrip().startswith("{"):
        with suppress(InputError):
            given = parse_json(given, "")
    kept = dict(given) if isinstance(given, dict) else {} if given in (None, "") else {"metadata": given}
    for key, value in others.items():
        kept[f"record.{key}" if key in kept and kept[key] != value else key] = value
    return kept


def _dump_within_limit(value: Any, place: Callable[[], str]) -> str:
    level = [value]
    for _ in range(limits.MAX_NESTING):
        members = (member for item in level for member in (item.values() if isinstance(item, dict) else item))
        if not (level := [member for member in members if isinstance(member, dict | list)]):
            return dump_json(value)
    raise limits.nested_too_deeply(place())
