"""Rows from a user's own JSON, whose keys may have other names and whose records may be broken."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from whyforget.formats.clean_lines import read_clean_lines
from whyforget.formats.fields import check_map, map_fields, no_content_column
from whyforget.formats.rows import Rows, cells_of, flat_record, not_an_object
from whyforget.formats.text import limits
from whyforget.formats.text.file import File, parse_json
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD

_STRING = r'"(?:[^"\\]|\\.)*"'
_FLAT_VALUE = rf'(?:{_STRING}|[-+.0-9a-zE]+|\[(?:{_STRING}|[^\[\]{{}}"])*\])'
# Without escapes, which Polars does not restore in an object's keys.
_FLAT_OBJECT = r'\{(?:"[^"\\]*"|[^{}"])*\}'
_FIELDS = "|".join(name for name in RECORD if name not in ("content", "metadata"))
_PAIR = (
    rf'"(?:{_FIELDS})"\s*:\s*{_FLAT_VALUE}|"content"\s*:\s*{_STRING}|"metadata"\s*:\s*(?:null|{_FLAT_OBJECT})'
)
_ONLY_FIELDS = rf"^\s*\{{(?:\s*(?:{_PAIR})\s*,?)*\s*\}}\s*$"
# Polars would turn half an emoji into a NUL.
_HALF_AN_EMOJI = r"(?i)\\ud[89a-f]"


class _Renamer:
    """Rewrites records under the native names, and gathers those that cannot be."""

    def __init__(self, file: str, options: ReadOptions) -> None:
        self.file, self.options = file, options
        self.mappings: dict[tuple[str, ...], dict[str, str]] = {}
        self.faults: list[InputError] = []

    def line(self, record: Any, place: Callable[[], str]) -> str:
        if not isinstance(record, dict):
            raise not_an_object(place())
        if (keys := tuple(record)) not in self.mappings:
            self.mappings[keys] = map_fields(keys, self.options.map)
        mapping = self.mappings[keys]
        if isinstance(record.get(mapping.get("content")), dict | list):
            mend = (
                'Write the memory as text in double quotes, or name another key with `map={"content": "KEY"}`'
            )
            raise InputError(place(), "the content is a JSON object or list, not text", mend)
        return flat_record(record, mapping, place)

    def skip(self, fault: InputError) -> None:
        if not self.options.skip_bad_rows:
            raise fault
        self.faults.append(fault)

    def rows(self, cells: pl.DataFrame, locate: Callable[[int], str]) -> Rows:
        keys = dict.fromkeys(key for keys in self.mappings for key in keys)
        if keys:
            check_map(self.file, keys, self.options.map)
            if (
                len(cells)
                and cells["content"].is_null().all()
                and "content" not in map_fields(keys, self.options.map)
            ):
                raise no_content_column(f"{self.file}, {locate(0)}", keys)
        return Rows(self.file, cells, locate, skipped=tuple(self.faults))


def rows_from_records(
    file: str, records: Sequence[Any], locate: Callable[[int], str], options: ReadOptions
) -> Rows:
    renamer, lines, kept = _Renamer(file, options), [], []
    for index, record in enumerate(records):
        try:
            lines.append(renamer.line(record, lambda: f"{file}, {locate(index)}"))  # noqa: B023
            kept.append(index)
        except InputError as fault:
            renamer.skip(fault)
    return renamer.rows(cells_of(lines), lambda index: locate(kept[index]))


def rows_from_json_lines(file: File, options: ReadOptions) -> Rows:
    data = file.utf8 if b"\n" in file.utf8 else file.utf8.replace(b"\r", b"\n")
    if not options.map and (cells := read_clean_lines(data)) is not None:
        return Rows(file.name, cells, lambda index: f"line {index + 1}")
    line = pl.col("line")
    plain = line.str.contains(_ONLY_FIELDS) & ~line.str.contains(_HALF_AN_EMOJI) & (not options.map)
    numbered = pl.read_lines(data).with_row_index("number", offset=1).filter(line.str.contains(r"\S"))
    others = numbered.lazy().select(~plain).collect().to_series().arg_true()
    try:
        return _rows_of_lines(file.name, numbered, others, options, data)
    except (pl.exceptions.PolarsError, _LinesDifferError):
        # Python's parser is slower than Polars', but forgives more and says where a fault is.
        return _rows_of_lines(file.name, numbered, pl.int_range(len(numbered), eager=True), options, data)


class _LinesDifferError(Exception):
    pass


def _rows_of_lines(
    file: str, numbered: pl.DataFrame, others: pl.Series, options: ReadOptions, data: bytes
) -> Rows:
    renamer = _Renamer(file, options)
    if not others.is_empty():
        rewritten: list[str | None] = []
        for number, text in numbered[others].iter_rows():
            try:
                record = parse_json(text.strip().lstrip("\ufeff").removesuffix(","), file, number)
                rewritten.append(renamer.line(record, lambda: f"{file}, line {number}"))  # noqa: B023
            except InputError as fault:
                renamer.skip(fault)
                rewritten.append(None)
        lines = numbered["line"].clone().scatter(others, pl.Series(rewritten, dtype=pl.String))
        numbered = numbered.with_columns(lines).drop_nulls()
        data = numbered["line"].str.join("\n").item().encode()
    cells = pl.read_ndjson(data, schema=dict.fromkeys(RECORD, pl.String)) if len(numbered) else cells_of([])
    if len(cells) != len(numbered):
        raise _LinesDifferError
    numbers = numbered["number"]
    return renamer.rows(cells, lambda index: f"line {numbers[index]}")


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
