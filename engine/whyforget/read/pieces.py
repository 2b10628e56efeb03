"""Cuts a store into pieces that can be read separately: the interface, and its form for files."""

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.store import TIMES, Store
from whyforget.read import files, native, tables
from whyforget.read.clues import Clues
from whyforget.read.columns import map_fields
from whyforget.read.files import File, opened
from whyforget.read.grid import column_names, parquet_grid
from whyforget.read.json_shapes import SAMPLED
from whyforget.read.registry import fingerprint_of, read_rows, reader_for
from whyforget.read.rows import Rows
from whyforget.read.workbooks import as_cells, opening

PIECE_BYTES = 64 * files.MEGABYTE
KEY_FIELDS = ("scope", "id", "position", *TIMES)
"""All that must be known of a row to tell whether it bears on a user's answers."""
_ROW_BYTES = 256
"""What a row costs at least once it is read, however well its file packs it."""
_OPENING_BYTES = 2**18
_BLOCK_BYTES = 2**22
_PLAIN = (native.JSON_LINES, native.JSON_LIST, tables.PARQUET, tables.CSV, tables.TSV)
"""Formats whose records owe nothing to those of other users or files."""


class CannotSplitError(Exception):
    """The store must be read whole, by one process. The message is a clause that says why."""


@dataclass(frozen=True)
class Extent:
    """What can be told of a store's size without reading it."""

    memories: int = 0
    """An estimate; 0 where there is none."""
    is_refused: bool = False
    """One process cannot read it whole."""
    has_columns: bool = False
    """Its users can be listed without reading their text."""
    file_bytes: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Piece(ABC):
    """A run of rows of a file or a table, or else the rows that were `picked` from all of it."""

    name: str
    """Of the file, as the user gave it."""
    format: str
    options: ReadOptions
    fingerprint: str = ""
    """That of the store which the whole file would give."""
    scope: str = ""
    """The user that its folder names."""
    size: int = 0
    """In bytes, once unpacked."""
    has_raw_keys: bool = False
    """Its `keys` are a table's cells, which its reader has yet to clean."""
    picked: pl.DataFrame | None = None
    """In order, each row's `handle` and its `place`: its number in the file, from 0."""

    @abstractmethod
    def keys(self) -> Iterator[Mapping[str, pl.Series]]:
        """In batches, those `KEY_FIELDS` that its rows have, and a `handle` that finds each row again."""

    @abstractmethod
    def read(self, clues: Clues | None = None) -> Rows:
        """Picked rows have their `place` among their cells."""


@dataclass(frozen=True)
class Pieces:
    """A source's pieces, and how to read each."""

    name: str
    each: Sequence[Piece]
    stamp: Hashable
    """It differs once anything has been written."""
    finish: Callable[[Store, Collection[str]], Store]
    """Adds what only the source knows, such as the export's date. It is told which files held memories."""
    in_folder: Sequence[Path] = ()
    """All the files of a folder."""


def key_columns(columns: Collection[str], options: ReadOptions) -> dict[str, str]:
    """From each key field that a table has, to its column."""
    mapping = map_fields(list(columns), options.map)
    if inner := [field for field in KEY_FIELDS if options.map.get(field) and field not in mapping]:
        raise CannotSplitError(f"its {inner[0]} is not a column of its own")
    return {field: mapping[field] for field in KEY_FIELDS if field in mapping}


@dataclass(frozen=True, kw_only=True, eq=False)
class _SmallFile(Piece):
    """A file that is not cut: it is read again whenever some of its rows are wanted."""

    path: Path

    def keys(self) -> Iterator[Mapping[str, pl.Series]]:
        cells = self.read().of_user(self.scope).cells
        yield cells.with_columns(handle=pl.int_range(pl.len())).to_dict()

    def read(self, clues: Clues | None = None) -> Rows:
        with opened(self.path, self.name) as source:
            file = File(self.name, source.read(), encoding=self.options.encoding)
        rows = read_rows(file, reader_for(file, self.options), self.options)
        picked = self.picked
        return rows if picked is None else rows.at(picked["place"]).with_columns(picked["place"])


