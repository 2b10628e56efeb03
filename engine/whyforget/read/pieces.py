"""A file of any size, cut into pieces that can be read apart."""

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.read import files, native, tables
from whyforget.read.clues import Clues
from whyforget.read.files import File, opened
from whyforget.read.grid import parquet_grid
from whyforget.read.json_shapes import SAMPLED
from whyforget.read.reader import RowReader
from whyforget.read.registry import fingerprint_of, read_rows, reader_for
from whyforget.read.rows import Rows
from whyforget.read.workbooks import opening

PIECE_BYTES = 64 * files.MEGABYTE
ROW_BYTES = 256
"""What a row costs at least once it is read, however well its file packs it."""
_OPENING_BYTES = 2**18
_BLOCK_BYTES = 2**22
_PLAIN = (native.JSON_LINES, native.JSON_LIST, tables.PARQUET, tables.CSV, tables.TSV)
"""Formats whose records owe nothing to those of other users or files."""


class CannotSplitError(Exception):
    """The store must be read whole, by one process. The message is a clause that says why."""


@dataclass(frozen=True, kw_only=True)
class Piece(ABC):
    name: str
    """As the user gave it."""
    path: Path
    size: int
    """In bytes, once unpacked."""
    start: int = 0
    """Its first byte, or in Parquet its first row."""

    def data(self) -> bytes:
        with opened(self.path, self.name) as source:
            source.seek(self.start)
            return source.read(self.size)

    @abstractmethod
    def read(self, options: ReadOptions, clues: Clues | None = None) -> Rows: ...


@dataclass(frozen=True, kw_only=True)
class WholeFile(Piece):
    def read(self, options: ReadOptions, clues: Clues | None = None) -> Rows:
        file = File(self.name, self.data(), encoding=options.encoding)
        return read_rows(file, reader_for(file, options), options)


@dataclass(frozen=True, kw_only=True)
class Lines(Piece):
    first_line: int
    opening: bytes = field(repr=False)

    def read(self, options: ReadOptions, clues: Clues | None = None) -> Rows:
        lines = File(self.name, self.data(), None, options.encoding, self.first_line)
        if lines.guessed_encoding:  # another piece might get another guess
            mend = "Save it as UTF-8, or give `encoding` a name such as cp1252"
            raise InputError(f"{self.name}, from line {self.first_line}", "it is not UTF-8", mend)
        return native.read_lines(lines, File(self.name, self.opening, encoding=options.encoding), options)


@dataclass(frozen=True, kw_only=True)
class ParquetRows(Piece):
    rows: int

    def read(self, options: ReadOptions, clues: Clues | None = None) -> Rows:
        with opening(self.name, "Parquet"):
            table = scan(self.path).slice(self.start, self.rows).collect()
        grid = parquet_grid(self.name, table, pl.int_range(len(table), eager=True) + self.start + 1)
        return tables.read_cells(grid, options, clues)


def scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def parquet_size(name: str, path: Path) -> tuple[int, int, int]:
    """Its rows, its columns and its bytes once unpacked, from the footer alone."""
    import pyarrow.parquet

    with opening(name, "Parquet"):
        about = pyarrow.parquet.read_metadata(path)
    unpacked = sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups))
    return about.num_rows, about.num_columns, unpacked


@dataclass(frozen=True)
class Survey:
    name: str
    format: str
    fingerprint: str
    """That of the store which the file alone would give."""
    pieces: tuple[Piece, ...]
    scope: str = ""
    """The user that its folder names."""


def survey(
    name: str, path: Path, options: ReadOptions, piece_bytes: int = PIECE_BYTES, scope: str = ""
) -> Survey | None:
    """None unless the file is JSON Lines, or Parquet, or small and in another plain format."""
    with opened(path, name) as source:
        size = source.seek(0, 2)
        source.seek(0)
        is_small = size <= piece_bytes
        first = source.read(size if is_small else _OPENING_BYTES) + source.readline(files.MAX_RECORD_BYTES)
    file = File(name, first, encoding=options.encoding)
    reader = reader_for(file, options)
    pieces: tuple[Piece, ...]
    if reader is tables.PARQUET:
        pieces = _row_ranges(name, path, piece_bytes)
    elif is_small and reader in _PLAIN:
        pieces = (WholeFile(name=name, path=path, size=size),)
    elif _holds_lines(file, reader):
        sample = b"".join(islice((line for line in io.BytesIO(first) if line.strip()), SAMPLED))
        pieces = tuple(_line_ranges(name, path, size, sample, piece_bytes))
    else:
        return None
    fingerprint = fingerprint_of(_blocks(name, path, size), reader, options, scope)
    return Survey(name, reader.name, fingerprint, pieces, scope)


def _holds_lines(opening: File, reader: RowReader) -> bool:
    splits_at_a_byte = 0 not in opening.data[:4] and b"\n" in opening.data  # unlike UTF-16
    return reader is native.JSON_LINES and splits_at_a_byte and not files.is_one_value(opening)


def _blocks(name: str, path: Path, size: int, start: int = 0) -> Iterator[bytes]:
    with opened(path, name) as source:
        source.seek(start)
        for at in range(0, size, _BLOCK_BYTES):
            yield source.read(min(_BLOCK_BYTES, size - at))


def _even_cuts(length: int, size: int, piece_bytes: int) -> list[int]:
    pieces = max(1, min(length, math.ceil(size / piece_bytes)))
    return [length * number // pieces for number in range(pieces + 1)]


def _line_ranges(name: str, path: Path, size: int, opening: bytes, piece_bytes: int) -> Iterator[Lines]:
    ends = {0, size}
    with opened(path, name) as source:
        for cut in _even_cuts(size, size, piece_bytes)[1:-1]:
            source.seek(cut)
            while (block := source.readline(_BLOCK_BYTES)) and not block.endswith(b"\n"):
                pass
            ends.add(min(size, source.tell()))
    line = 1
    for start, end in pairwise(sorted(ends)):
        yield Lines(name=name, path=path, size=end - start, start=start, first_line=line, opening=opening)
        line += sum(block.count(b"\n") for block in _blocks(name, path, end - start, start))


def _row_ranges(name: str, path: Path, piece_bytes: int) -> tuple[ParquetRows, ...]:
    rows, columns, unpacked = parquet_size(name, path)
    files.check_table_size(name, 1, columns)
    size = max(rows * ROW_BYTES, unpacked)
    cuts = _even_cuts(rows, size, piece_bytes)
    return tuple(
        ParquetRows(name=name, path=path, size=size // (len(cuts) - 1), start=start, rows=end - start)
        for start, end in pairwise(cuts)
    )
