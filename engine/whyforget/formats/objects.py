"""Rows from a user's own JSON, whose keys may have other names and whose records may be broken."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from whyforget.formats.clean_lines import read_clean_lines
from whyforget.formats.fields import check_map, map_fields, no_content_column
from whyforget.formats.rows import NESTED, Column, Rows, cells_of, merged_metadata, record_fault
from whyforget.formats.text import limits
from whyforget.formats.text.file import File, parse_lines
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions

# So few parsed records fit in the processor's cache, and a long file never has all of them in memory.
BLOCK_RECORDS = 2_000
_MAY_NEST = ("derived_from", "rewordings", "metadata")
_NAME_THE_TEXT = (
    'Write the memory as text in double quotes, or name another key with `map={"content": "KEY"}`'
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
            self.refuse(index, partial(limits.nested_too_deeply, self.place(index)))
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
                raise limits.nested_too_deeply(f"{file.name}, line {lines[-1]}") from None
        return f"line {lines[index]} (record {index + 1})"

    return locate
