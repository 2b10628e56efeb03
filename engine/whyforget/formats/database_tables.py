"""Any table of a database as a grid of text, like a spreadsheet's."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from whyforget.formats.systems.fields import Object, each, labels, worth_keeping
from whyforget.formats.text.file import parse_json
from whyforget.formats.text.grid import Grid
from whyforget.model.errors import InputError, NotAStoreError, choose_from
from whyforget.model.reading import ReadOptions
from whyforget.model.text import shorten


def no_known_store(name: str, kind: str, tables: Sequence[str]) -> InputError:
    listed = ", ".join(repr(shorten(table, 64)) for table in tables[:20])
    more = f" and {len(tables) - 20:,} more" if len(tables) > 20 else ""
    holds = f"its tables are {listed}{more}" if tables else "it has no tables"
    mend = "Name the one that holds the memories with `table`" if tables else "Check that it is the agent's"
    return NotAStoreError(name, f"this {kind} is not a store in any known format; {holds}", mend)


def no_such_table(name: str, options: ReadOptions, tables: Sequence[str]) -> InputError:
    mend = f"Correct `table`. {choose_from(options.table or '', tables)}" if tables else "It has none at all"
    return NotAStoreError(name, f"it has no table {options.table!r}", mend)


def grid_of(name: str, rows: Sequence[Object]) -> Grid:
    if not rows:
        raise NotAStoreError(name, "the table holds no memories", "Choose another with `table`")
    names = [column for column in rows[0] if column != "vector" and worth_keeping(column, True)]
    columns = {column: _decoded(each(str, [row[column] for row in rows])) for column in names}
    if "topics" in columns and not columns.keys() & {"topic", "category"}:  # agno's
        columns["topic"] = each(_topic, columns["topics"])
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    cells = cells.select(column.set(~column.str.contains(r"\S").fill_null(False), None) for column in cells)
    return Grid(name, cells, pl.int_range(1, len(rows) + 1, eager=True), "row")


def _decoded(cells: list[Any]) -> list[Any]:
    """A column that was written as JSON has quotes around every text, and `null` for none."""
    if all(cell in (None, "null") or cell.startswith(('"', "[", "{")) for cell in cells):
        with suppress(InputError):
            values = each(lambda cell: parse_json(cell, ""), cells)
            pairs = zip(values, cells, strict=True)
            return [value if isinstance(value, str | None) else cell for value, cell in pairs]
    return cells


def _topic(cell: str) -> str | None:
    with suppress(InputError):
        return labels(parse_json(cell, "")) if cell.startswith("[") else cell
    return cell
