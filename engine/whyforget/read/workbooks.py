"""Workbooks and Parquet files as cells of text. Sizes are checked before anything is unpacked."""

import fnmatch
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl

from whyforget.model.errors import InputError, choose_from
from whyforget.read import files
from whyforget.read.files import OLD_OFFICE, ZIP, File
from whyforget.read.rows import nested_as_text

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_FILLED_CELL = r"<(?:\w+:)?c(?:\s[^>]*[^/>])?>\s*<[^/][^>]*>[0-9]*"
_ADDRESS = r"""\sr=["']([A-Z]{1,3})([0-9]{1,9})"""
_SHARED_TEXT = r"(?s)<(?:\w+:)?si(?:\s*/>|\b.*?</(?:\w+:)?si>)"


# What a workbook may ask for, beyond what is in proportion to its contents.
_MAX_EMPTY_CELLS = 10_000_000
_MAX_REPEATED_BYTES = 100 * files.MEGABYTE

Sheet = tuple[pl.DataFrame, list[tuple[int, int]]]
"""Its cells, and the row and column of each that shows an error. #N/A is none: it means "no value"."""


def is_parquet(file: File) -> bool:
    return file.is_binary and file.data.startswith(b"PAR1")


def is_workbook(file: File) -> bool:
    if file.data.startswith(ZIP):
        return b"xl/workbook" in file.data or b"opendocument.spreadsheet" in file.data[:200]
    return file.data.startswith(OLD_OFFICE)


@contextmanager
def opening(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust library is not an Exception
        problem = f"it cannot be opened as {kind}: it may be damaged or have a password"
        raise InputError(name, problem, "Save it again, or export it as CSV") from error


def _workbook(file: File) -> "ExcelReader":
    import fastexcel

    with opening(file.name, "a workbook"):
        if file.data.startswith(ZIP):
            _check_archive(file)
        return fastexcel.read_excel(file.data)


def sheet_names(file: File) -> list[str]:
    return _workbook(file).sheet_names


def read_sheets(file: File, wanted: str | None) -> dict[str, Sheet]:
    """The sheet that was asked for, or every visible one, from row 1. Formulas give their saved values."""
    book, sheets = _workbook(file), dict[str, Sheet]()
    names = [name for name in book.sheet_names if wanted is None or name.lower() == wanted.lower()]
    if wanted is not None and not names:
        raise InputError(file.name, f"there is no sheet {wanted!r}", choose_from(wanted, book.sheet_names))
    with opening(file.name, "a workbook"):
        for name in names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width and (wanted or sheet.visible == "visible"):
                cells, unread = sheet.to_arrow_with_errors()
                errors = (cell for cell in (unread.errors if unread else ()) if "Error(" in cell.detail)
                broken = [cell.offset_position for cell in errors if "Error(NA)" not in cell.detail]
                sheets[name] = pl.DataFrame(cells), broken
    return sheets


def _check_archive(file: File) -> None:
    """A sheet is held as a full rectangle, with a copy of a shared text in each cell that shows it."""
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        files.check_unpacked_size(file.name, unpacked)
        sizes = pl.Series(dtype=pl.Int64)
        for name in fnmatch.filter(archive.namelist(), "xl/[sS]hared[sS]trings.xml"):
            for texts in _elements(archive, name, _SHARED_TEXT, b"si"):
                sizes.append(texts.str.len_chars().cast(pl.Int64))
        area = filled = text = 0
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            rows, letters = 0, "A"
            for cells in _elements(archive, name, _FILLED_CELL, b"c"):
                at = cells.str.extract_groups(_ADDRESS).struct.unnest().drop_nulls()
                rows = max([rows, *at["2"].cast(pl.Int64).top_k(1)])
                letters = max([letters, *at["1"].unique()], key=_column_number)
                shared = cells.filter(cells.str.contains(r"""\st=["']s["']""")).str.extract("[0-9]*$", 0)
                text += int(sizes.gather(shared.cast(pl.UInt32, strict=False), null_on_oob=True).sum())
                filled += len(cells)
                files.check_table_size(file.name, rows, _column_number(letters))
                if text > _MAX_REPEATED_BYTES + 2 * unpacked:
                    limit = files.megabytes(_MAX_REPEATED_BYTES)
                    problem = f"the text that its cells repeat is over the limit of {limit}"
                    mend = "Remove the long text that is copied down many rows, or save it as CSV"
                    raise InputError(file.name, problem, mend)
            area += rows * _column_number(letters)
            if area > _MAX_EMPTY_CELLS + 10 * filled:
                limit = f"{_MAX_EMPTY_CELLS:,} empty cells"
                problem = f"a sheet reaches to cell {letters}{rows}, and is over the limit of {limit}"
                raise InputError(file.name, problem, "Delete the stray cells far below or beside the table")


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters)))


def _elements(archive: zipfile.ZipFile, name: str, pattern: str, tag: bytes) -> Iterator[pl.Series]:
    """A part's matches, a piece at a time. Each piece ends where a `tag` does."""
    rest = b""
    with archive.open(name) as part:
        while piece := part.read(8 * files.MEGABYTE):
            rest += piece
            if whole := re.match(rb"(?s).*</(?:\w+:)?%b>" % tag, rest):
                yield pl.Series([whole[0].decode("latin-1")]).str.extract_all(pattern)[0]
                rest = rest[whole.end() :]


def read_parquet(file: File) -> pl.DataFrame:
    import pyarrow.parquet

    with opening(file.name, "Parquet"):
        parquet = pyarrow.parquet.ParquetFile(io.BytesIO(file.data))
        about = parquet.metadata
        files.check_table_size(file.name, about.num_rows, about.num_columns)
        groups = (about.row_group(number) for number in range(about.num_row_groups))
        files.check_unpacked_size(file.name, sum(group.total_byte_size for group in groups))
        frames, size = [], 0
        # A repeated value is stored once, so the true size shows only as it is read.
        for batch in parquet.iter_batches(batch_size=1024):
            size += batch.nbytes
            files.check_unpacked_size(file.name, size)
            batch.validate(full=True)
            frames.append(pl.DataFrame(batch))
        return pl.concat(frames, rechunk=True) if frames else pl.DataFrame(parquet.schema_arrow.empty_table())


def as_cells(table: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_as_text(column) for column in table])


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        return nested_as_text(column)
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:
            return column.bin.encode("hex")
    return column.cast(pl.String)
