"""LangGraph's store, mem0 on pgvector, or any table, in PostgreSQL."""

import json
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import polars as pl

from whyforget.model.errors import InputError, NotAStoreError, Progress, choose_from
from whyforget.model.reading import ReadOptions
from whyforget.model.record import HIDDEN, MARK_KEY
from whyforget.model.store import Store
from whyforget.model.times import ExportDate
from whyforget.read import files
from whyforget.read import tables as database_tables
from whyforget.read.files import parse_json
from whyforget.read.pieces import CannotSplitError
from whyforget.read.rows import Object, Rows
from whyforget.read.sqlite import quoted
from whyforget.read.systems import langgraph, mem0
from whyforget.sources.live.live import Live
from whyforget.sources.live.postgres_server import (
    HANDLE,
    SCHEME,
    Relation,
    Server,
    behind,
    behind_async,
    count_rows,
    place_of,
    relations,
)
from whyforget.sources.live.sql import AnyTable, batches, check_columns, check_langgraph, is_a, unknown_schema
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

_NEWEST_MIGRATION = 3
_MEM0_COLUMNS = {"id", "vector", "payload"}
_NOT_TEXT = ("vector", "halfvec", "sparsevec", "tsvector", "bytea")
_MARK = f"'{json.dumps({MARK_KEY: HIDDEN})}'::jsonb"


def named(name: str, options: ReadOptions) -> Live | None:
    """Nothing connects until it is read."""
    if not SCHEME.match(name):
        return None
    return (PostgresTable if options.table else Postgres)(server=Server.at(name), options=options)


def of(store: Any, options: ReadOptions) -> Live | None:
    if is_a(store, "langgraph.", "PostgresStore"):
        with store.lock:
            server, collection = behind(store.conn, "store")
    elif is_a(store, "langgraph.", "AsyncPostgresStore"):
        server, collection = behind_async(store, "store")
    elif is_a(store, "mem0.", "Memory", "AsyncMemory") and is_a(store.vector_store, "mem0.", "PGVector"):
        server, collection = behind(store.vector_store.connection_pool, store.vector_store.collection_name)
    else:
        return None
    return Postgres(server=server, options=options.model_copy(update={"collection": collection}))


@dataclass(frozen=True)
class _System:
    format: str
    key: tuple[str, ...]
    value: str
    """The jsonb column that takes the mark."""
    read: Callable[[str, list[Object], ReadOptions], Rows]
    check_schema: Callable[[str, Any, Relation], None]
    keys: Callable[[Mapping[str, str]], dict[str, str]]
    """From the SQL for each column to that for each key field."""

    def version(self, table: Relation) -> str:
        """SQL for what changes when the agent rewrites a row, but not when it reads it or we mark it."""
        value = f"t.{self.value}"
        plain = f"case when {self.is_hidden} then {value} - '{MARK_KEY}' else {value} end"
        updated = "extract(epoch from t.updated_at)" if "updated_at" in table.columns else "''"
        return f"encode(sha256(convert_to(concat({plain}, {updated}), 'utf8')), 'hex')"

    @property
    def is_hidden(self) -> str:
        return f"coalesce(t.{self.value}::jsonb @> {_MARK}, false)"


def _read_mem0(name: str, rows: list[Object], options: ReadOptions) -> Rows:
    def memory(row: Object) -> Any:
        try:
            payload = parse_json(row["payload"] or "{}", name)
        except InputError as error:
            return InputError(f"{name}, id {row['id']}", error.problem, error.mend)
        return mem0.from_payload(row["id"], payload) if isinstance(payload, dict) else payload

    memories = list(map(memory, rows))
    return mem0.MEMORIES.read(name, memories, options, lambda n: f"id {rows[n]['id']}", numbered=True)


def _read_langgraph(name: str, rows: list[Object], options: ReadOptions) -> Rows:
    for row in rows:
        row["ttl_minutes"] = row.get("ttl_minutes") and parse_json(row["ttl_minutes"], name)
    return langgraph.read_live_rows(name, rows, options)


def _check_langgraph(name: str, database: Any, table: Relation) -> None:
    migration = None
    for other in relations(database):
        if other.full_name == f"{table.schema}.store_migrations":
            (migration,) = database.execute(f"select max(v) from {other.sql}").fetchone()
    check_langgraph(name, table.columns, migration, _NEWEST_MIGRATION)


