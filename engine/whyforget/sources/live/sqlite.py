"""LangGraph's store, or any table, in a SQLite file that is read where it is."""

import sqlite3
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.formats import tables
from whyforget.formats.database_tables import no_such_table
from whyforget.formats.dating import dated
from whyforget.formats.systems import langgraph
from whyforget.formats.systems.fields import Object
from whyforget.formats.systems.sqlite import MAGIC, quoted, select_all, stored_columns, stored_tables
from whyforget.formats.text import limits
from whyforget.model.errors import InputError
from whyforget.model.marks import MARK_KEY
from whyforget.model.progress import Progress
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.sources.live.address import explained
from whyforget.sources.live.agent_loop import awaited, paused
from whyforget.sources.live.by_user import (
    IMPORTANCE,
    Select,
    langgraph_keys,
    one_table,
    renumbered,
    system_keys,
    table_keys,
)
from whyforget.sources.live.json_mark import is_hidden, with_mark, without_mark
from whyforget.sources.live.live import Live
from whyforget.sources.live.rows import AnyTable, batches, check_langgraph, fetched, is_a, unknown_schema
from whyforget.sources.live.sqlite_file import SqliteFile, header
from whyforget.sources.users.tables import CannotNarrowError, Extent, Tables, key_columns

_NEWEST_MIGRATION = 4
_IN_MEMORY = ":memory:"
_FILES = "pragma database_list"
_STILL_OPEN = "Check that it is still open, or name its file"


def at(path: str, options: ReadOptions) -> Live | None:
    """None leaves the file to the readers, which also say what is wrong with one that cannot be opened."""
    try:
        if not Path(path).is_file() or not header(path).startswith(MAGIC):
            return None
    except OSError:
        return None
    file = SqliteFile(path)
    if options.table is not None and options.format in (None, tables.SQLITE.name):
        return SqliteTable(file=file, options=options)
    if options.format not in (None, langgraph.SQLITE.name):
        return None
    with suppress(InputError), file.transaction() as database:
        if set(stored_columns(database, "store")) >= langgraph.COLUMNS:
            return LangGraphSqlite(file=file, options=options)
    return None


def of(store: Any, options: ReadOptions) -> Live | None:
    if is_a(store, "langgraph.", "SqliteStore"):
        with explained("SqliteStore", _STILL_OPEN), store.lock:
            path = store.conn.execute(_FILES).fetchone()[2]
    elif is_a(store, "langgraph.", "AsyncSqliteStore"):
        with explained("AsyncSqliteStore", _STILL_OPEN), paused(store):
            path = awaited(store, store.conn.execute_fetchall(_FILES))[0][2]
        if not path:
            problem = "it is in memory, where only its own thread can reach it"
            raise InputError("AsyncSqliteStore", problem, "Keep it in a file, or use SqliteStore")
    else:
        return None
    return LangGraphSqlite(file=SqliteFile(path or _IN_MEMORY, store), options=options)


@dataclass(frozen=True, kw_only=True)
class _InFile(Live):
    file: SqliteFile

    @property
    def place(self) -> str:
        return self.file.name if self.file.owner else str(Path(self.file.name).resolve())

    @property
    def address(self) -> str | None:
        return None if self.file.name == _IN_MEMORY else str(Path(self.file.name).resolve())

    def names(self) -> tuple[str, ...]:
        return (self.file.name,)

    def version(self) -> Hashable:
        return self.file, self.options.model_dump_json()

    def _rows(
        self, database: sqlite3.Connection, table: str, columns: Sequence[str], progress: Progress | None
    ) -> list[Object]:
        limits.check_memory(self.file.name, total := _count(database, table))
        return fetched(self.file.name, database.execute(select_all(table, columns)), columns, total, progress)

    @property
    def _table(self) -> str:
        return "store"

    def extent(self) -> Extent:
        with self.file.transaction() as database:
            total = _count(database, self._table) if stored_columns(database, self._table) else 0
        return Extent(total, not limits.fits_memory(total), has_columns=total > 0)

    @abstractmethod
    def _keys(self, select: Select, columns: Sequence[str]) -> Iterator[pl.DataFrame]: ...

    @abstractmethod
    def _store(self, rows: list[Object], read_at: datetime, places: pl.Series | None = None) -> Store: ...

    @contextmanager
    def tables(self, earlier: Tables | None = None) -> Iterator[Tables]:
        read_at, stamp, table = datetime.now(UTC), self.file.stamp(), self._table
        with self.file.transaction() as database:
            columns = stored_columns(database, table)
            try:
                database.execute(f"select _rowid_ from {quoted(table)} limit 1").fetchall()
            except sqlite3.OperationalError:
                raise CannotNarrowError("its table has no row ids") from None

            def select(cells: Mapping[str, str]) -> sqlite3.Cursor:
                texts = "".join(f", cast({cell} as text)" for cell in cells.values())
                return database.execute(f"select _rowid_{texts} from {quoted(table)} not indexed")

            def read(picked: pl.DataFrame) -> Store:
                ids = ",".join(map(str, picked["handle"]))
                cursor = database.execute(f"{select_all(table, columns)} where _rowid_ in ({ids})")
                rows = fetched(self.file.name, cursor, columns, picked.height, None)
                return self._store(rows, read_at, picked["place"])

            # A write between the stamp and the first query would pass for none.
            stamp = stamp if stamp == self.file.stamp() else object()
            yield one_table(lambda: self._keys(select, columns), read, stamp)


