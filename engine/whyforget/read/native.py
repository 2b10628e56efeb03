"""whyforget's own records, and a user's own JSON whose keys may have other names."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.read import files, json_shapes
from whyforget.read.clean_lines import read_clean_lines
from whyforget.read.columns import check_map, map_fields, no_content_column
from whyforget.read.files import File, is_one_value, opens_with, parse_lines
from whyforget.read.reader import RowReader
from whyforget.read.rows import (
    NESTED,
    Columns,
    Locate,
    Object,
    Rows,
    cells_of,
    merged_metadata,
    non_objects,
    numbered,
    with_metadata_signals,
)

# So few parsed records fit in the processor's cache, and a long file never has all of them in memory.
BLOCK_RECORDS = 2_000
_MAY_NEST = ("content", "derived_from", "rewordings", "metadata")
_NOT_TEXT = (
    "the content is a JSON object or list, not text",
    "Write the memory as text in double quotes, or, if one key holds all of it, name its path with `map`",
)


def rows_from_records(file: str, records: Iterable[Any], locate: Locate, options: ReadOptions) -> Rows:
    """One that could not be parsed may be given as its InputError."""
    unread, done, faults = iter(records), 0, dict[int, InputError]()
    blocks, sample, keys = [pl.DataFrame(schema={"content": pl.String})], list[Object](), dict[str, None]()

    def in_block(index: int) -> str:
        return locate(done + index)

    while (options.skip_bad_rows or not faults) and (block := list(islice(unread, BLOCK_RECORDS))):
        found = non_objects(file, block, in_block)
        for index in found:
            block[index] = {}
        columns = _columns(block, options.map, keys)
        if not set(map(type, columns["content"])).isdisjoint(NESTED):
            nested = (at for at, text in enumerate(columns["content"]) if isinstance(text, NESTED))
            found |= {at: InputError(f"{file}, {in_block(at)}", *_NOT_TEXT) for at in nested}
        cells, too_deep = cells_of(columns)
        found = {at: files.nested_too_deeply(f"{file}, {in_block(at)}") for at in too_deep} | found
        faults |= {done + at: fault for at, fault in found.items()}
        blocks.append(cells)
        sample, done = sample or list(filter(None, block[: json_shapes.SAMPLED])), done + len(block)
    rows = Rows(file, pl.concat(blocks, how="diagonal", rechunk=True), locate)
    rows = rows.without(faults, options.skip_bad_rows)
    if keys:
        check_map(file, keys, options.map)
        is_textless = len(rows.cells) and rows.cells["content"].is_null().all()
        if is_textless and "content" not in map_fields(keys, options.map):
            raise no_content_column(rows.place(0), keys_of(sample), json_shapes.sample_columns(sample))
    return rows


def _columns(records: list[Object], chosen: Mapping[str, str], seen: dict[str, None]) -> Columns:
    """The values under the names of record fields. Their own keys are added to those `seen`."""
    numbers: dict[tuple[str, ...], int] = {}
    shapes = [numbers.setdefault(keys, len(numbers)) for keys in map(tuple, records)]
    seen |= keys_of(numbers)
    mappings = {keys: json_shapes.fields_of(keys, chosen) for keys in numbers}
    spare = [[key for key in keys if key not in mapping.values()] for keys, mapping in mappings.items()]
    unused = [spare[shape] for shape in shapes]
    columns = {}
    for field in {"content", "metadata"}.union(*mappings.values()):
        names = [mapping.get(field, "\0") for mapping in mappings.values()]
        columns[field] = values = list(map(dict.get, records, map(names.__getitem__, shapes)))
        if field in _MAY_NEST or set(map(type, values)).isdisjoint(NESTED):
            continue
        for index, value in enumerate(values):
            # A usual name on an unusual value, such as "user": {...}, is metadata.
            if isinstance(value, NESTED) and (name := names[shapes[index]]) != field:
                unused[index] = [key for key in records[index] if key == name or key in unused[index]]
                values[index] = None
    columns["metadata"] = [
        merged_metadata(given, {key: record[key] for key in keys}) or None
        if keys or given is not None
        else None
        for given, record, keys in zip(columns["metadata"], records, unused, strict=True)
    ]
    return columns


def keys_of(records: Iterable[Iterable[str]]) -> dict[str, None]:
    return dict.fromkeys(key for record in records for key in record)


def first_records(file: File, options: ReadOptions) -> list[Object]:
    found = json_shapes.find_records(file.name, file.json(), options.map) if is_one_value(file) else None
    first = found.records[: json_shapes.SAMPLED] if found else _first_lines(file)
    return [record for record in json_shapes.flattened(first, options.map) if isinstance(record, dict)]


def _first_lines(file: File) -> list[Any]:
    return [value for _, value in islice(parse_lines(file), json_shapes.SAMPLED)]


def _holds_strings(file: File) -> bool:
    """A phrase in quotes on each line. Only the name tells that from a table of one column."""
    is_named = file.name.lower().endswith((".jsonl", ".ndjson"))
    return is_named and re.match(rb'\s*"(?![{\[])(?=.* )(?:[^"\\\n]|\\.)*"\s*(?:\n|$)', file.utf8) is not None


def read_lines(lines: File, opening: File, options: ReadOptions) -> Rows:
    """Some lines of a file, read in the way that the file's `opening` calls for."""
    texts, nested = _holds_strings(opening), json_shapes.is_nested(_first_lines(opening), options.map)
    if not (texts or nested or options.map) and (cells := read_clean_lines(lines.utf8)) is not None:
        return Rows(lines.name, cells, lambda index: f"line {index + lines.first_line}")
    numbers: list[int] = []

    def records() -> Iterator[Any]:
        for number, value in parse_lines(lines):
            numbers.append(number)
            record = {"content": value} if texts and isinstance(value, str) else value
            yield json_shapes.flat(record, options.map) if nested else record

    return with_metadata_signals(rows_from_records(lines.name, records(), numbered("line", numbers), options))


def _read(file: File, options: ReadOptions) -> Rows:
    if not is_one_value(file):
        return read_lines(file, file, options)
    found = json_shapes.find_records(file.name, document := file.json(), options.map)
    item_lines = cache(lambda: list(_item_lines(file)))

    def locate(index: int) -> str:
        if isinstance(document, list) and (found.records is document or isinstance(document[0], str)):
            return f"line {item_lines()[index]} (record {index + 1})"
        if found.records[0] is document:
            return "line " + str(file.utf8.count(b"\n", 0, file.utf8.index(b"{")) + 1)
        return f"record {index + 1}"

    rows = rows_from_records(file.name, json_shapes.flattened(found.records, options.map), locate, options)
    return replace(with_metadata_signals(rows), notices=found.notices)


def _item_lines(file: File) -> Iterator[int]:
    """Where each item of a JSON list starts."""
    text, decoder, item = file.text, json.JSONDecoder(strict=False), re.compile(r"[^\s,\]]")
    line, start, end = 1, 0, text.index("[") + 1
    while found := item.search(text, end):
        yield (line := line + text.count("\n", start, found.start()))
        try:
            start, end = found.start(), decoder.raw_decode(text, found.start())[1]
        except RecursionError:
            raise files.nested_too_deeply(f"{file.name}, line {line}") from None


JSON_LINES = RowReader("jsonl", lambda file: opens_with(file, b"{") or _holds_strings(file), _read)
JSON_LIST = RowReader("json", lambda file: opens_with(file, b"["), _read)
