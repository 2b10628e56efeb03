"""LangGraph's store, or any table, in a SQLite file that is read where it is."""

import os
import re
import shutil
import sqlite3
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.record import HIDDEN, MARK_KEY
from whyforget.read import files, tables
from whyforget.read.files import parse_json
from whyforget.read.pieces import CannotSplitError
from whyforget.read.rows import Object, is_marked
from whyforget.read.sqlite import (
    damaged,
    decoded,
    make_safe,
    quoted,
    select_all,
    stored_columns,
    stored_tables,
)
from whyforget.read.systems import langgraph
from whyforget.sources.live.clients import WAIT_SECONDS, awaited, explained, is_a, paused
from whyforget.sources.live.live import Live, batches
from whyforget.sources.live.sql import LANGGRAPH, OpenTable, SqlStore

_NEWEST_MIGRATION = 4
_IN_MEMORY = ":memory:"
_MARK = f'"{MARK_KEY}":"{HIDDEN}"'
_PAIR = rf'"{MARK_KEY}"\s*:\s*"{HIDDEN}"'
_WITH_ITS_COMMA = re.compile(rf",\s*{_PAIR}|{_PAIR}(?:\s*,)?")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}]', re.DOTALL)
_BROKEN = object()


def at(path: str, options: ReadOptions) -> Live | None:
    """None leaves the file to the readers, which also say what is wrong with one that cannot be opened."""
    reader = langgraph.SQLITE if options.table is None else tables.SQLITE
    with suppress(OSError, InputError):
        is_file = options.format in (None, reader.name) and Path(path).is_file()
        if is_file and _header(path).startswith(files.SQLITE):
            live = Sqlite(name=path, options=options)
            with live.opened() if live.can_mark else nullcontext():
                return live
    return None


def of(store: Any, options: ReadOptions) -> Live | None:
    query, mend = "pragma database_list", "Check that it is still open, or name its file"
    if is_a(store, "langgraph.", "SqliteStore"):
        with explained("SqliteStore", mend), store.lock:
            path = store.conn.execute(query).fetchone()[2]
    elif is_a(store, "langgraph.", "AsyncSqliteStore"):
        with explained("AsyncSqliteStore", mend), paused(store):
            path = awaited(store, store.conn.execute_fetchall(query))[0][2]
        if not path:
            problem = "it is in memory, where only its own thread can reach it"
            raise InputError("AsyncSqliteStore", problem, "Keep it in a file, or use SqliteStore")
    else:
        return None
    return Sqlite(name=path or _IN_MEMORY, owner=store, options=options)


@dataclass(frozen=True)
class _SqliteTable(OpenTable):
    position_of = "instr"
    name: str
    file_stamp: Hashable

    def rows(self, handles: Sequence[Any] | None = None) -> Any:
        where = "" if handles is None else f" where _rowid_ in ({','.join(map(str, handles))})"
        return self.connection.execute(select_all(self.name, self.cells) + where)

    def select(self, cells: Mapping[str, str]) -> Any:
        texts = "".join(f", cast({cell} as text)" for cell in cells.values())
        return self.connection.execute(f"select _rowid_{texts} from {self.sql} not indexed")

    def stamp(self) -> Hashable:
        try:
            self.connection.execute(f"select _rowid_ from {self.sql} limit 1").fetchall()
        except sqlite3.OperationalError:
            raise CannotSplitError("its table has no row ids") from None
        return self.file_stamp

    def marks(self, rows: list[Object]) -> tuple[list[bool], list[Any]]:
        hidden = [isinstance(row["value"], str) and _is_hidden(row["value"]) for row in rows]
        return hidden, [(row["prefix"], row["key"], row.get("updated_at"), row["value"]) for row in rows]


