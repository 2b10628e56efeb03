"""Where an agent's own PostgreSQL connection or pool leads. We then connect apart from its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

from whyforget.sources.live.address import explained
from whyforget.sources.live.agent_loop import awaited, paused
from whyforget.sources.live.postgres_server import Server, client

_NAME = "The agent's PostgreSQL connection"
_MEND = "Check that it is still open, or name the database by its address"
_SHOWN = ("options", "sslmode", "sslrootcert", "sslcert", "sslkey")
"""The settings that it may take to connect again, and that are no secret."""
_SCHEMA = """
    select nspname as schema from pg_class c join pg_namespace n on n.oid = relnamespace
    where c.oid = to_regclass(quote_ident(%s))
"""


def behind(link: Any, table: str) -> tuple[Server, str]:
    """The server, and the table's full name: the agent's search path may not be ours."""
    with explained(_NAME, _MEND), _borrowed(link) as connection, connection.cursor() as cursor:
        cursor.execute(_SCHEMA, [table])
        return _server(connection), _full_name(cursor.fetchone(), table)


def behind_async(store: Any, table: str) -> tuple[Server, str]:
    async def ask() -> tuple[Server, str]:
        # A pool lends only while its loop runs, so we have it make a connection of our own.
        is_pool = hasattr(store.conn, "getconn")
        connection = await store.conn._connect() if is_pool else store.conn
        try:
            cursor = await connection.execute(_SCHEMA, [table])
            return _server(connection), _full_name(await cursor.fetchone(), table)
        finally:
            if is_pool:
                connection._pool = None  # else closing may hand it to the pool
                await connection.close()

    with explained(_NAME, _MEND), paused(store):
        return awaited(store, ask())


@contextmanager
def _borrowed(link: Any) -> Iterator[Any]:
    if hasattr(link, "getconn") and hasattr(link, "connection"):
        with link.connection() as connection:
            yield connection
    elif hasattr(link, "getconn"):  # psycopg2's pool
        connection = link.getconn()
        try:
            yield connection
        finally:
            link.putconn(connection)
    else:
        yield link


def _server(connection: Any) -> Server:
    conninfo, info = client(_NAME).conninfo, connection.info
    given = conninfo.conninfo_to_dict(connection.dsn if hasattr(connection, "dsn") else info.dsn)
    user, host, database = (quote(part, safe="") for part in (info.user, info.host, info.dbname))
    query = urlencode({key: given[key] for key in _SHOWN if given.get(key)}, quote_via=quote)
    name = f"postgresql://{user}@{host}:{info.port}/{database}?{query}".removesuffix("?")
    return Server(name, conninfo.make_conninfo(**given | {"password": info.password or None}))


def _full_name(row: Any, table: str) -> str:
    """The agent chooses whether rows are tuples or dictionaries."""
    return table if row is None else f"{row['schema'] if isinstance(row, dict) else row[0]}.{table}"
