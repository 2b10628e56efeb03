"""LangGraph's store, mem0 on pgvector, or any table, in PostgreSQL."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from whyforget.formats import database_tables
from whyforget.formats.reader import Reading
from whyforget.formats.systems import langgraph, mem0
from whyforget.formats.systems.fields import Object
from whyforget.formats.systems.sqlite import quoted
from whyforget.formats.text.file import parse_json
from whyforget.model.errors import NotAStoreError, choose_from
from whyforget.model.export_date import ExportDate
from whyforget.model.marks import HIDDEN, MARK_KEY
from whyforget.model.progress import Progress
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.sources.live.live import Live
from whyforget.sources.live.postgres_server import SCHEME, Relation, Server, place_of, relations
from whyforget.sources.live.rows import (
    AnyTable,
    batches,
    check_columns,
    check_langgraph,
    is_a,
    unknown_schema,
)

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
            server, collection = Server.behind(store.conn), "store"
    elif is_a(store, "mem0.", "Memory", "AsyncMemory") and is_a(store.vector_store, "mem0.", "PGVector"):
        server, collection = (
            Server.behind(store.vector_store.connection_pool),
            store.vector_store.collection_name,
        )
    else:
        return None
    return Postgres(server=server, options=options.model_copy(update={"collection": collection}))


@dataclass(frozen=True)
class _System:
    format: str
    key: tuple[str, ...]
    value: str
    """The jsonb column that takes the mark."""
    read: Callable[[str, list[Object], ReadOptions], Reading]
    check_schema: Callable[[str, Any, Relation], None]

    def version(self, table: Relation) -> str:
        """SQL for what changes when the agent rewrites a row, but not when it reads it or we mark it."""
        value = f"t.{self.value}"
        plain = f"case when {self.is_hidden} then {value} - '{MARK_KEY}' else {value} end"
        updated = "extract(epoch from t.updated_at)" if "updated_at" in table.columns else "''"
        return f"encode(sha256(convert_to(concat({plain}, {updated}), 'utf8')), 'hex')"

    @property
    def is_hidden(self) -> str:
        return f"coalesce(t.{self.value}::jsonb @> {_MARK}, false)"


def _read_mem0(name: str, rows: list[Object], options: ReadOptions) -> Reading:
    payloads = (parse_json(row["payload"] or "{}", name) for row in rows)
    memories = [
        mem0.from_payload(row["id"], payload) if isinstance(payload, dict) else payload
        for row, payload in zip(rows, payloads, strict=True)
    ]
    return mem0.MEMORIES.read(name, memories, options, lambda n: f"memory {rows[n]['id']}", numbered=True)


def _read_langgraph(name: str, rows: list[Object], options: ReadOptions) -> Reading:
    for row in rows:
        row["ttl_minutes"] = row.get("ttl_minutes") and parse_json(row["ttl_minutes"], name)
    return langgraph.read_rows(
        name, rows, options, lambda n: f"key {rows[n]['key']!r} of {rows[n]['prefix']!r}", numbered=True
    )


def _check_langgraph(name: str, database: Any, table: Relation) -> None:
    migration = None
    for other in relations(database):
        if other.full_name == f"{table.schema}.store_migrations":
            (migration,) = database.execute(f"select max(v) from {other.sql}").fetchone()
    check_langgraph(name, table.columns, migration, _NEWEST_MIGRATION)


_LANGGRAPH = _System(langgraph.POSTGRES.name, ("prefix", "key"), "value", _read_langgraph, _check_langgraph)
_MEM0 = _System(
    mem0.DUMP.name,
    ("id",),
    "payload",
    _read_mem0,
    lambda name, _, it: check_columns(name, it.columns, _MEM0_COLUMNS),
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


@dataclass(frozen=True, kw_only=True)
class _OnServer(Live):
    server: Server

    def names(self) -> tuple[str, ...]:
        return (self.server.name,)

    def version(self) -> Hashable:
        return self.server, self.options.model_dump_json()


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

    @property
    def place(self) -> str:
        with self.server.connected() as database:
            return place_of(database, self._find(database)[0])

    def read(self, progress: Progress | None = None) -> Store:
        read_at = datetime.now(UTC)
        with self.server.connected() as database:
            table, system = self._find(database)
            # No column's name can hold a zero.
            cells = _as_text(table) | {"\0hidden": system.is_hidden, "\0version": system.version(table)}
            cells[system.value] = f"t.{system.value}::text"
            rows = self.server.rows(database, table, cells, _order(table, system.key), progress)
        hidden = [row.pop("\0hidden") for row in rows]
        handles = [(*(row[name] for name in system.key), row.pop("\0version")) for row in rows]
        reading = system.read(self.server.name, rows, self.options)
        store = self.listed(system.format, reading, hidden, handles, read_at)
        return replace(store, dated=ExportDate(read_at, "read"))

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

    @property
    def place(self) -> str:
        with self.server.connected() as database:
            return place_of(database, self._find(database))

    def read(self, progress: Progress | None = None) -> Store:
        read_at = datetime.now(UTC)
        with self.server.connected() as database:
            table = self._find(database)
            order = _order(table, table.key) if table.key else 'row(t.*)::text collate "C"'
            rows = self.server.rows(database, table, _as_text(table), order, progress)
        return replace(self.store_of("postgres-table", rows, read_at), dated=ExportDate(read_at, "read"))
