"""Reading one user from a SQL table: listing each row's user, then fetching only some rows."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import polars as pl

from whyforget.model.record import Marks
from whyforget.model.store import Store
from whyforget.read.clues import Clues
from whyforget.read.pieces import KEY_FIELDS, CannotSplitError, Piece, key_columns
from whyforget.read.rows import Object, Rows, numbered
from whyforget.read.systems.langgraph import last_reads
from whyforget.read.tables import grid_of, read_cells
from whyforget.sources.live.live import without_doubtful

if TYPE_CHECKING:
    from whyforget.sources.live.sql import OpenTable

_KEY_BATCH = 50_000


@dataclass(frozen=True, kw_only=True, eq=False)
class SqlRows(Piece):
    """A table's rows for the length of one transaction, in which one chosen set of them is read."""

    table: "OpenTable"
    _hidden: set[int] = field(default_factory=set)
    """The places of the marked rows that were read."""
    _digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)

    def keys(self) -> Iterator[Mapping[str, pl.Series]]:
        table, system = self.table, self.table.system
        if system is None:
            cells = {key: table.cells[name] for key, name in key_columns(table.cells, self.options).items()}
        elif mapped := self.options.map.keys() & {*KEY_FIELDS, "importance"}:
            raise CannotSplitError(f"its {min(mapped)} is chosen with `map`")
        else:
            text = f"cast({system.value} as text)"
            importance = f"""substr({text}, nullif({table.position_of}({text}, '"importance"'), 0), 48)"""
            cells = system.key_fields(table.cells) | {"importance": importance}
        cursor = table.select(cells)
        while rows := cursor.fetchmany(_KEY_BATCH):
            schema = {"handle": type(rows[0][0])} | dict.fromkeys(cells, str)
            batch = pl.DataFrame(rows, schema, orient="row").to_dict()
            yield _of_a_system(batch) if system else batch

    def read(self, clues: Clues | None = None) -> Rows:
        assert self.picked is not None
        table, places = self.table, self.picked["place"]
        rows = [dict(zip(table.cells, row, strict=True)) for row in table.rows(list(self.picked["handle"]))]
        self._digest.update(repr((self.options, list(places), rows)).encode())
        if table.system:
            self._hidden.update(places.filter(table.marks(rows)[0]))
            read = table.system.read(self.name, rows, self.options)
            places = places[read.cells["position"].cast(pl.UInt32)]
            read = read.with_columns(position=places.cast(pl.Int64))
        else:
            _check_spelling(rows)
            read = read_cells(
                replace(grid_of(self.name, rows), locate=numbered("row", places + 1)), self.options
            )
        return without_doubtful(read.with_columns(place=places), self.options)

    def with_marks(self, store: Store) -> Store:
        """Also with the fingerprint of the rows that were read."""
        marks = Marks(self.table.read_at, store.records["position"].is_in(self._hidden), ())
        return replace(store, marks=marks, fingerprint=self._digest.hexdigest())


def _of_a_system(cells: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """LangGraph's or mem0's. `importance` is the text from where the value has that key."""
    if "ttl_minutes" in cells and cells["ttl_minutes"].is_not_null().any():
        written = cells["confirmed_at"].fill_null(cells["created_at"])
        lists = (column.to_list() for column in (cells["expires_at"], cells["ttl_minutes"], written))
        cells["last_used_at"] = pl.Series(last_reads(*lists), dtype=pl.String)
    # The scale of importance is judged by all its values, so one of each kind is always read.
    value = cells["importance"].str.extract(r':\s*"?([-+.\deE]+)').cast(pl.Float64, strict=False)
    kinds = pl.DataFrame({str(edge): (value - edge).sign() for edge in (0, 1, 5, 10)})
    return cells | {"decisive": kinds.select(pl.struct(pl.all()).is_first_distinct()).to_series()}


def _check_spelling(rows: Sequence[Object]) -> None:
    """A column is decoded if all of it is JSON, which some rows cannot show."""
    for column in rows[0]:
        cells = pl.Series([str(row[column]) for row in rows if row[column] is not None], dtype=pl.String)
        if cells.str.contains(r'^(?:["\[{]|null$)').all() and cells.str.contains(r'^(?:"|null$)').any():
            raise CannotSplitError(f"its column {column!r} may be written as JSON")
