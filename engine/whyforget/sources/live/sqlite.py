"""LangGraph's store, or any table, in a SQLite file that is read where it is."""

import json
import sqlite3
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from whyforget.formats import tables
from whyforget.formats.database_tables import no_such_table
from whyforget.formats.dating import dated
from whyforget.formats.metadata import is_marked, unmarked
from whyforget.formats.systems import langgraph
from whyforget.formats.systems.fields import Object
from whyforget.formats.systems.sqlite import MAGIC, quoted, select_all, stored_columns, stored_tables
from whyforget.formats.text.file import parse_json
from whyforget.model.errors import InputError
from whyforget.model.marks import HIDDEN, MARK_KEY
from whyforget.model.progress import Progress
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.sources.live.live import Live
from whyforget.sources.live.rows import AnyTable, batches, check_langgraph, fetched, is_a, unknown_schema
from whyforget.sources.live.sqlite_file import SqliteFile, header

_NEWEST_MIGRATION = 4
_MARK = f'"{MARK_KEY}":"{HIDDEN}"'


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
    if not is_a(store, "langgraph.", "SqliteStore"):
        return None
    with store.lock:
        path = store.conn.execute("pragma database_list").fetchone()[2]
    return LangGraphSqlite(file=SqliteFile(path or ":memory:", store), options=options)


@dataclass(frozen=True, kw_only=True)
class _InFile(Live):
    file: SqliteFile

    @property
    def place(self) -> str:
        return self.file.name if self.file.owner else str(Path(self.file.name).resolve())

    def names(self) -> tuple[str, ...]:
        return (self.file.name,)

    def version(self) -> Hashable:
        return self.file, self.options.model_dump_json()

    def _rows(
        self, database: sqlite3.Connection, table: str, columns: Sequence[str], progress: Progress | None
    ) -> list[Object]:
        (total,) = database.execute(f"select count(*) from {quoted(table)}").fetchone()
        return fetched(self.file.name, database.execute(select_all(table, columns)), columns, total, progress)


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
        return dated(self.store_of(tables.SQLITE.name, rows, read_at))


@dataclass(frozen=True, kw_only=True)
class LangGraphSqlite(_InFile):
    def read(self, progress: Progress | None = None) -> Store:
        name, read_at = self.file.name, datetime.now(UTC)
        with self.file.transaction() as database:
            if not set(columns := stored_columns(database, "store")) >= langgraph.COLUMNS:
                raise InputError(name, "it has no table of LangGraph's", "Call the store's setup() first")
            rows = self._rows(database, "store", columns, progress)
        hidden = [_is_hidden(row["value"]) for row in rows]
        handles = [(row["prefix"], row["key"], row.get("updated_at"), row["value"]) for row in rows]
        reading = langgraph.read_rows(name, rows, self.options, numbered=True)
        return dated(self.listed(langgraph.SQLITE.name, reading, hidden, handles, read_at))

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
    if not found or not isinstance(as_read, str):
        return False
    try:
        plain = _without_mark(found[0].decode())
        value = _with_mark(plain) if hidden else plain
    except ValueError:
        return False
    if plain != _without_mark(as_read):
        return False
    database.execute(
        f"update store set value = ? {where}", [value.encode() if found[1] == "blob" else value, *row]
    )
    return True


def _is_hidden(value: Any) -> bool:
    with suppress(InputError):
        return isinstance(value, str) and MARK_KEY in value and is_marked(parse_json(value, "value"))
    return False


def _with_mark(text: str) -> str:
    """Spliced in as the last key, so that taking it out leaves the very same bytes."""
    value = parse_json(text, "value")
    if not isinstance(value, dict) or MARK_KEY in value:
        raise ValueError("there is no place for the mark")
    body, brace, rest = text.rpartition("}")
    return f"{body}{',' if value else ''}{_MARK}{brace}{rest}"


def _without_mark(text: str) -> str:
    if not _is_hidden(text):
        return text
    body, brace, rest = text.rpartition("}")
    if body.endswith((f",{_MARK}", f"{{{_MARK}")) or body.removesuffix(_MARK).strip() == "{":
        return body.removesuffix(_MARK).removesuffix(",") + brace + rest
    # The agent saved the value again, with the mark in it.
    return json.dumps(unmarked(parse_json(text, "value")), ensure_ascii=False, separators=(",", ":"))
