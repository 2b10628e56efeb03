"""Real stores that speak SQL, made and rewritten by their own libraries."""

import hashlib
import sqlite3
from contextlib import closing, contextmanager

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
