"""Any table (CSV, TSV, Excel, Parquet) as a header and cells of text. Stores, exams and logs share it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from whyforget.formats.text import limits
from whyforget.formats.text.delimited import layout_of, split_rows
from whyforget.formats.text.file import File
from whyforget.formats.text.headers import ROWS_SEARCHED, Row, column_names, count_known, find_header
from whyforget.formats.text.headers import normalise_header as normalise_header
from whyforget.formats.text.packed import (
    Sheet,
    as_cells,
    is_parquet,
    is_workbook,
    opening,
    read_parquet,
    read_sheets,
)
from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count, shorten

_JSON_OR_TOML = re.compile(rb"(?:\s*+#[^\n]*+)*+\s*+(?:[\[{]|(?!sep=)[\w.-]+ *=)")


@dataclass(frozen=True)
class Grid:
    file: str
    cells: pl.DataFrame
    """Text under the header's own names. An empty cell is null; empty rows and repeated headers are gone."""
    numbers: pl.Series
    """Each row's line or row number in the file."""
    unit: str = "line"
    skipped: tuple[InputError, ...] = ()
    """Rows that did not fit the header or showed an error, with `skip_bad_rows`."""
    notices: tuple[Notice, ...] = ()

    def locate(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"

    def place(self, index: int) -> str:
        return f"{self.file}, {self.locate(index)}"


def is_table(file: File, known: Collection[str] = ()) -> bool:
    if file.is_binary:
        return is_parquet(file) or is_workbook(file)
    layout = layout_of(file, known)
    if layout.known > 1:
        return True
    if not layout.head or _JSON_OR_TOML.match(file.utf8):
        return False
    one_name = len(layout.head) > 1 and re.fullmatch(r"\w+( \w+)?\s*", ",".join(layout.head[0]))
    return bool(layout.known or one_name or (layout.regular >= 0.5 and len(layout.head) > 1))


def read_grid(file: File, options: ReadOptions, known: Collection[str]) -> Grid:
    """`known` holds names that the header may have, which tell it from a title above it."""
    file = file.with_encoding(options.encoding)
    if is_parquet(file):
        table = read_parquet(file)
        return parquet_grid(file.name, table, pl.int_range(1, len(table) + 1, eager=True))
    if is_workbook(file):
        return _read_workbook(file, options, known)
    layout = layout_of(file, known)
    if not layout.head:
        raise _empty(file.name)
    top = layout.head[: find_header(layout.head, known) + 1]
    limits.check_table_size(file.name, 1, len(top[-1]))
    cells, lines, faults = split_rows(file, layout, len(top[-1]), len(top))
    if faults and not options.skip_bad_rows:
        raise faults[0]
    return _tidy(file.name, list(top), cells, lines, "line", tuple(faults))


def parquet_grid(file: str, table: pl.DataFrame, numbers: pl.Series) -> Grid:
    """Some rows of a Parquet file, with their numbers in it."""
    with opening(file, "Parquet"):
        cells = as_cells(table)
    return _tidy(file, [cells.columns], cells, numbers, "row")


def _empty(file: str) -> InputError:
    return InputError(file, "the table is empty", "Export it again, or choose another file")


def _has_text(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False)).to_series()


def _read_workbook(file: File, options: ReadOptions, known: Collection[str]) -> Grid:
    sheets = read_sheets(file, options.sheet)
    used = {name: _has_text(sheet.cells).arg_true() for name, sheet in sheets.items() if sheet.cells.width}
    heads = {
        name: sheets[name].cells[rows[:ROWS_SEARCHED]].rows() for name, rows in used.items() if len(rows)
    }
    if not heads:
        raise _empty(file.name)
    name = max(heads, key=lambda name: max(count_known(row, known) for row in heads[name]))
    top: list[Row] = list(heads[name][: find_header(heads[name], known) + 1])
    notices: tuple[Notice, ...] = ()
    if others := ", ".join(repr(other) for other in heads if other != name):
        notices = (Notice("other-sheets", f"Sheet {name!r} was read, not {others}. Choose with `sheet`."),)
    unit = f"sheet {name!r}, row" if others else "row"
    broken = _broken_rows(sheets[name], used[name][len(top) - 1], known)
    mend = "Mend the formula, or clear the cell"
    faults = tuple(
        InputError(f"{file.name}, {unit} {row + 1}", f"{column} shows an error in place of a value", mend)
        for row, column in broken.items()
    )
    if faults and not options.skip_bad_rows:
        raise faults[0]
    body = used[name][len(top) :]
    body = body.filter(~body.is_in(list(broken)))
    return _tidy(file.name, top, sheets[name].cells[body], body + 1, unit, faults, notices)


def _broken_rows(sheet: Sheet, header_row: int, known: Collection[str]) -> dict[int, str]:
    """Rows with an error under a known name, and that name. Read as empty, it could unpin a memory."""
    header = sheet.cells.row(header_row)
    names = {column: name.strip() for column, name in enumerate(header) if count_known([name], known)}
    return {
        row: names[column] for row, column in sorted(sheet.broken) if row > header_row and column in names
    }


def _tidy(
    file: str,
    top: list[Row],
    cells: pl.DataFrame,
    numbers: pl.Series,
    unit: str,
    skipped: tuple[InputError, ...] = (),
    notices: tuple[Notice, ...] = (),
) -> Grid:
    *titles, header = top
    if not cells.width:
        raise _empty(file)
    cells.columns = names = column_names(header)
    text = (pl.when(pl.col(name).str.contains(r"\S")).then(pl.col(name)) for name in names)
    cells = cells.select(column.str.replace_all("\r\n", "\n", literal=True) for column in text)
    labels = {
        name: label.strip() for name, label in zip(names, header, strict=True) if label and label.strip()
    }
    keep = _has_text(cells)
    if len(labels) > 1:
        same = (pl.col(name).str.strip_chars(" \ufeff").eq_missing(label) for name, label in labels.items())
        keep &= ~cells.select(pl.all_horizontal(same)).to_series()
    cells = cells.drop(name for name in names if name not in labels and cells[name].is_null().all())
    if titles:
        first = shorten(" ".join(filter(None, titles[0])), 60)
        message = f"{count(len(titles), 'row')} above the header, from {first!r}, counted as a title."
        notices += (Notice("title-rows", message),)
    return Grid(file, cells.filter(keep), numbers.filter(keep), unit, skipped, notices)
