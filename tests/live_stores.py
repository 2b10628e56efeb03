"""One small store on each back end, behind one interface."""

import json
from contextlib import ExitStack, contextmanager

import live_vectors as vectors
from live_sql import MEMORIES, LangGraphPostgres, LangGraphSqlite, Mem0Postgres, postgres_database

SYSTEMS = (
    *("langgraph-sqlite", "langgraph-postgres", "mem0-pgvector", "mem0-qdrant", "mem0-chroma"),
    *("chroma", "chroma-server"),
)
NOTES = [(user, text) for user, _, text in MEMORIES]


class _Sql:
    def __init__(self, made):
        self.made, self.name, self.agent, self.dump = made, made.name, made.agent, made.dump
        self.ids = list(getattr(made, "ids", {}).values()) or [key for _, key, _ in MEMORIES]

    def edit(self, id, **keys):
        if isinstance(self.made, LangGraphSqlite):
            change = "value = json_patch(cast(value as text), ?) where key = ?"
            self.made.sql(f"update store set {change}", json.dumps(keys), id)
        elif isinstance(self.made, LangGraphPostgres):
            self.made.sql("update store set value = value || %s where key = %s", json.dumps(keys), id)
        else:
            self.made.sql("update mem0 set payload = payload || %s where id = %s", json.dumps(keys), id)


class _Mem0:
    def __init__(self, folder, provider):
        self.name, self.provider = str(folder), provider
        self.ids = vectors.make_mem0(folder, NOTES, provider=provider)

    def agent(self):
        return vectors.open_mem0(self.name, provider=self.provider)

    def dump(self):
        with self.agent() as memory:
            if self.provider == "qdrant":
                return vectors.dump_mem0(memory)
            return vectors.dump_chroma(memory.vector_store.collection)

    def edit(self, id, **keys):
        with self.agent() as memory:
            if self.provider == "qdrant":
                memory.vector_store.client.set_payload("mem0", keys, points=[id])
            else:
                memory.vector_store.collection.update([id], metadatas=[keys])


class _Chroma:
    def __init__(self, where):
        self.name, self.ids = str(where), vectors.make_chroma(where, NOTES)

    def agent(self):
        return vectors.open_chroma(self.name)

    def dump(self):
        with self.agent() as collection:
            return vectors.dump_chroma(collection)

    def edit(self, id, **keys):
        with self.agent() as collection:
            collection.update([id], metadatas=[keys])


@contextmanager
def live_store(system, tmp_path):
    """It has a `name`, the `ids` of NOTES, the library's own `agent()`, and a `dump()` of every raw record.

    `edit(id, **keys)` sets keys of a record, and leaves any mark where it is.
    """
    path = tmp_path / "store"
    with ExitStack() as held:
        if system == "langgraph-sqlite":
            yield _Sql(LangGraphSqlite(path))
        elif system == "langgraph-postgres":
            yield _Sql(LangGraphPostgres(held.enter_context(postgres_database())))
        elif system == "mem0-pgvector":
            yield _Sql(Mem0Postgres(held.enter_context(postgres_database()), tmp_path))
        elif system.startswith("mem0"):
            yield _Mem0(path, system.removeprefix("mem0-"))
        else:
            yield _Chroma(held.enter_context(vectors.chroma_server(path)) if "server" in system else path)
