"""Real stores that speak SQL, made and rewritten by their own libraries."""

import hashlib
import os
import sqlite3
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore

try:
    import pysqlite3 as vector_sqlite  # loads extensions, which the vector index needs
except ImportError:
    vector_sqlite = sqlite3

DIMENSIONS = 16
MEMORIES = [
    ("ana", "m1", "Ana is allergic to peanuts"),
    ("ana", "m2", "Ana likes the café by the river"),
    ("ana", "m3", "Ana said hello"),
    ("ben", "m4", "Ben lives in Leeds"),
]


def embed(texts):
    vectors = [[0.01] * DIMENSIONS for _ in texts]
    for vector, text in zip(vectors, texts, strict=True):
        for word in text.lower().split():
            vector[hashlib.sha256(word.encode()).digest()[0] % DIMENSIONS] += 1
    return vectors


INDEX = {"dims": DIMENSIONS, "embed": embed, "fields": ["text"]}


class LangGraphStore:
    """Memories are (user, id, text or value). `name` is the STORE, and `agent()` the library's own object."""

    def put(self, memories, **options):
        with self.agent() as store:
            for user, key, text in memories:
                store.put((user,), key, {"text": text} if isinstance(text, str) else text, **options)
        return self

    def rewrite(self, user, key, text):
        self.put([(user, key, text)])

    def delete(self, user, key):
        with self.agent() as store:
            store.delete((user,), key)

    def marked(self):
        with self.agent() as store:
            found = store.search((), filter={"whyforget": "hidden"}, limit=10**6, refresh_ttl=False)
        return {item.key for item in found}


class LangGraphSqlite(LangGraphStore):
    def __init__(self, path, memories=MEMORIES):
        self.name = str(path)
        self.put(memories)

    @contextmanager
    def agent(self):
        with closing(vector_sqlite.connect(self.name, check_same_thread=False, isolation_level=None)) as link:
            store = SqliteStore(link, index=INDEX if hasattr(link, "enable_load_extension") else None)
            store.setup()
            yield store

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.name, isolation_level=None)) as link:
            return link.execute(statement, values).fetchall()

    def dump(self):
        """Every raw record, vectors too."""
        tables = self.sql("select name from sqlite_master where type = 'table'")
        return {table: self.sql(f"select rowid, * from {table}") for (table,) in tables}


@contextmanager
def postgres_database():
    """The address of a new database that has pgvector. WHYFORGET_TEST_PGVECTOR=required forbids skipping."""
    missing = pytest.fail if os.environ.get("WHYFORGET_TEST_PGVECTOR") == "required" else pytest.skip
    if not (server := os.environ.get("WHYFORGET_TEST_POSTGRES")):
        missing("WHYFORGET_TEST_POSTGRES is not set; `make test-postgres` starts a server")
    name = f"agent_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        if not admin.execute("select from pg_available_extensions where name = 'vector'").fetchall():
            missing("the PostgreSQL server has no pgvector")
        admin.execute(f"create database {name}")
        try:
            yield sa.make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"drop database {name} with (force)")


class InPostgres:
    def __init__(self, url):
        self.name = url

    def sql(self, statement, *values):
        with psycopg.connect(self.name, autocommit=True) as link:
            done = link.execute(statement, values or None)
            return done.fetchall() if done.description else None

    def dump(self):
        """Every raw record, vectors too."""
        tables = self.sql("select tablename from pg_tables where schemaname = 'public'")
        return {table: self.sql(f'select t::text from "{table}" t order by 1') for (table,) in tables}


class LangGraphPostgres(LangGraphStore, InPostgres):
    def __init__(self, url, memories=MEMORIES):
        self.name = url
        self.put(memories)

    @contextmanager
    def agent(self):
        with PostgresStore.from_conn_string(self.name, index=INDEX) as store:
            store.setup()
            yield store


class _Embedder:
    def embed(self, text, memory_action=None):
        return embed([text])[0]

    def embed_batch(self, texts, memory_action=None):
        return embed(texts)


class Mem0Postgres(InPostgres):
    """mem0 chooses its own ids: `ids` has them by the keys that were given. `folder` takes its history."""

    def __init__(self, url, folder, memories=MEMORIES, collection="mem0"):
        os.environ["MEM0_TELEMETRY"] = "False"
        os.environ.setdefault("MEM0_DIR", str(folder))
        self.name, self.collection, self.ids = url, collection, {}
        vectors = {
            "connection_string": url,
            "collection_name": collection,
            "embedding_model_dims": DIMENSIONS,
        }
        never_called = {"provider": "openai", "config": {"api_key": "unused"}}
        self.config = {
            "vector_store": {"provider": "pgvector", "config": vectors},
            "llm": never_called,
            "embedder": never_called,
            "history_db_path": str(Path(folder) / "history.db"),
        }
        self.put(memories)

    @contextmanager
    def agent(self):
        from mem0 import Memory  # reads its environment on import

        memory = Memory.from_config(self.config)
        memory.embedding_model = _Embedder()
        with closing(memory.vector_store.connection_pool), closing(memory.db):
            yield memory

    def put(self, memories):
        with self.agent() as memory:
            for user, key, text in memories:
                self.ids[key] = memory.add(text, user_id=user, infer=False)["results"][0]["id"]
        return self

    def rewrite(self, user, key, text):
        with self.agent() as memory:
            memory.update(self.ids[key], text)

    def delete(self, user, key):
        with self.agent() as memory:
            memory.delete(self.ids[key])

    def marked(self):
        found = self.sql(f"select id::text from {self.collection} where payload->>'whyforget' = 'hidden'")
        return {key for key, id in self.ids.items() if (id,) in found}
