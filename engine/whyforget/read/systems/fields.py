"""What the readers of other systems share: detecting a file, and turning its values into record fields."""

import codecs
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, datetime, time
from functools import cached_property, lru_cache
from itertools import count, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from pydantic_core import from_json

from whyforget.model.errors import InputError, NotAStoreError
from whyforget.model.reading import ReadOptions
from whyforget.model.times import iso, to_utc
from whyforget.read.files import File
from whyforget.read.rows import Column
from whyforget.read.values import Spelling, read_times

Object = dict[str, Any]
Columns = dict[str, Column]
"""From record field to its values."""
SECOND_HAND = 0.4
"""The authority of what the assistant said or the system worked out: just inside hearsay."""

_VECTORS = ("embedding", "embeddings", "embedding_config")
_NOTHING: tuple[Any, ...] = (None, [], {})


class Items:
    """A system's objects, read a column at a time. What is never taken becomes metadata."""

    def __init__(self, objects: list[Object]) -> None:
        self.objects = objects

    @cached_property
    def keys(self) -> set[str]:
        return set().union(*self.objects)

    def get(self, *keys: str) -> Column:
        """In each object, the first of these keys that has a value."""
        return self._first(dict.get, keys)

    def take(self, *keys: str) -> Column:
        """The same, removed from the object."""
        return self._first(dict.pop, keys)

    def _first(self, read: Callable[[Object, str], Any], keys: Iterable[str]) -> Column:
        found: Column = [None] * len(self.objects)
        for key in keys:
            if key in self.keys:
                found = [
                    read(item, key) if value is None and item.get(key) not in (None, "") else value
                    for item, value in zip(self.objects, found, strict=True)
                ]
        return found

    def metadata(self) -> Column:
        return list(map(_metadata, self.take("metadata", "metadata_"), self.objects))


def each(convert: Callable[[Any], Any], values: Column) -> Column:
    return [None if value is None else convert(value) for value in values]


def either(first: Column, second: Column) -> Column:
    return [other if one is None else one for one, other in zip(first, second, strict=True)]


def moment(value: Any) -> datetime | None:
    """A time in ISO, as `respell_times` leaves every time that can be read."""
    try:
        return to_utc(datetime.fromisoformat(value))
    except (TypeError, ValueError, OverflowError):
        return None


def first_of(item: Mapping[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) not in (None, "")), None)


def take(item: Object, *keys: str) -> Any:
    """Remove and return the first of these keys that has a value. What is never taken becomes metadata."""
    return next((item.pop(key) for key in keys if item.get(key) not in (None, "")), None)


def labels(value: Any) -> str | None:
    if isinstance(value, list):
        return ", ".join(part.strip() for part in value if isinstance(part, str) and part.strip()) or None
    return value.strip() or None if isinstance(value, str) else None


def number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def record(rest: Object, **fields: Any) -> Object:
    """A record of these fields, with the rest as metadata: for a format that has no object a memory."""
    fields = {"metadata": _metadata(take(rest, "metadata", "metadata_"), rest)} | fields
    return {key: value for key, value in fields.items() if value is not None}


def _metadata(given: Any, rest: Object) -> Object | None:
    if given is not None:
        merged = dict(given) if isinstance(given, dict) else {"metadata": given}
        for key, value in rest.items():
            if value is not None:
                merged[key if merged.get(key) in (None, value) else f"record.{key}"] = value
        rest = merged
    return {key: value for key, value in rest.items() if worth_keeping(key, value)} or None


def worth_keeping(key: str, value: Any) -> bool:
    return value not in _NOTHING and not key.endswith(_VECTORS)


def with_signals(fields: Columns) -> Columns:
    """Usual keys of the metadata fill gaps, if they make sense."""
    metadata = Items([held or {} for held in fields["metadata"]])
    usual = {
        "type": each(_kind, metadata.get("type", "memory_type")),
        "topic": each(labels, metadata.get("categories", "category", "topic", "tags")),
        "importance": each(number, metadata.get("importance")),
        "access_count": each(_uses, metadata.get("access_count")),
        "pinned": each(_flag, metadata.get("pinned")),
        "explicit": each(_flag, metadata.get("explicit")),
    }
    return fields | {name: either(fields[name], it) if name in fields else it for name, it in usual.items()}


def _kind(value: Any) -> str | None:
    return {"procedural_memory": "procedural"}.get(value, value) if isinstance(value, str) else None


def _uses(value: Any) -> int | None:
    uses = number(value)
    return int(uses) if uses is not None and 0 <= uses < 1e12 and uses.is_integer() else None


def _flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def scaled_importance(values: Column) -> Column:
    """The scale belongs to the file: beside a 7, a 1 is the lowest mark and not the highest."""
    marks = set(values) - {None}
    # Marks that stop at 5 may be out of 5.
    if all(mark == 0 or 1 <= mark <= 10 for mark in marks) and any(mark > 5 for mark in marks):
        return each(lambda mark: mark / 10, values)
    mostly_fractions = all(0 <= mark <= 1 for mark in marks) or any(0 < mark < 1 for mark in marks)
    return [mark if mostly_fractions and mark is not None and 0 <= mark <= 1 else None for mark in values]


CLOCK_KEYS = ("created_at", "updated_at")

