"""The workspace's tables. Times are ISO 8601 text in UTC, which sorts and hashes alike everywhere.

`ledger` holds only opaque keys, figures and salted commitments. Whatever could quote a memory is
in other tables, whose rows can be erased.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy import Index, MetaData, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.engine import Connection
from sqlmodel import Field, SQLModel

from whyforget.model.record import TIME
from whyforget.model.times import ISO_LAYOUT, to_utc

VERSION_TABLE = "whyforget_version"
REVISION = "0002"


def stamp(moment: datetime) -> str:
    return to_utc(moment).isoformat(timespec="microseconds").replace("+00:00", "Z")


def stamps(column: str) -> pl.Expr:
    return pl.col(column).dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ")


def moments(stamped: pl.Expr) -> pl.Expr:
    return stamped.str.to_datetime(ISO_LAYOUT, time_zone="UTC", strict=False).cast(TIME)


class Row(SQLModel):
    # Apart from SQLModel's shared metadata, which belongs to the program that imports us.
    metadata = MetaData()


class StoreRow(Row, table=True):
    __tablename__ = "stores"
    key: str = Field(primary_key=True)
    name: str = Field(unique=True)
    secret: str
    """Keys this store's memory keys."""


class SnapshotRow(Row, table=True):
    __tablename__ = "snapshots"
    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    """The ledger entry of its import."""
    store_key: str = Field(foreign_key="stores.key")
    number: int
    taken_at: str
    imported_at: str
    format: str
    default_as_of: str
    uses_logged: bool
    notices: str = Field(sa_type=Text)


class VersionRow(Row, table=True):
    """One state of one memory, stored once for all the snapshots that hold it."""

    __tablename__ = "versions"
    __table_args__ = (
        Index("ix_versions_user", "store_key", "scope"),
        Index("ix_versions_memory", "memory_id", postgresql_using="hash"),  # which takes an id of any length
    )
    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    store_key: str
    scope: str
    memory_id: str
    """Empty if it does not last: each listing then has its own."""
    record: str = Field(sa_type=Text)
    """The native record, as JSON, with 0 for its position."""
    stood: str = Field(sa_type=Text)
    """The ids of the snapshots with which it came, went, came back and so on, with commas between."""


class UseRow(Row, table=True):
    __tablename__ = "uses"
    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    store_key: str
    scope: str
    memory_id: str
    at: str | None


class ListingRow(Row, table=True):
    """A packed `contents.Listing`."""

    __tablename__ = "listings"
    snapshot_id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    store_key: str
    memories: int
    versions: bytes
    numbers: bytes
    positions: bytes
    ids: bytes
    uses: bytes
    use_numbers: bytes


class DocumentRow(Row, table=True):
    """A policy or an exam, as TOML."""

    __tablename__ = "documents"
    store_key: str = Field(primary_key=True, foreign_key="stores.key")
    kind: str = Field(primary_key=True)
    version: int = Field(primary_key=True)
    body: str = Field(sa_type=Text)


class LedgerRow(Row, table=True):
    __tablename__ = "ledger"
    # Nearly all entries are decisions, and nearly all reading is of the few others.
    __table_args__ = (Index("ix_ledger_kind", "kind", "store_key", "seq"),)
    seq: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    version: int
    at: str
    actor: str
    kind: str
    store_key: str
    memory_key: str | None = Field(index=True)
    facts: str = Field(sa_type=Text)
    commitment: str | None
    previous: str
    hash: str


class DetailRow(Row, table=True):
    """An entry's words: its reason, and the labels of its terms."""

    __tablename__ = "ledger_details"
    seq: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    salt: str
    words: str = Field(sa_type=Text)


class MemoryKeyRow(Row, table=True):
    __tablename__ = "memory_keys"
    key: str = Field(primary_key=True)
    store_key: str = Field(foreign_key="stores.key")
    scope: str
    memory_id: str


class TombstoneRow(Row, table=True):
    """Recognises one erased wording, without holding it."""

    __tablename__ = "tombstones"
    digest: str = Field(primary_key=True)
    salt: str
    length: int
    store_key: str
    scope: str
    memory_id: str


_table = Row.metadata.tables.__getitem__
STORES, SNAPSHOTS, DOCUMENTS = map(_table, ("stores", "snapshots", "documents"))
VERSIONS, USES, LISTINGS, TOMBSTONES = map(_table, ("versions", "uses", "listings", "tombstones"))
LEDGER, DETAILS, MEMORY_KEYS = map(_table, ("ledger", "ledger_details", "memory_keys"))
# What joins an entry to its memory, and to its words.
ITS_MEMORY, ITS_WORDS = MEMORY_KEYS.c.key == LEDGER.c.memory_key, DETAILS.c.seq == LEDGER.c.seq

Query = sa.Select[*tuple[Any, ...]]
_ROWS_AT_ONCE = 5000


def insert_rows(connection: Connection, table: Table, rows: Sequence[Any], clause: str = "") -> None:
    """Bulk rows, in the table's column order."""
    into = f"INSERT INTO {table.name} ({', '.join(table.c.keys())})"
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(table.c))
        if rows:
            connection.exec_driver_sql(f"{into} VALUES ({marks}) {clause}", list(rows))
        return
    # A server is sent whole columns, since a statement for each row costs several times as much.
    arrays = ", ".join(f"%b::{column.type.compile(connection.dialect)}[]" for column in table.c)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        columns = tuple(map(list, zip(*rows[start : start + _ROWS_AT_ONCE], strict=True)))
        connection.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays}) {clause}", [columns])


def among(connection: Connection, column: sa.ColumnElement[Any], values: list[Any]) -> sa.ColumnElement[bool]:
    """`IN`, with the values as one parameter, so that there may be any number of them."""
    if connection.dialect.name == "sqlite":
        return column.in_(sa.select(sa.func.json_each(json.dumps(values)).table_valued("value")))
    kind = sa.BigInteger() if isinstance(column.type, sa.Integer) else sa.Text()
    return column.in_(sa.select(sa.func.unnest(sa.literal(values, ARRAY(kind)))))


def read_frame(connection: Connection, query: Query) -> pl.DataFrame:
    """Of a query for integers and text."""
    wanted, parts = query.selected_columns, connection.execute(query).partitions(_ROWS_AT_ONCE)
    cells = chain([[()] * len(wanted)], (zip(*part, strict=True) for part in parts))
    return pl.concat((pl.DataFrame(list(map(_series, wanted, columns))) for columns in cells), rechunk=True)


def _series(column: sa.ColumnElement[Any], values: Sequence[Any]) -> pl.Series:
    is_integer = isinstance(column.type, sa.Integer)
    kind, dtype = (int, pl.Int64) if is_integer else (str, pl.String)
    if not set(map(type, values)) <= {kind, type(None)}:
        # SQLite lets anyone put anything in any column. Such a value must break a seal, and not `verify`.
        values = [v if v is None or type(v) is kind else -1 if is_integer else repr(v) for v in values]
    return pl.Series(column.name, values, dtype)
