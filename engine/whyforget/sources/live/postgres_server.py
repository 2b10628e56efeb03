"""Connections to an agent's PostgreSQL database, and the tables in it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import quote, urlencode

from whyforget.model.errors import InputError, Progress, without_password
from whyforget.read import files
from whyforget.read.rows import Object
from whyforget.sources.live.points import explained
from whyforget.sources.live.sql import WAIT_SECONDS, awaited, fetched, paused

SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"(?:(?!password=)[^:/])*:[^@/]*[@/](?:(?!password=).)*@|[^/@]*password=[^/]*@")
_ENCODE = "Write it as postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for @, %2F for / and %25 for %"
HANDLE = "concat(t.tableoid, ' ', t.ctid)"
"""Where a row lies, until anything is written."""
_TABLES = """
    select nspname, relname, pg_table_is_visible(c.oid), c.oid::regclass::text, relkind in ('r', 'p'),
        json_object_agg(attname, typname order by attnum),
        array_agg(attname::text order by attnum) filter (where attnum = any(conkey)),
        exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal and tgtype & 16 > 0)
    from pg_class c
    join pg_namespace n on n.oid = relnamespace
    join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
    join pg_type t on t.oid = atttypid
    left join pg_constraint on conrelid = c.oid and contype = 'p'
    where relkind in ('r', 'p', 'v', 'm') and not relispartition
        and nspname !~ '^pg_' and nspname <> 'information_schema'
    group by c.oid, nspname order by nspname, relname
"""


@dataclass(frozen=True)
class Relation:
    schema: str
    bare_name: str
    is_on_path: bool
    sql: str
    """Its name as the server quotes it."""
    is_table: bool
    columns: dict[str, str]
    """From name to type."""
    key: list[str] | None
    has_update_trigger: bool

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.bare_name}"

    @property
    def name(self) -> str:
        return self.bare_name if self.is_on_path else self.full_name


@dataclass(frozen=True)
class Server:
    name: str
    """Its address, without the password."""
    address: str = field(repr=False)

    @classmethod
    def at(cls, url: str) -> Self:
        name = without_password(url)
        # The client would take the rest of such a password for the host or database, and repeat it in errors.
        if _AMBIGUOUS.match(url.partition("://")[2]):
            raise InputError(name, "the address can be read in two ways", _ENCODE)
        return cls(name, SCHEME.sub("postgresql://", url, count=1))

    @contextmanager
    def connected(self, *, writing: bool = False) -> Iterator[Any]:
        """For reading, it is one read-only transaction. For writing, each statement is its own."""
        psycopg = client(self.name)
        try:
            given = psycopg.conninfo.conninfo_to_dict(self.address)
        except (psycopg.Error, UnicodeError):  # its message quotes the address
            raise InputError(self.name, "this is not a PostgreSQL address", _ENCODE) from None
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
            raise InputError(self.name, problem, mend) from None

    def rows(
        self, database: Any, table: Relation, cells: dict[str, str], order: str, progress: Progress | None
    ) -> list[Object]:
        """`cells` are SQL expressions, by the name that each gets."""
        files.check_memory(self.name, total := count_rows(database, table))
        with database.cursor("whyforget") as cursor:
            cursor.execute(f"select {', '.join(cells.values())} from {table.sql} t order by {order}")
            return fetched(self.name, cursor, list(cells), total, progress)

    def rows_at(
        self, database: Any, table: Relation, cells: dict[str, str], handles: Sequence[str]
    ) -> list[Object]:
        """As `rows`, for those with these values of `HANDLE`, in that order."""
        places = ",".join({f'"{handle.partition(" ")[2]}"' for handle in handles})
        query = f"select {HANDLE}, {', '.join(cells.values())} from {table.sql} t"
        cursor = database.execute(f"{query} where t.ctid = any('{{{places}}}'::tid[])")
        found = {handle: dict(zip(cells, row, strict=True)) for handle, *row in cursor}
        return [found[handle] for handle in handles]


def client(name: str) -> Any:
    try:
        import psycopg
    except ImportError:
        mend = 'Install whyforget with its postgres extra: pip install ".[postgres]" in its folder'
        raise InputError(name, "reading PostgreSQL needs psycopg 3", mend) from None
    return psycopg


def count_rows(database: Any, table: Relation) -> int:
    return int(database.execute(f"select count(*) from {table.sql}").fetchone()[0])


def relations(database: Any) -> list[Relation]:
    return [Relation(*row) for row in database.execute(_TABLES)]


def place_of(database: Any, table: Relation) -> str:
    info = database.info
    host = (
        "localhost" if info.host in ("127.0.0.1", "::1") or info.host.startswith("/") else info.host.lower()
    )
    return f"postgresql://{host}:{info.port}/{info.dbname}#{table.full_name}"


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
