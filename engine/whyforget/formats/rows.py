"""Rows: what a reader hands over, before any value is checked."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import orjson
import polars as pl

from whyforget.formats.source import Source, parse_json
from whyforget.model.errors import InputError
from whyforget.model.record import RECORD

_STRING = r'"(?:[^"\\]|\\.)*"'
_FLAT_VALUE = rf'(?:{_STRING}|[-+.0-9a-zE]+|\[(?:{_STRING}|[^\[\]{{}}"])*\])'
_FLAT_OBJECT = rf'\{{(?:{_STRING}|[^{{}}"])*\}}'
_HALF_AN_EMOJI = r"(?i)\\ud[89a-f]"


@dataclass(frozen=True)
class Rows:
    """Record fields as text (lists and metadata as JSON), and where each row stands in its file."""

    file: str
    cells: pl.DataFrame
    locate: Callable[[int], str]
    """From a row's index to words such as "line 7". Called only for messages."""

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
    for index, candidate in enumerate(objects):
        if not isinstance(candidate, Mapping):
            raise _not_an_object(f"{file}, {locate(index)}")
    lines = pl.Series([dump_json(candidate) for candidate in objects], dtype=pl.String)
    return Rows(file, _cells(lines, "\n".join(lines).encode()), locate)


def rows_from_json_list(source: Source) -> Rows:
    return rows_from_objects(source.name, source.json(), lambda index: _locate_item(source.text, index))


def rows_from_json_lines(source: Source) -> Rows:
    numbered = pl.read_lines(source.utf8).with_row_index("number", offset=1)
    numbered = numbered.filter(pl.col("line").str.contains(r"\S"))
    lines, numbers = numbered["line"], numbered["number"]
    try:
        # Polars would turn half an emoji into a NUL, so those lines go through Python's parser.
        halves = lines.str.contains(_HALF_AN_EMOJI).arg_true()
        if halves.is_empty():
            cells = _cells(lines, source.utf8)
        else:
            cells = _cells_after_rewriting(source.name, lines, numbers, halves)
    except (pl.exceptions.PolarsError, ValueError):
        cells = _cells_after_rewriting(source.name, lines, numbers, pl.int_range(len(lines), eager=True))
    return Rows(source.name, cells, lambda index: f"line {numbers[index]}")


def _cells_after_rewriting(
    file: str, lines: pl.Series, numbers: pl.Series, indices: pl.Series
) -> pl.DataFrame:
    """Python's parser is slower than Polars', but forgives more and says where a fault is."""
    rewritten = []
    for line, number in zip(lines.gather(indices), numbers.gather(indices), strict=True):
        value = parse_json(line, file, number)
        if not isinstance(value, Mapping):
            raise _not_an_object(f"{file}, line {number}")
        rewritten.append(dump_json(value))
    lines = lines.clone().scatter(indices, rewritten)
    return _cells(lines, lines.str.join("\n").item().encode())


def _not_an_object(place: str) -> InputError:
    mend = 'Write each memory as an object, such as {"content": "Ana is vegan"}'
    return InputError(place, "this is not a JSON object", mend)


def _cells(lines: pl.Series, joined: bytes) -> pl.DataFrame:
    """Read every record field as text, so that no row's values depend on the rows before it."""
    schema = dict.fromkeys(RECORD, pl.String)
    if lines.is_empty():
        return pl.DataFrame(schema=schema)
    cells = pl.read_ndjson(joined, schema=schema)
    if cells.height != len(lines):
        raise ValueError("lines and rows differ")
    fields = "|".join(RECORD)
    pair = rf'"(?:{fields})"\s*:\s*{_FLAT_VALUE}|"metadata"\s*:\s*{_FLAT_OBJECT}'
    only_fields = pl.col("line").str.contains(rf"^\s*\{{(?:\s*(?:{pair})\s*,?)*\s*\}}\s*$")
    others = lines.to_frame("line").lazy().select(~only_fields).collect().to_series().arg_true()
    if others.is_empty():
        return cells
    metadata = pl.Series([_metadata(json.loads(line)) for line in lines.gather(others)], dtype=pl.String)
    return cells.with_columns(cells["metadata"].scatter(others, metadata))


def _metadata(record: dict[str, Any]) -> str | None:
    given = record.get("metadata")
    kept = dict(given) if isinstance(given, dict) else {} if given is None else {"metadata": given}
    for key, value in record.items():
        if key not in RECORD:
            kept[f"record.{key}" if key in kept and kept[key] != value else key] = value
    return dump_json(kept) if kept else None


def _locate_item(text: str, index: int) -> str:
    """Where an item of a JSON list starts."""
    decoder = json.JSONDecoder(strict=False)

    def starts() -> Iterator[int]:
        offset = text.index("[") + 1
        while found := re.compile(r"[^\s,]").search(text, offset):
            yield found.start()
            offset = decoder.raw_decode(text, found.start())[1]

    start = next(islice(starts(), index, None))
    return f"line {text.count(chr(10), 0, start) + 1} (record {index + 1})"
