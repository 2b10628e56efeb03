"""LangGraph's store, or any table, in a SQLite file that is read where it is."""

import os
import re
import shutil
import sqlite3
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from whyforget.model.errors import InputError, Progress
from whyforget.model.reading import ReadOptions
from whyforget.model.record import HIDDEN, MARK_KEY
from whyforget.model.store import Store
from whyforget.read import files, tables
from whyforget.read.dating import dated
from whyforget.read.files import parse_json
from whyforget.read.pieces import CannotSplitError
from whyforget.read.rows import Object, is_marked
from whyforget.read.sqlite import damaged, quoted, select_all, stored_columns, stored_tables
from whyforget.read.systems import langgraph
from whyforget.read.tables import no_such_table
from whyforget.sources.live.live import Live
from whyforget.sources.live.points import explained
from whyforget.sources.live.sql import (
    WAIT_SECONDS,
    AnyTable,
    awaited,
    batches,
    check_langgraph,
    fetched,
    is_a,
    paused,
    unknown_schema,
)
from whyforget.sources.users.sql import (
    IMPORTANCE,
    Select,
    langgraph_keys,
    one_table,
    renumbered,
    system_keys,
    table_keys,
)
from whyforget.sources.users.tables import Extent, Tables, key_columns


def header(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(20)


@dataclass(frozen=True)
class SqliteFile:
    name: str
    owner: Any = field(default=None, repr=False)
    """The agent's own store. Its file is opened only by its own SQLite, or the process's locks could drop."""

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        # An async store's connection is tied to its thread, and is of the same SQLite as ours.
        lent = self.owner.conn if is_a(self.owner, "langgraph.", "SqliteStore") else None
        faults = (sqlite3.Error, OSError, lent.Error if lent else UnicodeError)
        try:
            with ExitStack() as stack:
                if self.owner:
                    stack.enter_context(self.owner.lock if lent else paused(self.owner))
                database = lent or self._connect(stack, writing)
                factory, database.text_factory = database.text_factory, _decoded
                stack.callback(setattr, database, "text_factory", factory)
                database.execute("begin immediate" if writing else "begin")
                with database:
                    yield database
        except faults as error:
            raise self._explained(error, writing) from None

    def stamp(self) -> Hashable:
        """It differs once the file has been written. The agent's own connection gives no such sign."""
        if self.owner:
            return object()
        found = [path.stat() for end in ("", "-wal") if (path := Path(self.name + end)).exists()]
        return tuple((each.st_size, each.st_mtime_ns) for each in found if each.st_size)

    def _connect(self, stack: ExitStack, writing: bool) -> sqlite3.Connection:
        path = Path(self.name).resolve()
        uri = f"{path.as_uri()}?mode=rw" if writing or self.owner else _reading_uri(path, stack)
        database = sqlite3.connect(uri, uri=True, timeout=WAIT_SECONDS, isolation_level=None)
        stack.enter_context(closing(database))
        database.execute("pragma trusted_schema = off")
        database.execute(f"pragma query_only = {not writing}")
        return database

    def _explained(self, error: Exception, writing: bool) -> InputError:
        if "locked" in str(error):
            return InputError(
                self.name, "another program keeps it locked", "Try again when that has finished"
            )
        if writing:
            mend = "Check that you may write to the file and its folder"
            return InputError(self.name, f"it cannot be written ({error})", mend)
        if isinstance(error, OSError) or "unable to open" in str(error):
            return InputError(self.name, f"it cannot be read ({error})", "Check the path")
        return damaged(self.name)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _reading_uri(path: Path, stack: ExitStack) -> str:
    """In WAL mode, a plain read-only connection would make the -wal and -shm files and leave them behind."""
    wal, shm, journal = (Path(f"{path}-{end}").exists() for end in ("wal", "shm", "journal"))
    if wal and shm:
        return f"{path.as_uri()}?mode=ro&readonly_shm=1"
    if wal:  # a copy that nobody has open
        folder = Path(stack.enter_context(TemporaryDirectory()))
        for end in ("", "-wal"):
            shutil.copyfile(f"{path}{end}", folder / f"copy{end}")
        return (folder / "copy").as_uri()
    is_wal_mode = header(path)[18:19] == b"\2"
    if (is_wal_mode or journal) and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        # Only such a connection tidies up, or rolls back what a killed writer left. It can only query.
        return f"{path.as_uri()}?mode=rw"
    return f"{path.as_uri()}?mode=ro{'&immutable=1' if is_wal_mode else ''}"


_MARK = f'"{MARK_KEY}":"{HIDDEN}"'
_PAIR = rf'"{MARK_KEY}"\s*:\s*"{HIDDEN}"'
_WITH_ITS_COMMA = re.compile(rf",\s*{_PAIR}|{_PAIR}(?:\s*,)?")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}]', re.DOTALL)
_BROKEN = object()


def is_hidden(text: str) -> bool:
    return without_mark(text) != text


def with_mark(text: str) -> str | None:
    """As the last key. None if the value is no object, or has a key of that name."""
    if not isinstance(value := _parsed(text), dict) or MARK_KEY in value:
        return None
    body, brace, rest = text.rpartition("}")
    return f"{body}{',' if value else ''}{_MARK}{brace}{rest}"


def without_mark(text: str) -> str:
    """The agent may have saved the value again with the mark elsewhere in it, or even broken the JSON."""
    if MARK_KEY not in text:
        return text
    value, found = _parsed(text), list(_WITH_ITS_COMMA.finditer(text))
    if value is not _BROKEN:  # the same key in an inner object is the agent's own
        found = [each for each in found if is_marked(value) and _depth(text[: each.start()]) == 1]
    return text[: found[-1].start()] + text[found[-1].end() :] if found else text


def _parsed(text: str) -> Any:
    try:
        return parse_json(text, "value")
    except InputError:
        return _BROKEN


def _depth(opening: str) -> int:
    return sum((part in "[{") - (part in "]}") for part in _STRING_OR_BRACKET.findall(opening))


_NEWEST_MIGRATION = 4
_IN_MEMORY = ":memory:"
_FILES = "pragma database_list"
_STILL_OPEN = "Check that it is still open, or name its file"


def at(path: str, options: ReadOptions) -> Live | None:
    """None leaves the file to the readers, which also say what is wrong with one that cannot be opened."""
    try:
        if not Path(path).is_file() or not header(path).startswith(files.SQLITE):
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
        files.check_memory(self.file.name, total := _count(database, table))
        return fetched(self.file.name, database.execute(select_all(table, columns)), columns, total, progress)

    @property
    def _table(self) -> str:
        return "store"

    def extent(self) -> Extent:
        with self.file.transaction() as database:
            total = _count(database, self._table) if stored_columns(database, self._table) else 0
        return Extent(total, not files.fits_memory(total), has_columns=total > 0)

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
                raise CannotSplitError("its table has no row ids") from None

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
