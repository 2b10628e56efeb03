"""whyforget's own records, and a user's own JSON whose keys may have other names."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.read import files
from whyforget.read.clean_lines import read_clean_lines
from whyforget.read.columns import NoContentError, check_map, map_fields, no_content_column
from whyforget.read.files import File, parse_json, parse_lines
from whyforget.read.json_shapes import (
    SAMPLED,
    FoundRecords,
    find_records,
    flattened,
    is_nested,
    sample_columns,
)
from whyforget.read.reader import Reading, RowReader
from whyforget.read.rows import NESTED, Column, Rows, cells_of, merged_metadata, record_fault

# So few parsed records fit in the processor's cache, and a long file never has all of them in memory.
BLOCK_RECORDS = 2_000
_MAY_NEST = ("derived_from", "rewordings", "metadata")
_NAME_THE_TEXT = (
    "Write the memory as text in double quotes, or, if one key holds all of it, name its path with `map`"
)


class _Renamer:
    """Gathers columns under the native names. Records with the same keys share one mapping."""

    def __init__(self, file: str, locate: Callable[[int], str], options: ReadOptions) -> None:
        self.file, self.locate, self.options = file, locate, options
        self.mappings: dict[tuple[str, ...], dict[str, str]] = {}
        self.faults: dict[int, InputError] = {}
        self.done = 0

    def place(self, index: int) -> str:
        return f"{self.file}, {self.locate(self.done + index)}"

    def refuse(self, index: int, fault: Callable[[], InputError]) -> None:
        if self.done + index not in self.faults:
            self.faults[self.done + index] = fault()

    def cells(self, records: list[Any]) -> pl.DataFrame:
        for index, record in enumerate(records):
            if not isinstance(record, dict):
                self.refuse(index, partial(record_fault, partial(self.place, index), record))
                records[index] = {}
        cells, too_deep = cells_of(self.columns(records))
        for index in too_deep:
            self.refuse(index, partial(files.nested_too_deeply, self.place(index)))
        self.done += len(records)
        return cells

    def columns(self, records: Sequence[dict[str, Any]]) -> dict[str, Column]:
        numbers: dict[tuple[str, ...], int] = {}
        shapes = [numbers.setdefault(keys, len(numbers)) for keys in map(tuple, records)]
        for keys in numbers:
            if keys not in self.mappings:
                self.mappings[keys] = map_fields(keys, self.options.map)
        mappings = [self.mappings[keys] for keys in numbers]
        spare = [[key for key in keys if key not in self.mappings[keys].values()] for keys in numbers]
        unused = [spare[shape] for shape in shapes]
        columns = {}
        for field in {"content", "metadata"}.union(*mappings):
            names = [mapping.get(field, "\0") for mapping in mappings]
            columns[field] = values = list(map(dict.get, records, map(names.__getitem__, shapes)))
            if field in _MAY_NEST or set(map(type, values)).isdisjoint(NESTED):
                continue
            for index, value in enumerate(values):
                if field == "content" and isinstance(value, NESTED):
                    problem = "the content is a JSON object or list, not text"
                    self.refuse(index, partial(InputError, self.place(index), problem, _NAME_THE_TEXT))
                elif isinstance(value, NESTED) and (name := names[shapes[index]]) != field:
                    # A usual name on an unusual value, such as "user": {...}
                    unused[index] = [key for key in records[index] if key == name or key in unused[index]]
                    values[index] = None
        columns["metadata"] = [
            merged_metadata(given, {key: record[key] for key in keys}) or None
            if keys or given is not None
            else None
            for given, record, keys in zip(columns["metadata"], records, unused, strict=True)
        ]
        return columns


def rows_from_records(
    file: str, records: Iterable[Any], locate: Callable[[int], str], options: ReadOptions
) -> Rows:
    renamer, unread = _Renamer(file, locate, options), iter(records)
    blocks = [pl.DataFrame(schema={"content": pl.String})]
    while (options.skip_bad_rows or not renamer.faults) and (block := list(islice(unread, BLOCK_RECORDS))):
        blocks.append(renamer.cells(block))
    cells = pl.concat(blocks, how="diagonal", rechunk=True)
    rows = Rows(file, cells, locate).without(renamer.faults, options.skip_bad_rows)
    if keys := dict.fromkeys(key for keys in renamer.mappings for key in keys):
        check_map(file, keys, options.map)
        textless = len(rows.cells) and rows.cells["content"].is_null().all()
        if textless and "content" not in map_fields(keys, options.map):
            raise no_content_column(rows.place(0), keys)
    return rows


def rows_from_json_lines(file: File, options: ReadOptions) -> Rows:
    if not options.map and (cells := read_clean_lines(file.utf8)) is not None:
        return Rows(file.name, cells, lambda index: f"line {index + file.first_line}")
    numbers: list[int] = []

    def records() -> Iterator[Any]:
        for number, record in parse_lines(file):
            numbers.append(number)
            yield record

    return rows_from_records(file.name, records(), lambda index: f"line {numbers[index]}", options)


def list_locator(file: File) -> Callable[[int], str]:
    """Where each item of a JSON list starts. The file is walked once, and only as far as is asked."""
    decoder, item = json.JSONDecoder(strict=False), re.compile(r"[^\s,]")
    lines: list[int] = []
    start = end = 0

    def locate(index: int) -> str:
        nonlocal start, end
        text = file.text
        while len(lines) <= index and (found := item.search(text, end or text.index("[") + 1)):
            lines.append((lines[-1] if lines else 1) + text.count("\n", start, found.start()))
            try:
                start, end = found.start(), decoder.raw_decode(text, found.start())[1]
            except RecursionError:
                raise files.nested_too_deeply(f"{file.name}, line {lines[-1]}") from None
        return f"line {lines[index]} (record {index + 1})"

    return locate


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


def whole_records(file: File, options: ReadOptions) -> FoundRecords | None:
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
