"""A live store in a SQL table: LangGraph's, mem0's, or any that `table` names, which is only read."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, ClassVar

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError, Progress
from whyforget.model.reading import ReadOptions
from whyforget.model.record import Marks
from whyforget.model.store import Store
from whyforget.read import files
from whyforget.read.dating import dated
from whyforget.read.pieces import Extent, Pieces
from whyforget.read.rows import Object, Rows
from whyforget.read.systems import langgraph
from whyforget.read.tables import grid_of, read_cells
from whyforget.read.writing import records_jsonl
from whyforget.sources.live.live import Live
from whyforget.sources.live.sql_pieces import SqlRows

READ_BATCH = 5_000
_LANGGRAPH_KEYS = {"scope": "prefix", "id": "key", "created_at": "created_at", "confirmed_at": "updated_at"}
_LANGGRAPH_KEYS |= {"expires_at": "expires_at", "ttl_minutes": "ttl_minutes"}


@dataclass(frozen=True)
class System:
    """How a library keeps its memories in a table."""

    columns: set[str]
    key: tuple[str, ...]
    value: str
    """The JSON column that takes the mark."""
    read: Callable[[str, list[Object], ReadOptions], Rows]
    key_fields: Callable[[Mapping[str, str]], dict[str, str]]
    """From the SQL for each column to that for a record's user, id and times."""


LANGGRAPH = System(
    {"prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes"},
    ("prefix", "key"),
    "value",
    langgraph.read_live_rows,
    lambda cells: {name: cells[column] for name, column in _LANGGRAPH_KEYS.items() if column in cells},
)


@dataclass(frozen=True)
class OpenTable(ABC):
    """A store's table, for the length of one transaction."""

    position_of: ClassVar[str]
    """The SQL function that finds a text within another."""
    connection: Any
    sql: str
    """Its name, quoted."""
    cells: dict[str, str]
    """The SQL for each column."""
    format: str
    system: System | None
    read_at: datetime

    def size(self) -> int:
        return int(self.connection.execute(f"select count(*) from {self.sql}").fetchone()[0])

    @abstractmethod
    def rows(self, handles: Sequence[Any] | None = None) -> Iterable[Sequence[Any]]:
        """The `cells` of every row in a lasting order, or of those that `select` gave these handles for."""

    @abstractmethod
    def select(self, cells: Mapping[str, str]) -> Any:
        """A cursor over every row in that order: a handle that lasts this transaction, then each as text."""

    @abstractmethod
    def stamp(self) -> Hashable:
        """It differs once anything has been written. Raises `CannotSplitError` if rows have no handles."""

    @abstractmethod
    def marks(self, rows: list[Object]) -> tuple[list[bool], list[Any]]:
        """Whether each row is hidden, and its handle for `Live.mark`."""


@dataclass(frozen=True, kw_only=True)
class SqlStore(Live):
    @abstractmethod
    def opened(self) -> AbstractContextManager[OpenTable]: ...

    @property
    def can_mark(self) -> bool:
        """Nothing is known of how an agent searches any other table."""
        return self.options.table is None

    def read(self, progress: Progress | None = None) -> Store:
        rows: list[Object] = []
        with self.opened() as table:
            files.check_memory(self.name, total := table.size())
            if not total:
                mend = "Check that this is the store that the agent writes"
                raise EmptyStoreError(self.name, "it holds no memories", mend)
            for row in table.rows():
                rows.append(dict(zip(table.cells, row, strict=True)))
                if progress and (len(rows) % READ_BATCH == 0 or len(rows) == total):
                    progress(0.6 * len(rows) / total, f"Read {len(rows):,} of {total:,} rows")
        if table.system:
            hidden, handles = table.marks(rows)
            reading = table.system.read(self.name, rows, self.lenient)
            return dated(self.listed(table.format, reading, hidden, handles, table.read_at))
        store = self.checked(table.format, read_cells(grid_of(self.name, rows), self.lenient), table.read_at)
        marks = Marks(table.read_at, pl.repeat(False, len(store), eager=True), [None] * len(store))
        return dated(
            replace(store, marks=marks, fingerprint=hashlib.sha256(records_jsonl(store)).hexdigest())
        )

    def extent(self) -> Extent:
        with self.opened() as table:
            total = table.size()
        return Extent(total, not files.fits_memory(total), has_columns=total > 0)

    @contextmanager
    def pieces(self, earlier: Pieces | None = None) -> Iterator[Pieces]:
        with self.opened() as table:
            is_raw = table.system is None
            rows = SqlRows(
                name=self.name, format=table.format, options=self.lenient, has_raw_keys=is_raw, table=table
            )

            def finish(store: Store, _: object) -> Store:
                return dated(self.read_on(rows.with_marks(store), table.read_at))

            yield Pieces(self.name, [rows], table.stamp(), finish)

    def check_schema(
        self, system: System, columns: set[str], migration: int | None, newest_known: int, has_trigger: bool
    ) -> None:
        """A table that is not exactly as the library makes it is never written to."""
        if extra := columns - system.columns:
            difference = f"it has the column {min(extra)!r}"
        elif missing := system.columns - columns:
            difference = f"it lacks the column {min(missing)!r}"
        elif (migration or 0) > newest_known:
            difference = f"it is at migration {migration}, and the last one known is {newest_known}"
        elif has_trigger:
            difference = "its table has a trigger"
        else:
            return
        problem = f"its schema is not one that whyforget knows ({difference}), so nothing was written"
        raise InputError(self.name, problem, "It can still be read. Look for a newer whyforget")
