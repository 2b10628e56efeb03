"""Files whose rows can be read apart: Parquet, JSON Lines, and the small plain files among such parts."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.store import TIMES, Store
from whyforget.read import files, native, tables
from whyforget.read.dating import dated
from whyforget.read.files import File, opened
from whyforget.read.grid import column_names, parquet_grid
from whyforget.read.pieces import Lines, Piece, Survey, parquet_size, scan
from whyforget.read.registry import store_from
from whyforget.read.rows import Rows
from whyforget.read.workbooks import as_cells, opening
from whyforget.sources.users.tables import KEY_BATCH, Extent, Keys, Table, key_columns, placed

_SAMPLED_BYTES = 2**18


def extent_of(path: Path) -> Extent:
    """A file that cannot be measured is left for its reader to explain."""
    with suppress(InputError), opened(path) as file:
        size, first = path.stat().st_size, file.read(_SAMPLED_BYTES)
        if first.startswith(b"PAR1"):
            return _extent_of_parquet(path, size)
        is_table = path.suffix.lower() in (".csv", ".tsv")
        rows = first.count(b"\n" if is_table else b"\n{") * size // max(1, len(first))
        return Extent(rows, size > files.MAX_FILE_BYTES, file_bytes=size)
    return Extent()


def _extent_of_parquet(path: Path, size: int) -> Extent:
    rows, columns, unpacked = parquet_size(str(path), path)
    is_refused = (
        size > files.MAX_FILE_BYTES or unpacked > files.MAX_UNPACKED_BYTES or rows * columns > files.MAX_CELLS
    )
    return Extent(rows, is_refused, has_columns=True, file_bytes=size)


def table_of(survey: Survey, options: ReadOptions) -> Table:
    is_lines = isinstance(survey.pieces[0], Lines)
    kind = _Parquet if survey.format == tables.PARQUET.name else _Lines if is_lines else _Small
    file = kind(survey, options)
    return Table(file.keys, file.store)


class _Small:
    """A file of one piece, which is read again whenever some of its rows are wanted."""

    def __init__(self, survey: Survey, options: ReadOptions) -> None:
        self.survey, self.options = survey, options
        self.name, self.path = survey.name, survey.pieces[0].path

    def keys(self) -> Iterator[pl.DataFrame]:
        cells = self.survey.pieces[0].read(self.options).cells
        yield Keys(self.name, self.options, is_grid=False)(cells.to_dict(), _numbers(0, cells.height))

    def read(self, rows: pl.DataFrame) -> Rows:
        return placed(self.survey.pieces[0].read(self.options).at(rows["place"]), rows["place"])

    def store(self, rows: pl.DataFrame) -> Store:
        store = store_from(self.read(rows), self.survey.format, self.options)
        return dated(replace(store, fingerprint=self.survey.fingerprint))


class _Parquet(_Small):
    def keys(self) -> Iterator[pl.DataFrame]:
        import pyarrow.parquet

        keys, start = Keys(self.name, self.options, is_grid=True), 0
        with opening(self.name, "Parquet"):
            parquet = pyarrow.parquet.ParquetFile(self.path)
            written = dict(zip(column_names(names := parquet.schema_arrow.names), names, strict=True))
        columns = {field: written[name] for field, name in key_columns(list(written), self.options).items()}
        batches = parquet.iter_batches(KEY_BATCH, columns=list(set(columns.values())))
        while True:
            with opening(self.name, "Parquet"):
                if (batch := next(batches, None)) is None:
                    return
                table = pl.DataFrame(batch)
                cells = {field: _as_key(field, table[name]) for field, name in columns.items()}
            yield keys(cells, _numbers(start, batch.num_rows))
            start += batch.num_rows

    def read(self, rows: pl.DataFrame) -> Rows:
        with opening(self.name, "Parquet"):
            numbered = (
                scan(self.path).with_row_index("\0").filter(pl.col("\0").is_in(rows["place"].implode()))
            )
            table = numbered.drop("\0").collect(engine="streaming")
        grid = parquet_grid(self.name, table, rows["place"] + 1)
        places = rows["place"] if grid.kept is None else rows["place"][grid.kept]
        return placed(tables.read_cells(grid, self.options), places)


def _as_key(field: str, column: pl.Series) -> pl.Series:
    is_time = field in TIMES and column.dtype in (pl.Datetime, pl.Date)
    return column if is_time else as_cells(column.to_frame()).to_series()


class _Lines(_Small):
    """A row's handle is the byte at which it starts."""

    def keys(self) -> Iterator[pl.DataFrame]:
        keys = Keys(self.name, self.options, is_grid=False)
        for piece in self.survey.pieces:
            cells = piece.read(self.options).cells
            yield keys(cells.to_dict(), self._starts(piece, cells.height) + piece.start)

    def _starts(self, piece: Piece, rows: int) -> pl.Series:
        data = piece.data()
        starts = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1)
        if len(starts) != rows:
            encoding = self.options.encoding or "utf-8-sig"
            starts = starts[[bool(line.decode(encoding).strip()) for line in io.BytesIO(data)]]
        return pl.Series(starts, dtype=pl.Int64)

    def read(self, rows: pl.DataFrame) -> Rows:
        first, lines = self.survey.pieces[0], []
        assert isinstance(first, Lines)
        with opened(self.path, self.name) as source:
            for start in rows["handle"]:
                source.seek(start)
                lines.append(source.readline())
        some, top = (
            File(self.name, data, None, self.options.encoding) for data in (b"".join(lines), first.opening)
        )
        reading = native.read_lines(some, top, self.options)
        located = replace(reading, locate=lambda index: self._line_at(rows["handle"][index]))
        return placed(located, rows["place"])

    def _line_at(self, start: int) -> str:
        piece = next(each for each in reversed(self.survey.pieces) if each.start <= start)
        assert isinstance(piece, Lines)
        earlier = replace(piece, size=start - piece.start).data().count(b"\n")
        return f"line {piece.first_line + earlier}"


def _numbers(start: int, length: int) -> pl.Series:
    return pl.int_range(start, start + length, eager=True)