@dataclass(frozen=True, kw_only=True, eq=False)
class _Lines(Piece):
    """The pieces of a JSON Lines file. A row's handle is the byte at which it starts."""

    path: Path
    start: int
    first_line: int
    opening: bytes = field(repr=False)
    """The file's first lines, which show how all of it is written."""

    def keys(self) -> Iterator[Mapping[str, pl.Series]]:
        cells = self._parsed(data := self._data(), self.first_line).of_user(self.scope).cells
        starts = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1)
        if len(starts) != cells.height:
            encoding = self.options.encoding or "utf-8-sig"
            starts = starts[[bool(line.decode(encoding).strip()) for line in io.BytesIO(data)]]
        yield cells.to_dict() | {"handle": pl.Series(starts, dtype=pl.Int64) + self.start}

    def read(self, clues: Clues | None = None) -> Rows:
        if self.picked is None:
            return self._parsed(self._data(), self.first_line)
        starts, lines = self.picked["handle"], []
        with opened(self.path, self.name) as source:
            for start in starts:
                source.seek(start)
                lines.append(source.readline())

        def locate(index: int) -> str:
            return f"line {1 + _newlines(self.name, self.path, 0, starts[index])}"

        return replace(self._parsed(b"".join(lines), 1), locate=locate).with_columns(self.picked["place"])

    def _data(self) -> bytes:
        with opened(self.path, self.name) as source:
            source.seek(self.start)
            return source.read(self.size)

    def _parsed(self, data: bytes, first_line: int) -> Rows:
        encoding = self.options.encoding
        lines = File(self.name, data, None, encoding, first_line)
        if lines.guessed_encoding:  # another piece might get another guess
            mend = "Save it as UTF-8, or give `encoding` a name such as cp1252"
            raise InputError(f"{self.name}, from line {first_line}", "it is not UTF-8", mend)
        return native.read_lines(lines, File(self.name, self.opening, encoding=encoding), self.options)


@dataclass(frozen=True, kw_only=True, eq=False)
class _ParquetRows(Piece):
    has_raw_keys: bool = True
    path: Path
    rows: range

    def keys(self) -> Iterator[Mapping[str, pl.Series]]:
        with opening(self.name, "Parquet"):
            names = self._scan().collect_schema().names()
        written = dict(zip(column_names(names), names, strict=True))
        cells = {"handle": pl.int_range(self.rows.start, self.rows.stop, eager=True)}
        for key, name in key_columns(written, self.options).items():
            with opening(self.name, "Parquet"):
                one = self._scan().select(pl.nth(names.index(written[name])))
                column = one.slice(self.rows.start, len(self.rows)).collect()
                is_time = key in TIMES and column.dtypes[0] in (pl.Datetime, pl.Date)
                cells[key] = (column if is_time else as_cells(column)).to_series()
        yield cells

    def read(self, clues: Clues | None = None) -> Rows:
        with opening(self.name, "Parquet"):
            if self.picked is None:
                places = pl.int_range(self.rows.start, self.rows.stop, eager=True)
                table = self._scan().slice(self.rows.start, len(self.rows)).collect()
            else:
                places = self.picked["place"]
                some = self._scan().with_row_index("\0").filter(pl.col("\0").is_in(places.implode()))
                table = some.drop("\0").collect(engine="streaming")
        grid = parquet_grid(self.name, table, places + 1)
        rows = tables.read_cells(grid, self.options, clues)
        kept = places if grid.kept is None else places[grid.kept]
        return rows if self.picked is None else rows.with_columns(kept)

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)


