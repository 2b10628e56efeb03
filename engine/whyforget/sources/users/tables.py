"""What a source provides so that some of its rows can be read without the rest."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD, TIME
from whyforget.model.store import TIMES, Store
from whyforget.read.columns import map_fields
from whyforget.read.pieces import CannotSplitError
from whyforget.read.rows import Rows
from whyforget.read.tables import cleaned
from whyforget.read.values import YEAR_LAST, Spelling, read_column, trimmed

KEY_FIELDS = ("scope", "id", "position", *TIMES)
KEY_BATCH = 250_000
_NOT_PLAIN = r"[^0-9A-Za-z_:@/-]|^$"
"""Any other name needs no cleaning."""


@dataclass(frozen=True)
class Table:
    """A file, or a table of a database."""

    batches: Callable[[], Iterable[pl.DataFrame]]
    """Every row in order, a batch at a time, as `Keys` gives them."""
    read: Callable[[pl.DataFrame], Store]
    """Some rows in order, given each one's `handle`, which finds it, and `place`, its number from 0."""


@dataclass(frozen=True)
class Tables:
    tables: Sequence[Table]
    joined: Callable[[Sequence[Store]], Store]
    """From some rows of each table to one store."""
    stamp: Hashable
    """It differs once anything has been written."""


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


def key_columns(columns: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """From each key field that a table has, to its column."""
    mapping = map_fields(columns, options.map)
    if inner := [field for field in KEY_FIELDS if options.map.get(field) and field not in mapping]:
        raise CannotSplitError(f"its {inner[0]} is not a column of its own")
    return {field: mapping[field] for field in KEY_FIELDS if field in mapping}


class Keys:
    """Reads the key fields of one table, batch after batch, as its reader would read them all at once."""

    def __init__(self, name: str, options: ReadOptions, *, is_grid: bool) -> None:
        self.name, self.options, self.is_grid = name, options, is_grid
        self._endings: dict[str, set[bool]] = {"scope": set(), "id": set()}

    def __call__(self, cells: Mapping[str, pl.Series], handles: pl.Series) -> pl.DataFrame:
        """The `KEY_FIELDS` and a `handle`. A `decisive` row changes how others are read, so it always is."""
        given = {
            field: self._read(field, cells[field])
            for field in KEY_FIELDS
            if field in cells and cells[field].null_count() < len(handles)
        }
        absent = {field: pl.lit(None, RECORD[field]) for field in KEY_FIELDS if field not in given}
        # An empty row, or a header that comes again, is no record, and so moves the positions after it.
        is_empty = pl.all_horizontal(pl.col(KEY_FIELDS).is_null())
        is_header = pl.col("scope") == (cells["scope"].name if "scope" in cells else "")
        keys = pl.DataFrame(given | {"handle": handles}).with_columns(**absent)
        return keys.with_columns(
            pl.col("scope").fill_null(""), decisive=(is_empty | is_header).fill_null(False) & self.is_grid
        )

    def _read(self, field: str, cells: pl.Series) -> pl.Series:
        if field in ("scope", "id"):
            return self._names(field, cells)
        if cells.dtype == pl.String:
            if field in TIMES and not self.options.date_order and cells.str.contains(YEAR_LAST).any():
                raise CannotSplitError("its dates have the year last, and no `date_order` is given")
            spelling = Spelling(self.options, cells.name, lambda _: self.name)
            return read_column(field, cells, spelling)[0]
        return cells.cast(TIME if field in TIMES else pl.Int64, strict=False)

    def _names(self, field: str, cells: pl.Series) -> pl.Series:
        if not self.is_grid:
            return trimmed(cells)
        distinct = cells.unique().drop_nulls() if field == "scope" else cells
        odd = distinct.filter(distinct.str.contains(_NOT_PLAIN))
        if odd.is_empty():
            return cells
        self._endings[field] |= set((odd.str.extract(r'^[\s="]*\d+\.(\d+)').drop_nulls() == "0").unique())
        if len(self._endings[field]) > 1:  # whether 7.0 is 7 would depend on which rows are read
            raise CannotSplitError(f"its {field}s have both forms 7.0 and 7.1")
        names = trimmed(cleaned(field, distinct.str.replace_all("\r\n", "\n", literal=True)))
        return names if distinct is cells else cells.replace(distinct, names)


def placed(reading: Rows, places: pl.Series) -> Rows:
    """With each row's place for its position, where the rows have none of their own."""
    cells = reading.cells
    if "position" in cells.columns and cells["position"].is_not_null().any():
        return reading
    if "id" in cells.columns:  # a row that repeats another must still do so
        names = {
            name: trimmed(cells[name]).fill_null("") for name in ("scope", "id") if name in cells.columns
        }
        first = pl.when(pl.col("id") != "").then(pl.col("place").first().over(list(names))).otherwise("place")
        places = pl.DataFrame(names | {"place": places}).select(first).to_series()
    return reading.with_columns(position=places)
