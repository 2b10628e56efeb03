"""Connecting to an agent's PostgreSQL, by its address or by the agent's own connection.

A `dsn` holds the password. A `name` is the same address without it, and is all that is ever shown.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import quote, urlencode

from whyforget.model.errors import InputError, without_password
from whyforget.sources.live.clients import WAIT_SECONDS, awaited, explained, needing, paused

SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"(?:(?!password=)[^:/])*:[^@/]*[@/](?:(?!password=).)*@|[^/@]*password=[^/]*@")
_ENCODE = "Write it as postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for @, %2F for / and %25 for %"
_NAME = "The agent's PostgreSQL connection"
_MEND = "Check that it is still open, or name the database by its address"
_SHOWN = ("options", "sslmode", "sslrootcert", "sslcert", "sslkey")
"""The settings that it may take to connect again, and that are no secret."""
_SCHEMA = """
    select nspname as schema from pg_class c join pg_namespace n on n.oid = relnamespace
    where c.oid = to_regclass(quote_ident(%s))
"""


def _library(name: str) -> Any:
    with needing(name, "psycopg 3", "postgres"):
        import psycopg
    return psycopg


def dsn_of(url: str) -> str:
    # The client would take the rest of such a password for the host or database, and repeat it in errors.
    if _AMBIGUOUS.match(url.partition("://")[2]):
        raise InputError(without_password(url), "the address can be read in two ways", _ENCODE)
    return SCHEME.sub("postgresql://", url, count=1)


@contextmanager
def connected(name: str, dsn: str, *, writing: bool = False) -> Iterator[Any]:
    """For reading, it is one read-only transaction. For writing, each statement is its own."""
    psycopg = _library(name)
    try:
        given = psycopg.conninfo.conninfo_to_dict(dsn)
    except (psycopg.Error, UnicodeError):  # its message quotes the address
        raise InputError(name, "this is not a PostgreSQL address", _ENCODE) from None
    settings: dict[str, Any] = {"connect_timeout": WAIT_SECONDS, **given, "client_encoding": "utf8"}
    try:
        with psycopg.connect(**settings, autocommit=writing, prepare_threshold=None) as database:
            if not writing:
                database.read_only = True
                database.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            database.execute(f"set lock_timeout = '{WAIT_SECONDS}s'")
            yield database
    except (psycopg.Error, UnicodeError) as error:
        said = str(error).partition("\n")[0].rstrip(".")
        if password := given.get("password"):
            said = re.sub(rf"(?<!\w){re.escape(str(password))}(?!\w)", "***", said)
        problem = f"it cannot be {'written' if writing else 'read'} ({said})"
        mend = "Check the address, that the server is running, and what the role may do"
        raise InputError(name, problem, mend) from None


def address_of(link: Any, table: str) -> tuple[str, str, str]:
    """Of a connection or a pool: the name, the dsn, and the table's full name on the agent's search path."""
    with explained(_NAME, _MEND), ExitStack() as borrowed:
        connection = link
        if hasattr(link, "getconn") and hasattr(link, "connection"):
            connection = borrowed.enter_context(link.connection())
        elif hasattr(link, "getconn"):  # psycopg2's pool
            borrowed.callback(link.putconn, connection := link.getconn())
        with connection.cursor() as cursor:
            cursor.execute(_SCHEMA, [table])
            return _described(connection, cursor.fetchone(), table)


def address_of_async(store: Any) -> tuple[str, str, str]:
    """The same, of an async LangGraph store."""

    async def ask() -> tuple[str, str, str]:
        # A pool lends only while its loop runs, so we have it make a connection of our own.
        is_pool = hasattr(store.conn, "getconn")
        connection = await store.conn._connect() if is_pool else store.conn
        try:
            cursor = await connection.execute(_SCHEMA, ["store"])
            return _described(connection, await cursor.fetchone(), "store")
        finally:
            if is_pool:
                connection._pool = None  # else closing may hand it to the pool
                await connection.close()

    with explained(_NAME, _MEND), paused(store):
        return awaited(store, ask())


def _described(connection: Any, schema: Any, table: str) -> tuple[str, str, str]:
    conninfo, info = _library(_NAME).conninfo, connection.info
    given = conninfo.conninfo_to_dict(connection.dsn if hasattr(connection, "dsn") else info.dsn)
    user, host, database = (quote(part, safe="") for part in (info.user, info.host, info.dbname))
    query = urlencode({key: given[key] for key in _SHOWN if given.get(key)}, quote_via=quote)
    name = f"postgresql://{user}@{host}:{info.port}/{database}?{query}".removesuffix("?")
    if schema is not None:  # the agent chooses whether rows are tuples or dictionaries
        table = f"{schema['schema'] if isinstance(schema, dict) else schema[0]}.{table}"
    return name, conninfo.make_conninfo(**given | {"password": info.password or None}), table
