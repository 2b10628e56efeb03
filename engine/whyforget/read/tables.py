"""Stores saved as CSV, TSV, Excel or Parquet, or kept in a table of a database."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError, NotAStoreError, choose_from
from whyforget.model.reading import ReadOptions
from whyforget.model.text import shorten
from whyforget.read.clues import Clues
from whyforget.read.columns import KNOWN, check_map, first_named, map_fields, no_content_column
from whyforget.read.files import File, json_or, parse_json
from whyforget.read.grid import is_table, layout_of, read_grid
from whyforget.read.json_shapes import CREWAI_TASK, SAMPLED, flat, json_in, sample_columns, value_at
from whyforget.read.reader import RowReader
from whyforget.read.rows import (
    Object,
    Rows,
    as_text,
    dump_json,
    merged_metadata,
    numbered,
    with_metadata_signals,
)
from whyforget.read.sqlite import is_database, read_table, table_names
from whyforget.read.systems.fields import each, labels, worth_keeping
from whyforget.read.values import NO_VALUE
from whyforget.read.workbooks import is_parquet, is_workbook


def no_known_store(name: str, kind: str, tables: Sequence[str]) -> InputError:
    listed = ", ".join(repr(shorten(table, 64)) for table in tables[:20])
    more = f" and {len(tables) - 20:,} more" if len(tables) > 20 else ""
    holds = f"its tables are {listed}{more}" if tables else "it has no tables"
    mend = "Name the one that holds the memories with `table`" if tables else "Check that it is the agent's"
    return NotAStoreError(name, f"this {kind} is not a store in any known format; {holds}", mend)


def no_such_table(name: str, options: ReadOptions, tables: Sequence[str]) -> InputError:
    mend = f"Correct `table`. {choose_from(options.table or '', tables)}" if tables else "It has none at all"
    return NotAStoreError(name, f"it has no table {options.table!r}", mend)


def grid_of(name: str, rows: Sequence[Object]) -> Rows:
    if not rows:
        raise EmptyStoreError(name, "the table holds no memories", "Check that the agent writes to this one")
    names = [column for column in rows[0] if column != "vector" and worth_keeping(column, True)]
    columns = {column: _decoded(each(str, [row[column] for row in rows])) for column in names}
    if "topics" in columns and not columns.keys() & {"topic", "category"}:  # agno's
        topics = columns["topics"]
        columns["topic"] = each(lambda it: labels(json_or(it, it)) if it.startswith("[") else it, topics)
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    cells = cells.select(column.set(~column.str.contains(r"\S").fill_null(False), None) for column in cells)
    return Rows(name, cells, numbered("row", range(1, len(rows) + 1)))


def _decoded(cells: list[Any]) -> list[Any]:
    """A column that was written as JSON has quotes around every text, and `null` for none."""
    if all(cell in (None, "null") or cell.startswith(('"', "[", "{")) for cell in cells):
        with suppress(InputError):
            values = each(lambda cell: parse_json(cell, ""), cells)
            pairs = zip(values, cells, strict=True)
            return [value if isinstance(value, str | None) else cell for value, cell in pairs]
    return cells


def store_grid(file: File, options: ReadOptions) -> Rows:
    if not is_database(file):
        return read_grid(file, options, KNOWN | _paths(options))
    names = table_names(file)
    if options.table is None:
        raise no_known_store(file.name, "SQLite database", names)
    if options.table not in names:
        raise no_such_table(file.name, options, names)
    return grid_of(file.name, read_table(file, options.table, set()))


def _paths(options: ReadOptions) -> set[str]:
    return {column for column in options.map.values() if column}


def with_paths(grid: Rows, options: ReadOptions) -> Rows:
    """With a column for each dotted path of `map` that leads into a column of JSON."""
    for path in sorted(_paths(options) - set(grid.cells.columns)):
        outer, _, inner = path.partition(".")
        if inner and (column := map_fields(grid.cells.columns, {"content": outer}).get("content")):
            values = [as_text(value_at(json_in(cell), inner)) for cell in grid.cells[column]]
            if any(values):
                grid = grid.with_columns(pl.Series(path, values, dtype=pl.String))
    return _unpacked(grid, options)


def _unpacked(grid: Rows, options: ReadOptions) -> Rows:
    """With the text taken out of a column that holds a whole object, as agno's and CrewAI's do."""
    mapping = map_fields(grid.cells.columns, options.map)
    is_crewai = first_named(grid.cells.columns, [CREWAI_TASK])
    holder = mapping.get("content") or (is_crewai and mapping.get("metadata"))
    if not holder or holder == "content" or not grid.cells[holder].str.starts_with("{").any():
        return grid
    rows = [flat(row, options.map) for row in grid.cells.iter_rows(named=True)]
    names = dict.fromkeys((name for row in rows for name in row), pl.String)
    return replace(grid, cells=pl.DataFrame({n: [as_text(row.get(n)) for row in rows] for n in names}, names))


def sample_of(grid: Rows) -> dict[str, list[str | None]]:
    """The first values of each column, then of each path into a column of JSON."""
    rows = grid.cells.head(SAMPLED).to_dicts()
    inner = sample_columns([{name: json_in(cell) for name, cell in row.items()} for row in rows])
    return inner | {name: [row[name] for row in rows] for name in grid.cells.columns}


def _read(file: File, options: ReadOptions) -> Rows:
    return read_cells(store_grid(file, options), options)


def read_cells(grid: Rows, options: ReadOptions, clues: Clues | None = None) -> Rows:
    """From the table's own columns to record fields."""
    grid = with_paths(grid, options)
    check_map(grid.file, grid.cells.columns, options.map)
    mapping = map_fields(grid.cells.columns, options.map)
    if "content" not in mapping:
        raise no_content_column(grid.file, grid.cells.columns, sample_of(grid))
    cells = {field: cleaned(field, grid.cells[column], clues) for field, column in mapping.items()}
    others = grid.cells.drop(set(mapping.values()))
    if "metadata" in cells:
        extras = others.iter_rows(named=True) if others.width else ({} for _ in range(len(grid.cells)))
        pairs = zip(cells["metadata"], extras, strict=True)
        kept = (merged_metadata(given, extra) for given, extra in pairs)
        cells["metadata"] = pl.Series([dump_json(one) if one else None for one in kept], dtype=pl.String)
    elif others.width:
        any_given = pl.any_horizontal(pl.all().is_not_null())
        encoded = pl.when(any_given).then(pl.struct(pl.all()).struct.json_encode())
        cells["metadata"] = others.select(encoded).to_series()
    return with_metadata_signals(replace(grid, cells=pl.DataFrame(cells), labels=mapping))