def _mem0_keys(cells: Mapping[str, str]) -> dict[str, str]:
    owners = ", ".join(f"nullif(t.payload ->> '{key}', '')" for key in ("user_id", "agent_id", "run_id"))
    times = {"created_at": "t.payload ->> 'created_at'", "confirmed_at": "t.payload ->> 'updated_at'"}
    return {"scope": f"coalesce({owners})", "id": cells["id"], **times}


_LANGGRAPH = _System(
    langgraph.POSTGRES.name,
    ("prefix", "key"),
    "value",
    _read_langgraph,
    _check_langgraph,
    lambda cells: {field: cells[column] for field, column in langgraph_keys(cells).items()},
)
_MEM0 = _System(
    mem0.DUMP.name,
    ("id",),
    "payload",
    _read_mem0,
    lambda name, _, it: check_columns(name, it.columns, _MEM0_COLUMNS),
    _mem0_keys,
)


def _system_of(table: Relation, tables: Sequence[Relation]) -> _System | None:
    def is_mem0(one: Relation) -> bool:
        return one.is_table and one.columns.keys() >= _MEM0_COLUMNS and one.columns["payload"] == "jsonb"

    if table.bare_name == "store" and table.columns.keys() >= langgraph.COLUMNS:
        return _LANGGRAPH if table.columns["value"] == "jsonb" else None
    is_bookkeeping = table.bare_name == "mem0migrations" or any(
        table.full_name == f"{other.full_name}_entities" and is_mem0(other) for other in tables
    )
    return _MEM0 if is_mem0(table) and not is_bookkeeping else None


def _as_text(table: Relation) -> dict[str, str]:
    """Times come in ISO, and arrays and objects as JSON."""
    names = (name for name, kind in table.columns.items() if kind not in _NOT_TEXT)
    return {name: f"to_jsonb(t.{quoted(name)}) #>> '{{}}'" for name in names}


def _order(table: Relation, columns: Sequence[str]) -> str:
    """The same whatever the database's language."""
    return ", ".join(
        f"t.{quoted(name)}" + (' collate "C"' if table.columns[name] in ("text", "varchar") else "")
        for name in columns
    )


@dataclass(frozen=True)
class _Query:
    table: Relation
    cells: dict[str, str]
    order: str
    store: Callable[[list[Object], datetime, pl.Series | None], Store]
    """From the rows, when they were read, and their places if they are not all."""
    keys: Callable[[Select], Iterator[pl.DataFrame]]


@dataclass(frozen=True, kw_only=True)
class _OnServer(Live):
    server: Server

    def names(self) -> tuple[str, ...]:
        return (self.server.name,)

    @property
    def address(self) -> str:
        return self.server.name

    def version(self) -> Hashable:
        return self.server, self.options.model_dump_json()

    @abstractmethod
    def _query(self, database: Any) -> _Query: ...

    @property
    def place(self) -> str:
        with self.server.connected() as database:
            return place_of(database, self._query(database).table)

    def read(self, progress: Progress | None = None) -> Store:
        read_at = datetime.now(UTC)
        with self.server.connected() as database:
            query = self._query(database)
            rows = self.server.rows(database, query.table, query.cells, query.order, progress)
        return replace(query.store(rows, read_at, None), dated=ExportDate(read_at, "read"))

    def extent(self) -> Extent:
        with self.server.connected() as database:
            total = count_rows(database, self._query(database).table)
        return Extent(total, not files.fits_memory(total), has_columns=total > 0)

    @contextmanager
    def tables(self, earlier: Tables | None = None) -> Iterator[Tables]:
        read_at = datetime.now(UTC)
        with self.server.connected() as database, database.cursor("whyforget") as cursor:
            query = self._query(database)
            if not query.table.is_table:
                raise CannotSplitError("it is a view")

            def select(cells: Mapping[str, str]) -> Any:
                listed = ", ".join([HANDLE, *cells.values()])
                return cursor.execute(f"select {listed} from {query.table.sql} t order by {query.order}")

            def read(picked: pl.DataFrame) -> Store:
                rows = self.server.rows_at(database, query.table, query.cells, picked["handle"].to_list())
                return replace(query.store(rows, read_at, picked["place"]), dated=ExportDate(read_at, "read"))

            (stamp,) = database.execute("select txid_current_snapshot()::text").fetchone()
            yield one_table(lambda: query.keys(select), read, stamp)