_ISO = r"(?-u)^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::\d\d)?)?)?$"
# Nine digits or more are a Unix time, or a date and a time run together.
_TIME_OF_DAY = re.compile(r"(?i):|\d ?[ap]\.?m|\dT\d|\d{9}")


def respell_times(items: Sequence[Object], keys: Sequence[str], options: ReadOptions) -> None:
    """In place. A date stays a date. What is unreadable or ambiguous stays, to be refused with its place."""
    written = {key: _texts([item.get(key) for item in items]) for key in keys}
    unusual = {
        key: cells.set(cells.str.contains(_ISO), None).str.strip_chars() for key, cells in written.items()
    }
    columns = {key: cells for key, cells in unusual.items() if cells.is_not_null().any()}
    for key, column in columns.items():
        with suppress(InputError):
            times = read_times(column, Spelling(options, key, str, tuple(columns.values())))
            for item, cell, at in zip(items, column, times, strict=True):
                if at is not None:
                    item[key] = _in_iso(at, cell)


def moments(values: Column) -> pl.Series:
    """The times in ISO, as `respell_times` leaves every time that can be read. Others are null."""
    cells = _texts(values)
    return read_times(cells.set(~cells.str.contains(_ISO), None), Spelling(ReadOptions(), "", str))


def updates(created: Column, updated: Column) -> Column:
    """An update restarts the clock. A time that cannot be read is passed on, to be refused with its place."""
    changed = [None if update == birth else update for birth, update in zip(created, updated, strict=True)]
    births = [None if update is None else birth for birth, update in zip(created, changed, strict=True)]
    for index in (moments(changed) <= moments(births)).arg_true():
        changed[index] = None
    return changed


def _texts(values: Column) -> pl.Series:
    if not set(map(type, values)) <= {str, type(None)}:
        values = [str(value) if isinstance(value, str | int | float | date) else None for value in values]
    return pl.Series(values, dtype=pl.String)


def _in_iso(at: datetime, written: str) -> str:
    is_date = at.time() == time.min and not _TIME_OF_DAY.search(written)
    return at.date().isoformat() if is_date else iso(at)


# Room for an embedding ahead of the first record's text.
_HEAD_BYTES = 256 * 1024


def head(file: File) -> str:
    start = file.data[:_HEAD_BYTES]
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return start.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def opening_json(file: File) -> Any:
    """As much of the first JSON value as the head holds, or None."""
    return _partial(head(file))


@lru_cache(maxsize=2)
def _partial(text: str) -> Any:
    # Only the shape matters here, so what a strict parser would refuse is blurred.
    text = re.sub(r"[\x00-\x1f]", " ", re.sub(r"\\u[dD]", r"\\u0", text))
    try:
        value = from_json(text, allow_partial="trailing-strings")
        return from_json(value, allow_partial=True) if isinstance(value, str) else value
    except ValueError:
        return None


MAGIC = b"SQLite format 3\0"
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
        database.text_factory = lambda data: data.decode("utf-8", "replace")
        database.execute("pragma trusted_schema = off")
        database.execute("pragma query_only = on")
        yield database


def stored_columns(database: sqlite3.Connection, table: str) -> list[str]:
    """Views, virtual tables and generated columns are code, so they do not count."""
    real = "select 1 from sqlite_master where type = 'table' and name = ? and rootpage > 0"
    if not database.execute(real, [table]).fetchone():
        return []
    return [column[1] for column in database.execute(f"pragma table_xinfo({quoted(table)})") if not column[6]]


def has_table(file: File, table: str, columns: Set[str]) -> bool:
    if not file.data.startswith(MAGIC):
        return False
    try:
        with _opened(file) as database:
            return columns <= set(stored_columns(database, table))
    except _FAULTS:
        # Damaged: claim it by the schema's text, so that reading says what is wrong.
        return all(column.encode() in file.data[:65536] for column in columns)


def stored_tables(database: sqlite3.Connection) -> list[str]:
    listing = "select name from sqlite_master where type = 'table' and name not like 'sqlite_%'"
    return [str(name) for (name,) in database.execute(listing)]


def table_names(file: File) -> list[str]:
    try:
        with _opened(file) as database:
            return stored_tables(database)
    except _FAULTS:
        mend = "Stop the application and copy the database again, with its -wal file if it has one"
        raise NotAStoreError(file.name, "it is not a whole, sound SQLite database", mend) from None


def is_database(file: File) -> bool:
    return file.data.startswith(MAGIC)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select_all(table: str, names: Iterable[str]) -> str:
    """Every row, in the order written, with bytes as text."""
    cells = (f"iif(typeof({name}) = 'blob', cast({name} as text), {name})" for name in map(quoted, names))
    return f"select {', '.join(cells)} from {quoted(table)} not indexed"


def read_table(file: File, table: str, columns: Set[str]) -> list[Object]:
    """Every row, in the order written."""
    mend = "Stop the application and copy the database again, with its -wal file if it has one"
    try:
        with _opened(file) as database:
            names = stored_columns(database, table)
            if not columns <= set(names):
                problem = f"it has no table {table!r} with the columns {', '.join(sorted(columns))}"
                raise InputError(file.name, problem, mend)
            rows = database.execute(select_all(table, names)) if names else ()
            return list(map(dict, map(zip, repeat(names), rows)))
    except _FAULTS:
        raise InputError(file.name, "it is not a whole, sound SQLite database", mend) from None
