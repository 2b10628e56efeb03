"""whyforget's own records, as JSON Lines, a JSON list, or an object that wraps one list."""

import re
from dataclasses import replace
from typing import Any

import polars as pl

from whyforget.formats.fields import map_fields
from whyforget.formats.objects import list_locator, rows_from_json_lines, rows_from_records
from whyforget.formats.reader import Reading, RowReader
from whyforget.formats.rows import Rows
from whyforget.formats.text.file import File, parse_json
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions

_WORDS = r"^[^\[{]*\p{L}[^\[{]*$"


def opens_with(file: File, bracket: bytes) -> bool:
    return re.match(rb"\s*" + re.escape(bracket), file.utf8) is not None


def whole_records(file: File, options: ReadOptions) -> list[Any] | None:
    """The records of a file that is one JSON value; None for JSON Lines."""
    if opens_with(file, b"["):
        return list(file.json())
    first = re.match(rb"\s*([^\r\n]*)\s*(\S?)", file.utf8)
    if not first or not first[1].startswith(b"{"):
        return None
    if first[2] == b"{" and not first[1].rstrip().endswith(b"["):
        return None
    if first[2] and first[1].rstrip().endswith(b"}") and first[2] not in b",]":
        return None
    whole = file.json()
    lists = [
        value for value in whole.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    mapping = map_fields(whole, options.map)
    if len(lists) != 1 or isinstance(whole.get(mapping.get("content")), str):
        return [whole]
    if not isinstance(owner := whole.get(mapping.get("scope")), str | int):
        return lists[0]
    return [
        {mapping["scope"]: owner, **record} if isinstance(record, dict) else record for record in lists[0]
    ]


def first_records(file: File, options: ReadOptions, limit: int) -> list[dict[str, Any]]:
    records = whole_records(file, options)
    if records is None:
        records = []
        for _, line in zip(range(limit), re.finditer(rb"\S[^\r\n]*", file.utf8), strict=False):
            try:
                records.append(parse_json(line[0].decode(errors="replace"), file.name))
            except InputError:
                continue  # the load reports it
    return [record for record in records[:limit] if isinstance(record, dict)]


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
    records = whole_records(file, options)
    if records is None:
        return Reading(with_metadata_signals(rows_from_json_lines(file, options)))
    if opens_with(file, b"["):
        locate = list_locator(file)
    else:
        alone = records[0] is file.json()
        line = file.utf8.count(b"\n", 0, file.utf8.index(b"{")) + 1

        def locate(index: int, /) -> str:
            return f"line {line}" if alone else f"record {index + 1}"

    return Reading(with_metadata_signals(rows_from_records(file.name, records, locate, options)))


JSON_LINES = RowReader("jsonl", lambda file: opens_with(file, b"{"), _read)
JSON_LIST = RowReader("json", lambda file: opens_with(file, b"["), _read)