@dataclass(frozen=True, kw_only=True)
class Postgres(_OnServer):
    """The one known store in the database, or that which `collection` names."""

    def _find(self, database: Any) -> tuple[Relation, _System]:
        tables, wanted, name = relations(database), self.options.collection, self.server.name
        known = [(table, system) for table in tables if (system := _system_of(table, tables))]
        if not known:
            raise database_tables.no_known_store(name, "database", [table.name for table in tables])
        if wanted is None:
            meant = [one for one in known if one[0].is_on_path] or known
        else:
            meant = [one for one in known if wanted in (one[0].name, one[0].full_name)]
        if len(meant) != 1:
            problem = f"it holds {len(meant)} stores" if meant else f"it has no collection {wanted!r}"
            choices = choose_from(wanted or "", [table.name for table, _ in known])
            raise NotAStoreError(name, problem, f"Name one with `collection`. {choices}")
        return meant[0]

    def _query(self, database: Any) -> _Query:
        (table, system), name = self._find(database), self.server.name
        # No column's name can hold a zero.
        cells = _as_text(table) | {"\0hidden": system.is_hidden, "\0version": system.version(table)}
        cells[system.value] = text = f"t.{system.value}::text"

        def store(rows: list[Object], read_at: datetime, places: pl.Series | None) -> Store:
            hidden = [row.pop("\0hidden") for row in rows]
            handles = [(*(row[part] for part in system.key), row.pop("\0version")) for row in rows]
            reading = system.read(name, rows, self.lenient)
            return renumbered(self.listed(system.format, reading, hidden, handles, read_at), places)

        importance = f"substr({text}, nullif(strpos({text}, '{IMPORTANCE}'), 0), 48)"
        keys = system.keys(cells) | {"importance": importance}
        order = _order(table, system.key)
        return _Query(
            table, cells, order, store, lambda select: system_keys(name, select, keys, self.options)
        )

    def marked(self) -> Sequence[Any]:
        with self.server.connected() as database:
            table, system = self._find(database)
            handle = ", ".join([*(f"t.{part}::text" for part in system.key), system.version(table)])
            return list(database.execute(f"select {handle} from {table.sql} t where {system.is_hidden}"))

    def mark(self, handles: Sequence[Any], hidden: bool) -> Iterator[Sequence[int]]:
        with self.server.connected(writing=True) as database:
            table, system = self._find(database)
            system.check_schema(self.server.name, database, table)
            if table.has_update_trigger:
                raise unknown_schema(self.server.name, "a trigger runs when a row is updated")

            def write(places: Sequence[int], if_locked: str) -> list[int]:
                columns = [list(column) for column in zip(*(handles[n] for n in places), strict=True)]
                done = database.execute(_update(table, system, hidden, if_locked), [list(places), *columns])
                return sorted(place for (place,) in done)

            for batch in batches(len(handles)):
                # Waiting for one row while holding others could deadlock, and the agent might be the loser.
                yield (written := write(batch, "skip locked"))
                for place in sorted(set(batch) - set(written)):
                    if write([place], ""):
                        yield [place]


def _update(table: Relation, system: _System, hidden: bool, if_locked: str) -> str:
    value, key, name = system.value, system.key, table.sql.replace("%", "%%")
    arrays = ", ".join(f"%s::{quoted(table.columns[part])}[]" for part in key)
    same_row = " and ".join(f"t.{part} = given.{part}" for part in key)
    changed = f"t.{value} || {_MARK}" if hidden else f"t.{value} - '{MARK_KEY}'"
    return f"""
        with unchanged as materialized (
            select given.*
            from unnest(%s::int[], {arrays}, %s::text[]) given (place, {", ".join(key)}, version)
            join {name} t on {same_row}
            where {system.version(table)} = given.version and jsonb_typeof(t.{value}) = 'object'
                and ({system.is_hidden} or not t.{value} ? '{MARK_KEY}')
            for no key update of t {if_locked}
        )
        update {name} t set {value} = {changed} from unchanged given where {same_row} returning given.place
    """


@dataclass(frozen=True, kw_only=True)
class PostgresTable(_OnServer, AnyTable):
    def _find(self, database: Any) -> Relation:
        tables = relations(database)
        for table in tables:
            if self.options.table in (table.name, table.full_name):
                return table
        raise database_tables.no_such_table(self.server.name, self.options, [table.name for table in tables])

    def _query(self, database: Any) -> _Query:
        cells = _as_text(table := self._find(database))

        def keys(select: Select) -> Iterator[pl.DataFrame]:
            named = {field: cells[column] for field, column in key_columns(list(cells), self.options).items()}
            return table_keys(self.server.name, select, named, self.options)

        order = _order(table, table.key) if table.key else 'row(t.*)::text collate "C"'
        return _Query(table, cells, order, partial(self.store_of, "postgres-table"), keys)
