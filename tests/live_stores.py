"""One small store on each back end, behind one interface, and the passes that the tests run on it."""

import json
from contextlib import ExitStack, contextmanager

import live_vectors as vectors
import whyforget
from live_sql import LangGraphPostgres, LangGraphSqlite, Mem0Postgres, postgres_database

SYSTEMS = (
    *("langgraph-sqlite", "langgraph-postgres", "mem0-pgvector", "mem0-qdrant", "mem0-chroma"),
    *("chroma", "chroma-server"),
)
TEXTS = ["Ana plays the oboe", "Ana has a red bike", "Ana likes tea", "Ana runs"]
NOTES = [*(("ana", text) for text in TEXTS), ("ben", "Ben lives in Leeds")]
"""Oldest first, so a cap of one hides the first three."""
KEYED = [(user, f"m{n}", text) for n, (user, text) in enumerate(NOTES)]
DATED = [(*note, {"created_at": f"2026-05-0{n + 1}"}) for n, note in enumerate(NOTES)]


def dated_store(folder, ana=(), **others):
    """Each user's texts as m0, m1 and so on in LangGraph's SQLite file, a day apart and oldest first."""
    users = ({"ana": ana} | others).items()
    memories = [(user, f"m{n}", text) for user, texts in users for n, text in enumerate(texts)]
    return _dated(LangGraphSqlite(folder / "store.db", memories))


def _dated(store):
    store.sql("update store set created_at = '2026-05-0' || (substr(key, 2) + 1) || ' 10:00:00'")
    store.sql("update store set updated_at = created_at")
    return store


def planned(store, **options):
    """A study that keeps only each user's newest memory."""
    return whyforget.Study.open(store, policy="recency", cap=1, options=whyforget.ReadOptions(**options))


def hide(store, **options):
    """Put such a study into effect, whether it was opened earlier or not. Gives the ids that it hid."""
    study = store if isinstance(store, whyforget.Study) else planned(store, **options)
    return {each["id"] for each in study.sync("bot", yes=True, force=True, resume=True).hidden}


def unhide(store=None, **options):
    return whyforget.restore(store, name="bot", options=whyforget.ReadOptions(**options), yes=True)


class _Sql:
    def __init__(self, made):
        self.made, self.name, self.agent, self.dump = made, made.name, made.agent, made.dump
        keys = [key for _, key, _ in KEYED]
        self.ids = [getattr(made, "ids", {}).get(key, key) for key in keys]
        self.keys = dict(zip(self.ids, keys, strict=True))

    def marked(self):
        found = self.made.marked()
        return {id for id, key in self.keys.items() if key in found}

    def rewrite(self, id, text):
        self.made.rewrite("ana", self.keys[id], text)

    def delete(self, id):
        self.made.delete("ana", self.keys[id])

    def edit(self, id, **keys):
        if isinstance(self.made, LangGraphSqlite):
            change = "value = json_patch(cast(value as text), ?) where key = ?"
            self.made.sql(f"update store set {change}", json.dumps(keys), id)
        elif isinstance(self.made, LangGraphPostgres):
            self.made.sql("update store set value = value || %s where key = %s", json.dumps(keys), id)
        else:
            self.made.sql("update mem0 set payload = payload || %s where id = %s", json.dumps(keys), id)


class _Vectors:
    def marked(self):
        records = {id: record for id, record in self.dump().items() if id != "history"}
        return {id for id, (keys, *_) in records.items() if (keys or {}).get("whyforget") == "hidden"}


class _Mem0(_Vectors):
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

    def rewrite(self, id, text):
        with self.agent() as memory:
            memory.update(id, text)

    def delete(self, id):
        with self.agent() as memory:
            memory.delete(id)

    def edit(self, id, **keys):
        with self.agent() as memory:
            if self.provider == "qdrant":
                memory.vector_store.client.set_payload("mem0", keys, points=[id])
            else:
                memory.vector_store.collection.update([id], metadatas=[keys])


class _Chroma(_Vectors):
    def __init__(self, where):
        self.name, self.ids = str(where), vectors.make_chroma(where, DATED)

    def agent(self):
        return vectors.open_chroma(self.name)

    def dump(self):
        with self.agent() as collection:
            return vectors.dump_chroma(collection)

    def rewrite(self, id, text):
        with self.agent() as collection:
            vectors.rewrite_chroma(collection, id, text)

    def delete(self, id):
        with self.agent() as collection:
            collection.delete([id])

    def edit(self, id, **keys):
        with self.agent() as collection:
            collection.update([id], metadatas=[keys])


@contextmanager
def live_store(system, tmp_path):
    """It has a `name`, the `ids` of NOTES, the library's own `agent()`, and a `dump()` of every raw record.

    `marked()` gives the ids that are hidden. `rewrite` and `delete` go through the library.
    `edit(id, **keys)` sets keys of a record, and leaves any mark where it is.
    """
    path = tmp_path / "store"
    with ExitStack() as held:
        if system == "langgraph-sqlite":
            yield _Sql(_dated(LangGraphSqlite(path, KEYED)))
        elif system == "langgraph-postgres":
            yield _Sql(LangGraphPostgres(held.enter_context(postgres_database()), KEYED))
        elif system == "mem0-pgvector":
            yield _Sql(Mem0Postgres(held.enter_context(postgres_database()), tmp_path, KEYED))
        elif system.startswith("mem0"):
            yield _Mem0(path, system.removeprefix("mem0-"))
        else:
            yield _Chroma(held.enter_context(vectors.chroma_server(path)) if "server" in system else path)