def _count(database: sqlite3.Connection, table: str) -> int:
    return int(database.execute(f"select count(*) from {quoted(table)}").fetchone()[0])


@dataclass(frozen=True, kw_only=True)
class SqliteTable(_InFile, AnyTable):
    @property
    def place(self) -> str:
        return f"{super().place}#{self.options.table}"

    def read(self, progress: Progress | None = None) -> Store:
        table, read_at = self.options.table or "", datetime.now(UTC)
        with self.file.transaction() as database:
            if not (columns := stored_columns(database, table)):
                raise no_such_table(self.file.name, self.options, stored_tables(database))
            rows = self._rows(database, table, columns, progress)
        return self._store(rows, read_at)

    @property
    def _table(self) -> str:
        return self.options.table or ""

    def _keys(self, select: Select, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        cells = {field: quoted(column) for field, column in key_columns(columns, self.options).items()}
        return table_keys(self.file.name, select, cells, self.options)

    def _store(self, rows: list[Object], read_at: datetime, places: pl.Series | None = None) -> Store:
        return dated(self.store_of(tables.SQLITE.name, rows, read_at, places))


@dataclass(frozen=True, kw_only=True)
class LangGraphSqlite(_InFile):
    def read(self, progress: Progress | None = None) -> Store:
        name, read_at = self.file.name, datetime.now(UTC)
        with self.file.transaction() as database:
            if not set(columns := stored_columns(database, "store")) >= langgraph.COLUMNS:
                raise InputError(name, "it has no table of LangGraph's", "Call the store's setup() first")
            rows = self._rows(database, "store", columns, progress)
        return self._store(rows, read_at)

    def _keys(self, select: Select, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        text = "cast(value as text)"
        importance = f"substr({text}, nullif(instr({text}, '{IMPORTANCE}'), 0), 48)"
        cells = langgraph_keys(columns) | {"importance": importance}
        return system_keys(self.file.name, select, cells, self.options)

    def _store(self, rows: list[Object], read_at: datetime, places: pl.Series | None = None) -> Store:
        hidden = [isinstance(row["value"], str) and is_hidden(row["value"]) for row in rows]
        handles = [(row["prefix"], row["key"], row.get("updated_at"), row["value"]) for row in rows]
        reading = langgraph.read_live_rows(self.file.name, rows, self.lenient)
        return renumbered(
            dated(self.listed(langgraph.SQLITE.name, reading, hidden, handles, read_at)), places
        )

    def marked(self) -> Sequence[Any]:
        query = "select prefix, key, updated_at, cast(value as text) from store where instr(value, ?)"
        with self.file.transaction() as database:
            return [tuple(row) for row in database.execute(query, [MARK_KEY]) if is_hidden(row[3])]

    def mark(self, handles: Sequence[Any], hidden: bool) -> Iterator[Sequence[int]]:
        for batch in batches(len(handles)):
            with self.file.transaction(writing=True) as database:
                self._check_schema(database)
                written = [place for place in batch if _write(database, handles[place], hidden)]
            yield written

    def _check_schema(self, database: sqlite3.Connection) -> None:
        migration = None
        if "v" in stored_columns(database, "store_migrations"):
            (migration,) = database.execute("select max(v) from store_migrations").fetchone()
        columns = [column[1] for column in database.execute("pragma table_xinfo(store)")]
        check_langgraph(self.file.name, columns, migration, _NEWEST_MIGRATION)
        if database.execute(
            "select 1 from sqlite_master where type = 'trigger' and tbl_name = 'store'"
        ).fetchall():
            raise unknown_schema(self.file.name, "its table has a trigger")


def _write(database: sqlite3.Connection, handle: tuple[Any, ...], hidden: bool) -> bool:
    """The transaction holds the write lock, so nothing comes between the comparison and the update."""
    *row, as_read = handle
    where = "where prefix = ? and key = ? and updated_at is ?"
    found = database.execute(f"select cast(value as blob), typeof(value) from store {where}", row).fetchone()
    if not found or found[1] not in ("text", "blob") or not isinstance(as_read, str):
        return False
    stored, kind = found
    if without_mark(stored.decode(errors="replace")) != without_mark(as_read):
        return False
    plain = without_mark(stored.decode(errors="surrogateescape"))  # so that even a stray byte is kept
    if (value := with_mark(plain) if hidden else plain) is None:
        return False
    change = f"update store set value = cast(? as {kind}) {where}"
    database.execute(change, [value.encode(errors="surrogateescape"), *row])
    return True