def extent_of(path: Path) -> Extent:
    """A file that cannot be measured is left for its reader to explain."""
    with suppress(InputError), opened(path) as file:
        size, first = path.stat().st_size, file.read(_OPENING_BYTES)
        is_refused = size > files.MAX_FILE_BYTES
        if first.startswith(b"PAR1"):
            rows, columns, unpacked = _parquet_size(str(path), path)
            is_refused |= unpacked > files.MAX_UNPACKED_BYTES or rows * columns > files.MAX_CELLS
            return Extent(rows, is_refused, has_columns=True, file_bytes=size)
        is_table = path.suffix.lower() in (".csv", ".tsv")
        rows = first.count(b"\n" if is_table else b"\n{") * size // max(1, len(first))
        return Extent(rows, is_refused, file_bytes=size)
    return Extent()


def pieces_of(name: str, path: Path, options: ReadOptions, piece_bytes: int, scope: str) -> list[Piece]:
    """None at all, unless the file is JSON Lines, or Parquet, or small and in another plain format."""
    with opened(path, name) as source:
        size = source.seek(0, io.SEEK_END)
        source.seek(0)
        is_small = size <= piece_bytes
        first = source.read(size if is_small else _OPENING_BYTES) + source.readline(files.MAX_RECORD_BYTES)
    file = File(name, first, encoding=options.encoding)
    reader = reader_for(file, options)
    has_lines = 0 not in first[:4] and b"\n" in first  # UTF-16, which has zeros, cannot be split at a byte
    cuts: list[Callable[..., Piece]]
    if reader is tables.PARQUET:
        cuts = _row_ranges(name, path, piece_bytes)
    elif is_small and reader in _PLAIN:
        cuts = [partial(_SmallFile, size=size)]
    elif reader is native.JSON_LINES and has_lines and not files.is_one_value(file):
        sample = b"".join(islice((line for line in io.BytesIO(first) if line.strip()), SAMPLED))
        cuts = [partial(cut, opening=sample) for cut in _line_ranges(name, path, size, piece_bytes)]
    else:
        return []
    fingerprint = fingerprint_of(_blocks(name, path, 0, size), reader, options, scope)
    return [
        cut(name=name, path=path, format=reader.name, options=options, fingerprint=fingerprint, scope=scope)
        for cut in cuts
    ]


def _blocks(name: str, path: Path, start: int, end: int) -> Iterator[bytes]:
    with opened(path, name) as source:
        source.seek(start)
        for at in range(start, end, _BLOCK_BYTES):
            yield source.read(min(_BLOCK_BYTES, end - at))


def _newlines(name: str, path: Path, start: int, end: int) -> int:
    return sum(block.count(b"\n") for block in _blocks(name, path, start, end))


def _even_cuts(length: int, size: int, piece_bytes: int) -> list[int]:
    pieces = max(1, min(length, math.ceil(size / piece_bytes)))
    return [length * number // pieces for number in range(pieces + 1)]


def _line_ranges(name: str, path: Path, size: int, piece_bytes: int) -> Iterator[Callable[..., Piece]]:
    ends = {0, size}
    with opened(path, name) as source:
        for cut in _even_cuts(size, size, piece_bytes)[1:-1]:
            source.seek(cut)
            while (block := source.readline(_BLOCK_BYTES)) and not block.endswith(b"\n"):
                pass
            ends.add(min(size, source.tell()))
    line = 1
    for start, end in pairwise(sorted(ends)):
        yield partial(_Lines, size=end - start, start=start, first_line=line)
        line += _newlines(name, path, start, end)


def _row_ranges(name: str, path: Path, piece_bytes: int) -> list[Callable[..., Piece]]:
    rows, columns, unpacked = _parquet_size(name, path)
    files.check_table_size(name, 1, columns)
    size = max(rows * _ROW_BYTES, unpacked)
    cuts = list(pairwise(_even_cuts(rows, size, piece_bytes)))
    return [partial(_ParquetRows, size=size // len(cuts), rows=range(*cut)) for cut in cuts]


def _parquet_size(name: str, path: Path) -> tuple[int, int, int]:
    """Its rows, its columns and its bytes once unpacked, from the footer alone."""
    import pyarrow.parquet

    with opening(name, "Parquet"):
        about = pyarrow.parquet.read_metadata(path)
    unpacked = sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups))
    return about.num_rows, about.num_columns, unpacked
