"""whyforget's own records, as JSON Lines or anywhere in one JSON document."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from whyforget.formats.fields import NoContentError, no_content_column
from whyforget.formats.nesting import SAMPLED, flattened, is_nested, sample_columns
from whyforget.formats.objects import list_locator, rows_from_json_lines, rows_from_records
from whyforget.formats.reader import Reading, RowReader
from whyforget.formats.rows import Rows
from whyforget.formats.shapes import Found, find_records
from whyforget.formats.text.file import File, parse_json, parse_lines
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions

_WORDS = r"^[^\[{]*\p{L}[^\[{]*$"


def opens_with(file: File, bracket: bytes) -> bool:
    return re.match(rb"\s*" + re.escape(bracket), file.utf8) is not None


def _holds_strings(file: File) -> bool:
    """A phrase in quotes on each line. Only the name tells that from a table of one column."""
    is_named = file.name.lower().endswith((".jsonl", ".ndjson"))
    return is_named and re.match(rb'\s*"(?![{\[])(?=.* )(?:[^"\\\n]|\\.)*"\s*(?:\n|$)', file.utf8) is not None


def is_one_value(file: File) -> bool:
    """As opposed to JSON Lines."""
    if opens_with(file, b"["):
        return True
    first = re.match(rb"\s*([^\r\n]*)\s*(\S?)", file.utf8)
    if not first or not first[1].startswith(b"{"):
        return False
    if first[2] == b"{" and not first[1].rstrip().endswith(b"["):
        return False
    return not (first[2] and first[1].rstrip().endswith(b"}") and first[2] not in b",]")


def whole_records(file: File, options: ReadOptions) -> Found | None:
    """The records of a file that is one JSON value; None for JSON Lines."""
    return find_records(file.name, file.json(), options.map) if is_one_value(file) else None


def first_records(file: File, options: ReadOptions) -> list[dict[str, Any]]:
    found = whole_records(file, options)
    records = flattened(found.records[:SAMPLED] if found else _first_lines(file), options.map)
    return [record for record in records if isinstance(record, dict)]


def _first_lines(file: File) -> list[Any]:
    records = []
    for line in islice(re.finditer(rb"\S[^\r\n]*", file.utf8), SAMPLED):
        with suppress(InputError):  # the load reports it
            records.append(parse_json(line[0].decode(errors="replace"), file.name))
    return records


def with_metadata_signals(rows: Rows) -> Rows:
    """Fill an absent type, topic or importance from the usual metadata key, where its value is usable."""
    if "metadata" not in rows.cells.columns or rows.cells["metadata"].is_null().all():
        return rows
    cells = rows.cells
    for field, key in (("type", "type"), ("topic", "category"), ("importance", "importance")):
        holders = pl.when(pl.col("metadata").str.contains(f'"{key}"', literal=True)).then("metadata")
        value = holders.str.json_path_match(f"$.{key}")
        number = value.cast(pl.Float64, strict=False)
        usable = number.is_between(0, 1) if field == "importance" else value.str.contains(_WORDS)
        if field in cells.columns and cells[field].dtype != pl.String:
            value = number
        given = [field] if field in cells.columns else []
        cells = cells.with_columns(pl.coalesce(*given, pl.when(usable).then(value)).alias(field))
    return replace(rows, cells=cells)


def _read(file: File, options: ReadOptions) -> Reading:
    if not (found := whole_records(file, options)):
        return read_lines(file, file, options)
    with _suggesting_a_key(file, options):
        rows = _rows_of_document(file, found.records, options)
    return Reading(with_metadata_signals(rows), notices=found.notices)


def read_lines(lines: File, opening: File, options: ReadOptions) -> Reading:
    """Some lines of a file, read in the way that the file's `opening` calls for."""
    with _suggesting_a_key(opening, options):
        return Reading(with_metadata_signals(_rows_of_lines(lines, opening, options)))


@contextmanager
def _suggesting_a_key(file: File, options: ReadOptions) -> Iterator[None]:
    try:
        yield
    except NoContentError as error:
        records = first_records(file, options)
        keys = dict.fromkeys(key for record in records for key in record)
        raise no_content_column(error.place, keys, sample_columns(records)) from None


def _rows_of_document(file: File, records: list[Any], options: ReadOptions) -> Rows:
    document = file.json()
    in_list = isinstance(document, list) and (records is document or isinstance(document[0], str))
    alone = bool(records) and records[0] is document

    def locate(index: int) -> str:
        if not alone:
            return f"record {index + 1}"
        line = file.utf8.count(b"\n", 0, file.utf8.index(b"{")) + 1
        return f"line {line}"

    flat = flattened(records, options.map)
    return rows_from_records(file.name, flat, list_locator(file) if in_list else locate, options)


def _rows_of_lines(file: File, opening: File, options: ReadOptions) -> Rows:
    texts, sample = _holds_strings(opening), _first_lines(opening)
    if not texts and not is_nested(sample, options.map):
        return rows_from_json_lines(file, options)
    lines = dict(parse_lines(file))
    records = [{"content": one} if texts and isinstance(one, str) else one for one in lines.values()]
    numbers, flat = list(lines), flattened(records, options.map, sample)
    return rows_from_records(file.name, flat, lambda index: f"line {numbers[index]}", options)


JSON_LINES = RowReader("jsonl", lambda file: opens_with(file, b"{") or _holds_strings(file), _read)
JSON_LIST = RowReader("json", lambda file: opens_with(file, b"["), _read)