def cleaned(field: str, cells: pl.Series, clues: Clues | None = None) -> pl.Series:
    """Undo what a spreadsheet does to names and ids."""
    cells = cells.str.strip_chars()
    if field in ("type", "topic", "superseded_by", "metadata"):
        cells = cells.set(cells.str.contains(NO_VALUE).fill_null(False), None)
    if field in ("scope", "type", "topic"):
        cells = cells.str.normalize("NFC")
    if field == "type":
        return cells.str.to_lowercase()
    if field in ("id", "scope", "superseded_by", "derived_from"):
        cells = cells.str.replace(r'^="([^"]*)"$', "$1")
        # 7.0 is the id 7, unless ids such as 7.1 show that the point belongs to them.
        clues, question = clues or Clues(), f"point in {field}"
        clues.note(question, signs := ["belongs"] * cells.str.contains(r"^\d+\.(?:[1-9]|\d\d)").any())
        if cells.str.ends_with(".0").any() and not clues.about(question, signs):
            return cells.str.replace(r"^(\d+)\.0$", "$1")
    return cells


def _is_text_table(file: File) -> bool:
    return not file.is_binary and is_table(file, KNOWN)


CSV = RowReader("csv", _is_text_table, _read)
TSV = RowReader("tsv", lambda file: _is_text_table(file) and layout_of(file, KNOWN)[0] == "\t", _read)
EXCEL = RowReader("excel", is_workbook, _read)
PARQUET = RowReader("parquet", is_parquet, _read)
SQLITE = RowReader("sqlite-table", is_database, _read)
