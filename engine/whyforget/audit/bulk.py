"""Many rows at once, in either database."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.engine import Connection

_ROWS_AT_ONCE = 5000


def insert_rows(
    connection: Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]], clause: str = ""
) -> None:
    """Bulk rows, in the table's column order."""
    into = f"INSERT INTO {table.name} ({', '.join(table.c.keys())})"
    if connection.dialect.name == "sqlite":
        if rows:
            connection.exec_driver_sql(
                f"{into} VALUES ({', '.join('?' * len(table.c))}) {clause}", list(rows)
            )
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


def read_frame(connection: Connection, query: sa.Select[*tuple[Any, ...]]) -> pl.DataFrame:
    """Of a query for integers and text."""
    wanted = query.selected_columns
    columns = list(zip(*connection.execute(query).all(), strict=True)) or [()] * len(wanted)
    return pl.DataFrame(
        _series(values, isinstance(column.type, sa.Integer)).alias(column.name)
        for column, values in zip(wanted, columns, strict=True)
    )


def _series(values: Sequence[Any], is_integer: bool) -> pl.Series:
    kind, dtype = (int, pl.Int64) if is_integer else (str, pl.String)
    if not set(map(type, values)) <= {kind, type(None)}:
        # SQLite lets anyone put anything in any column. Such a value must break a seal, and not `verify`.
        values = [v if v is None or type(v) is kind else -1 if is_integer else repr(v) for v in values]
    return pl.Series(values, dtype=dtype)
