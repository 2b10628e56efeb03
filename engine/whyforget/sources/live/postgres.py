"""LangGraph's store, mem0 on pgvector, or any table, in PostgreSQL."""

import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from whyforget.model.errors import InputError, NotAStoreError, choose_from
from whyforget.model.reading import ReadOptions
from whyforget.model.record import HIDDEN, MARK_KEY
from whyforget.read.files import parse_json
from whyforget.read.pieces import CannotSplitError
from whyforget.read.rows import Object, Rows
from whyforget.read.sqlite import quoted
from whyforget.read.systems import langgraph, mem0
from whyforget.read.tables import no_known_store, no_such_table
from whyforget.sources.live.clients import is_a
from whyforget.sources.live.live import Live, batches
from whyforget.sources.live.postgres_server import address_of, address_of_async, connected
from whyforget.sources.live.sql import LANGGRAPH, READ_BATCH, OpenTable, SqlStore, System

_NEWEST_MIGRATION = 3
_NOT_TEXT = ("vector", "halfvec", "sparsevec", "tsvector", "bytea")
_MARK = f"'{json.dumps({MARK_KEY: HIDDEN})}'::jsonb"
_HANDLE = "concat(t.tableoid, ' ', t.ctid)"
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


def of(store: Any, options: ReadOptions) -> Live | None:
    if is_a(store, "langgraph.", "PostgresStore"):
        with store.lock:
            name, dsn, table = address_of(store.conn, "store")
    elif is_a(store, "langgraph.", "AsyncPostgresStore"):
        name, dsn, table = address_of_async(store)
    elif is_a(store, "mem0.", "Memory", "AsyncMemory") and is_a(store.vector_store, "mem0.", "PGVector"):
        name, dsn, table = address_of(store.vector_store.connection_pool, store.vector_store.collection_name)
    else:
        return None
    return Postgres(name=name, dsn=dsn, options=options.model_copy(update={"collection": table}))


def _read_mem0(name: str, rows: list[Object], options: ReadOptions) -> Rows:
    def memory(row: Object) -> Any:
        try:
            payload = parse_json(row["payload"] or "{}", name)
        except InputError as error:
            return InputError(f"{name}, id {row['id']}", error.problem, error.mend)
        return mem0.from_payload(row["id"], payload) if isinstance(payload, dict) else payload

    memories = list(map(memory, rows))
    return mem0.MEMORIES.read(name, memories, options, lambda n: f"id {rows[n]['id']}", numbered=True)


def _mem0_keys(cells: Mapping[str, str]) -> dict[str, str]:
    owners = ", ".join(f"nullif(t.payload ->> '{key}', '')" for key in ("user_id", "agent_id", "run_id"))
    times = {"created_at": "t.payload ->> 'created_at'", "confirmed_at": "t.payload ->> 'updated_at'"}
    return {"scope": f"coalesce({owners})", "id": cells["id"], **times}


_MEM0 = System({"id", "vector", "payload"}, ("id",), "payload", _read_mem0, _mem0_keys)


@dataclass(frozen=True)
class _Relation:
    """A table or a view, as `_TABLES` describes it."""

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

    @property
    def is_mem0(self) -> bool:
        return self.is_table and self.columns.keys() >= _MEM0.columns and self.columns["payload"] == "jsonb"

    def system(self, others: Sequence["_Relation"]) -> System | None:
        if self.bare_name == "store" and self.columns.keys() >= langgraph.COLUMNS:
            return LANGGRAPH if self.columns["value"] == "jsonb" else None
        is_bookkeeping = self.bare_name == "mem0migrations" or any(
            self.full_name == f"{other.full_name}_entities" and other.is_mem0 for other in others
        )
        return _MEM0 if self.is_mem0 and not is_bookkeeping else None

    def order(self, columns: Sequence[str] | None) -> str:
        """The same whatever the database's language."""
        terms = (
            f"t.{quoted(name)}" + ' collate "C"' * (self.columns[name] in ("text", "varchar"))
            for name in columns or ()
        )
        return ", ".join(terms) or 'row(t.*)::text collate "C"'


def _is_hidden(system: System) -> str:
    return f"coalesce(t.{system.value}::jsonb @> {_MARK}, false)"


def _version(table: _Relation, system: System) -> str:
    """SQL for what changes when the agent rewrites a row, but not when it reads it or we mark it."""
    value = f"t.{system.value}"
    plain = f"case when {_is_hidden(system)} then {value} - '{MARK_KEY}' else {value} end"
    updated = "extract(epoch from t.updated_at)" if "updated_at" in table.columns else "''"
    return f"encode(sha256(convert_to(concat({plain}, {updated}), 'utf8')), 'hex')"


@dataclass(frozen=True)
class _PostgresTable(OpenTable):
    position_of = "strpos"
    relation: _Relation
    cursor: Any
    """On the server, so that the rows are never all in the client's buffer."""

    def _in_order(self, cells: Iterable[str]) -> Any:
        order = self.relation.order(self.system.key if self.system else self.relation.key)
        return self.cursor.execute(f"select {', '.join(cells)} from {self.sql} t order by {order}")

    def rows(self, handles: Sequence[Any] | None = None) -> Any:
        if handles is None:
            return self._in_order(self.cells.values())
        places = ",".join({f'"{handle.partition(" ")[2]}"' for handle in handles})
        query = f"select {_HANDLE}, {', '.join(self.cells.values())} from {self.sql} t"
        cursor = self.connection.execute(f"{query} where t.ctid = any('{{{places}}}'::tid[])")
        found = {handle: row for handle, *row in cursor}
        return [found[handle] for handle in handles]

    def select(self, cells: Mapping[str, str]) -> Any:
        return self._in_order([_HANDLE, *(f"cast({cell} as text)" for cell in cells.values())])

    def stamp(self) -> Hashable:
        if not self.relation.is_table:
            raise CannotSplitError("it is a view")
        return str(self.connection.execute("select txid_current_snapshot()::text").fetchone()[0])

    def marks(self, rows: list[Object]) -> tuple[list[bool], list[Any]]:
        assert self.system is not None
        handles = [(*(row[part] for part in self.system.key), row.pop("\0version")) for row in rows]
        return [row.pop("\0hidden") for row in rows], handles