@dataclass(frozen=True, kw_only=True)
class Sqlite(SqlStore):
    owner: Any = field(default=None, repr=False)
    """The agent's own store. Its file is opened only by its own SQLite, or the process's locks could drop."""

    @property
    def place(self) -> str:
        return (self.address or _IN_MEMORY) + ("" if self.can_mark else f"#{self.options.table}")

    @property
    def address(self) -> str | None:
        return None if self.name == _IN_MEMORY else str(Path(self.name).resolve())

    def version(self) -> Hashable:
        return self.name, self.owner, self.options.model_dump_json()

    @contextmanager
    def opened(self) -> Iterator[OpenTable]:
        name, read_at, stamp = self.options.table or "store", datetime.now(UTC), self._stamp()
        with self._transaction() as database:
            cells = {column: quoted(column) for column in stored_columns(database, name)}
            if self.can_mark and not cells.keys() >= langgraph.COLUMNS:
                raise InputError(
                    self.name, "it has no table of LangGraph's", "Call the store's setup() first"
                )
            if not cells:
                raise tables.no_such_table(self.name, self.options, stored_tables(database))
            reader, system = (langgraph.SQLITE, LANGGRAPH) if self.can_mark else (tables.SQLITE, None)
            # A write between the stamp and the first query would pass for none.
            stamp = stamp if stamp == self._stamp() else object()
            yield _SqliteTable(database, quoted(name), cells, reader.name, system, read_at, name, stamp)

    def marked(self) -> Sequence[Any]:
        query = "select prefix, key, updated_at, cast(value as text) from store where instr(value, ?)"
        with self._transaction() as database:
            return [tuple(row) for row in database.execute(query, [MARK_KEY]) if _is_hidden(row[3])]

    def mark(self, handles: Sequence[Any], hidden: bool) -> Iterator[Sequence[int]]:
        triggers = "select 1 from sqlite_master where type = 'trigger' and tbl_name = 'store'"
        for batch in batches(len(handles)):
            with self._transaction(writing=True) as database:
                migration = None
                if "v" in stored_columns(database, "store_migrations"):
                    (migration,) = database.execute("select max(v) from store_migrations").fetchone()
                columns = {column[1] for column in database.execute("pragma table_xinfo(store)")}
                has_trigger = bool(database.execute(triggers).fetchall())
                self.check_schema(LANGGRAPH, columns, migration, _NEWEST_MIGRATION, has_trigger)
                written = [place for place in batch if _write(database, handles[place], hidden)]
            yield written

    def _stamp(self) -> Hashable:
        """It differs once the file has been written. The agent's own connection gives no such sign."""
        found = []
        for end in ("", "-wal"):
            with suppress(OSError):  # the log goes with the agent's last connection, at any instant
                found.append(Path(self.name + end).stat())
        return (
            object() if self.owner else tuple((one.st_size, one.st_mtime_ns) for one in found if one.st_size)
        )

    @contextmanager
    def _transaction(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        # An async store's connection is tied to its thread, and is of the same SQLite as ours.
        lent = self.owner.conn if is_a(self.owner, "langgraph.", "SqliteStore") else None
        faults = (sqlite3.Error, OSError, lent.Error if lent else UnicodeError)
        try:
            with ExitStack() as stack:
                if self.owner:
                    stack.enter_context(self.owner.lock if lent else paused(self.owner))
                if (database := lent) is None:
                    path = Path(self.name).resolve()
                    uri = f"{path.as_uri()}?mode=rw" if writing or self.owner else _reading_uri(path, stack)
                    database = stack.enter_context(connected(uri, writing, WAIT_SECONDS))
                stack.callback(setattr, database, "text_factory", database.text_factory)
                database.text_factory = decoded
                database.execute("begin immediate" if writing else "begin")
                with database:
                    yield database
        except faults as error:
            raise self._explained(error, writing) from None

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


@contextmanager
def connected(uri: str, writing: bool, wait_seconds: int) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(uri, uri=True, timeout=wait_seconds, isolation_level=None)) as database:
        make_safe(database, writing)
        yield database


def _header(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(20)


def _reading_uri(path: Path, stack: ExitStack) -> str:
    """In WAL mode, a plain read-only connection would make the -wal and -shm files and leave them behind."""
    wal, shm, journal = (Path(f"{path}-{end}").exists() for end in ("wal", "shm", "journal"))
    if wal and shm:
        return f"{path.as_uri()}?mode=ro&readonly_shm=1"
    if wal:  # a copy that nobody has open
        folder = Path(stack.enter_context(TemporaryDirectory()))
        with suppress(FileNotFoundError):  # or the agent was just closing it
            for end in ("", "-wal"):
                shutil.copyfile(f"{path}{end}", folder / f"copy{end}")
            return (folder / "copy").as_uri()
    is_wal_mode = _header(path)[18:19] == b"\2"
    if (is_wal_mode or journal) and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        # Only such a connection tidies up, or rolls back what a killed writer left. It can only query.
        return f"{path.as_uri()}?mode=rw"
    return f"{path.as_uri()}?mode=ro{'&immutable=1' if is_wal_mode else ''}"


def _write(database: sqlite3.Connection, handle: tuple[Any, ...], hidden: bool) -> bool:
    """The transaction holds the write lock, so nothing comes between the comparison and the update."""
    *row, as_read = handle
    where = "where prefix = ? and key = ? and updated_at is ?"
    found = database.execute(f"select cast(value as blob), typeof(value) from store {where}", row).fetchone()
    if not found or found[1] not in ("text", "blob") or not isinstance(as_read, str):
        return False
    stored, kind = found
    if _without_mark(stored.decode(errors="replace")) != _without_mark(as_read):
        return False
    plain = _without_mark(stored.decode(errors="surrogateescape"))  # so that even a stray byte is kept
    if (value := _with_mark(plain) if hidden else plain) is None:
        return False
    change = f"update store set value = cast(? as {kind}) {where}"
    database.execute(change, [value.encode(errors="surrogateescape"), *row])
    return True


# The mark is put into the JSON's text, so that taking it out again gives back every byte.


def _is_hidden(text: str) -> bool:
    return _without_mark(text) != text


def _with_mark(text: str) -> str | None:
    """As the last key. None if the value is no object, or has a key of that name."""
    if not isinstance(value := _parsed(text), dict) or MARK_KEY in value:
        return None
    body, brace, rest = text.rpartition("}")
    return f"{body}{',' if value else ''}{_MARK}{brace}{rest}"


def _without_mark(text: str) -> str:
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
