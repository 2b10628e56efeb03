"""The tables of a SQLite file, read from a copy, and without running any code that the file holds."""

import sqlite3
from collections.abc import Iterable, Iterator, Set
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from whyforget.model.errors import InputError, NotAStoreError
from whyforget.read.files import SQLITE, File

_COPY_AGAIN = "Stop the application and copy the database again, with its -wal file if it has one"
_STEPS_PER_CHECK = 10_000
_STEPS_PER_BYTE = 10
_FAULTS = (sqlite3.Error, UnicodeError, OverflowError, MemoryError)


@contextmanager
def _opened(file: File) -> Iterator[sqlite3.Connection]:
    with ExitStack() as stack:
        if file.wal:
            copy = Path(stack.enter_context(TemporaryDirectory())) / "copy.db"
            copy.write_bytes(file.data)
            copy.with_name("copy.db-wal").write_bytes(file.wal)
            database = stack.enter_context(closing(sqlite3.connect(copy)))
        else:
            database = stack.enter_context(closing(sqlite3.connect(":memory:")))
            # Bytes 18 and 19 ask for WAL mode, which a database in memory cannot have.
            database.deserialize(file.data[:18] + b"\1\1" + file.data[20:])
        allowed = 100 + (len(file.data) + len(file.wal or b"")) * _STEPS_PER_BYTE // _STEPS_PER_CHECK
        checks = count()
        database.set_progress_handler(lambda: next(checks) > allowed, _STEPS_PER_CHECK)
        make_safe(database)
        yield database


def make_safe(database: sqlite3.Connection, writing: bool = False) -> None:
    """The connection then runs no code that the file holds, and a stray byte in a text stops nothing."""
    database.execute("pragma trusted_schema = off")
    database.execute(f"pragma query_only = {not writing}")
    database.text_factory = decoded


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def damaged(name: str, kind: type[InputError] = InputError) -> InputError:
    return kind(name, "it is not a whole, sound SQLite database", _COPY_AGAIN)


def stored_columns(database: sqlite3.Connection, table: str) -> list[str]:
    """Views, virtual tables and generated columns are code, so they do not count."""
    real = "select 1 from sqlite_master where type = 'table' and name = ? and rootpage > 0"
    if not database.execute(real, [table]).fetchone():
        return []
    return [column[1] for column in database.execute(f"pragma table_xinfo({quoted(table)})") if not column[6]]


def has_table(file: File, table: str, columns: Set[str]) -> bool:
    if not is_database(file):
        return False
    with suppress(*_FAULTS), _opened(file) as database:
        return columns <= set(stored_columns(database, table))
    # Damaged: claim it by the schema's text, so that reading says what is wrong.
    return all(column.encode() in file.data[:65536] for column in columns)


def stored_tables(database: sqlite3.Connection) -> list[str]:
    listing = "select name from sqlite_master where type = 'table' and name not like 'sqlite_%'"
    return [str(name) for (name,) in database.execute(listing)]


def table_names(file: File) -> list[str]:
    with suppress(*_FAULTS), _opened(file) as database:
        return stored_tables(database)
    raise damaged(file.name, NotAStoreError)


def is_database(file: File) -> bool:
    return file.data.startswith(SQLITE)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select_all(table: str, names: Iterable[str]) -> str:
    """Every row, in the order written, with bytes as text."""
    cells = (f"iif(typeof({name}) = 'blob', cast({name} as text), {name})" for name in map(quoted, names))
    return f"select {', '.join(cells)} from {quoted(table)} not indexed"


def read_table(file: File, table: str, columns: Set[str], *, as_stored: bool = False) -> list[dict[str, Any]]:
    """Every row, in the order written. Bytes become text, unless `as_stored`."""
    with suppress(*_FAULTS), _opened(file) as database:
        if not columns <= set(names := stored_columns(database, table)):
            problem = f"it has no table {table!r} with the columns {', '.join(sorted(columns))}"
            raise InputError(file.name, problem, _COPY_AGAIN)
        stored = f"select {', '.join(map(quoted, names))} from {quoted(table)} not indexed"
        rows = database.execute(stored if as_stored else select_all(table, names)) if names else ()
        return list(map(dict, map(zip, repeat(names), rows)))
    raise damaged(file.name)
