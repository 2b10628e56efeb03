"""Workbooks and Parquet files as cells of text. Sizes are checked before anything is unpacked."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from whyforget.formats.text import limits
from whyforget.formats.text.file import OLD_OFFICE, ZIP, File
from whyforget.model.errors import InputError, choose_from

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

_FILLED_CELL = r'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*[^/>]>|<(?:\w+:)?c r="[A-Z]{1,3}[0-9]{1,9}">'


@dataclass(frozen=True)
class Sheet:
    cells: pl.DataFrame
    broken: list[tuple[int, int]]
    """The row and column of each cell that shows an error. #N/A is none: it means "no value"."""


def is_parquet(file: File) -> bool:
    return file.is_binary and file.data.startswith(b"PAR1")


def is_workbook(file: File) -> bool:
    if file.data.startswith(ZIP):
        return b"xl/workbook" in file.data or b"opendocument.spreadsheet" in file.data[:200]
    return file.data.startswith(OLD_OFFICE)


@contextmanager
def _opening(file: File, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust library is not an Exception
        problem = f"it cannot be opened as {kind}: it may be damaged or have a password"
        raise InputError(file.name, problem, "Save it again, or export it as CSV") from error


def read_sheets(file: File, wanted: str | None) -> dict[str, Sheet]:
    """The sheet that was asked for, or every visible one, from row 1. Formulas give their saved values."""
    import fastexcel

    with _opening(file, "a workbook"):
        if file.data.startswith(ZIP):
            _check_archive(file)
        book = fastexcel.read_excel(file.data)
        names = [name for name in book.sheet_names if wanted is None or name.lower() == wanted.lower()]
        if wanted is not None and not names:
            raise InputError(
                file.name, f"there is no sheet {wanted!r}", choose_from(wanted, book.sheet_names)
            )
        sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
        return {sheet.name: _sheet(sheet) for sheet in sheets if wanted or sheet.visible == "visible"}


def sheet_names(file: File) -> list[str]:
    import fastexcel

    with _opening(file, "a workbook"):
        if file.data.startswith(ZIP):
            _check_archive(file)
        return fastexcel.read_excel(file.data).sheet_names


def _sheet(sheet: "ExcelSheet") -> Sheet:
    if not sheet.width:
        return Sheet(pl.DataFrame(), [])
    cells, unread = sheet.to_arrow_with_errors()
    errors = (cell for cell in (unread.errors if unread else ()) if "Error(" in cell.detail)
    broken = [cell.offset_position for cell in errors if "Error(NA)" not in cell.detail]
    return Sheet(pl.DataFrame(cells), broken)


def _check_archive(file: File) -> None:
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        limits.check_unpacked_size(file.name, sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    # A sheet is held as a full rectangle, so one far cell can ask for all the memory.
                    rows = columns = 0
                    while chunk := sheet.read(8 * limits.MEGABYTE):
                        found = pl.Series([chunk.decode("latin-1")]).str.extract_all(_FILLED_CELL)[0]
                        for letters in found.str.extract(r'r="([A-Z]+)').unique():
                            number = sum(26**n * (ord(c) - 64) for n, c in enumerate(reversed(letters)))
                            columns = max(columns, number)
                        if len(found):
                            rows = max(rows, int(found.tail(1).str.extract(r'r="[A-Z]+([0-9]+)').item()))
                        limits.check_table_size(file.name, rows, columns)


def read_parquet(file: File) -> pl.DataFrame:
    import pyarrow.parquet

    with _opening(file, "Parquet"):
        parquet = pyarrow.parquet.ParquetFile(io.BytesIO(file.data))
        about = parquet.metadata
        limits.check_table_size(file.name, about.num_rows, about.num_columns)
        groups = (about.row_group(number) for number in range(about.num_row_groups))
        limits.check_unpacked_size(file.name, sum(group.total_byte_size for group in groups))
        frames, size = [], 0
        # A repeated value is stored once, so the true size shows only as it is read.
        for batch in parquet.iter_batches(batch_size=1024):
            size += batch.nbytes
            limits.check_unpacked_size(file.name, size)
            batch.validate(full=True)
            frames.append(pl.DataFrame(batch))
        table = pl.concat(frames, rechunk=True) if frames else pl.DataFrame()
        return pl.DataFrame([_as_text(column) for column in table])


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        encoded = column.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
        text = encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
        return text.set(column.is_null(), None).alias(column.name)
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