@dataclass(frozen=True, kw_only=True)
class Postgres(SqlStore):
    """The one known store in the database, or that which `collection` or `table` names."""

    dsn: str = field(repr=False)
    """Its `name`, with the password."""

    @property
    def address(self) -> str:
        return self.name

    def version(self) -> Hashable:
        return self.dsn, self.options.model_dump_json()

    @property
    def place(self) -> str:
        with connected(self.name, self.dsn) as database:
            info, table = database.info, self._find(database)[0]
            is_local = info.host in ("127.0.0.1", "::1") or info.host.startswith("/")
            host = "localhost" if is_local else info.host.lower()
            return f"postgresql://{host}:{info.port}/{info.dbname}#{table.full_name}"

    def _find(self, database: Any) -> tuple[_Relation, Any]:
        """The table, and its `System` unless it is only read."""
        tables = [_Relation(*row) for row in database.execute(_TABLES)]
        if not self.can_mark:
            for table in tables:
                if self.options.table in (table.name, table.full_name):
                    return table, None
            raise no_such_table(self.name, self.options, [table.name for table in tables])
        known = [(table, system) for table in tables if (system := table.system(tables))]
        if not known:
            raise no_known_store(self.name, "database", [table.name for table in tables])
        if (wanted := self.options.collection) is None:
            meant = [one for one in known if one[0].is_on_path] or known
        else:
            meant = [one for one in known if wanted in (one[0].name, one[0].full_name)]
        if len(meant) != 1:
            problem = f"it holds {len(meant)} stores" if meant else f"it has no collection {wanted!r}"
            choices = choose_from(wanted or "", [table.name for table, _ in known])
            raise NotAStoreError(self.name, problem, f"Name one with `collection`. {choices}")
        return meant[0]

    @contextmanager
    def opened(self) -> Iterator[OpenTable]:
        read_at = datetime.now(UTC)
        with connected(self.name, self.dsn) as database, database.cursor("whyforget") as cursor:
            (table, system), cursor.itersize = self._find(database), READ_BATCH
            # As text: times in ISO, and arrays and objects as JSON.
            names = (name for name, kind in table.columns.items() if kind not in _NOT_TEXT)
            cells = {name: f"to_jsonb(t.{quoted(name)}) #>> '{{}}'" for name in names}
            format = "postgres-table"
            if system:
                format = langgraph.POSTGRES.name if system is LANGGRAPH else mem0.DUMP.name
                cells[system.value] = f"t.{system.value}::text"
                if "ttl_minutes" in cells:
                    cells["ttl_minutes"] = "to_jsonb(t.ttl_minutes)"  # which arrives as a number
                # No column's name can hold a zero.
                cells |= {"\0hidden": _is_hidden(system), "\0version": _version(table, system)}
            yield _PostgresTable(database, table.sql, cells, format, system, read_at, table, cursor)

    def marked(self) -> Sequence[Any]:
        with connected(self.name, self.dsn) as database:
            table, system = self._find(database)
            handle = ", ".join([*(f"t.{part}::text" for part in system.key), _version(table, system)])
            return list(database.execute(f"select {handle} from {table.sql} t where {_is_hidden(system)}"))

    def mark(self, handles: Sequence[Any], hidden: bool) -> Iterator[Sequence[int]]:
        with connected(self.name, self.dsn, writing=True) as database:
            (table, system), migration = self._find(database), None
            migrations = f"{quoted(table.schema)}.store_migrations"
            if system is LANGGRAPH and database.execute("select to_regclass(%s)", [migrations]).fetchone()[0]:
                (migration,) = database.execute(f"select max(v) from {migrations}").fetchone()
            self.check_schema(
                system, set(table.columns), migration, _NEWEST_MIGRATION, table.has_update_trigger
            )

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


def _update(table: _Relation, system: System, hidden: bool, if_locked: str) -> str:
    value, key, name = system.value, system.key, table.sql.replace("%", "%%")
    arrays = ", ".join(f"%s::{quoted(table.columns[part])}[]" for part in key)
    same_row = " and ".join(f"t.{part} = given.{part}" for part in key)
    changed = f"t.{value} || {_MARK}" if hidden else f"t.{value} - '{MARK_KEY}'"
    return f"""
        with unchanged as materialized (
            select given.*
            from unnest(%s::int[], {arrays}, %s::text[]) given (place, {", ".join(key)}, version)
            join {name} t on {same_row}
            where {_version(table, system)} = given.version and jsonb_typeof(t.{value}) = 'object'
                and ({_is_hidden(system)} or not t.{value} ? '{MARK_KEY}')
            for no key update of t {if_locked}
        )
        update {name} t set {value} = {changed} from unchanged given where {same_row} returning given.place
    """
