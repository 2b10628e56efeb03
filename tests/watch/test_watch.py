"""`watch` on the real libraries. Memory m00 is nearest to the question, m01 next, and so on."""

import asyncio
import copy
import json
import math
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from whyforget_watch import watch

os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False")

NAMES = [f"m{n:02}" for n in range(70)]
MARK = {"whyforget": "hidden"}
ANA = ("memories", "ana")
embedded = []


def embed(texts):
    embedded.extend(texts)
    angles = [int(found[-1]) / 60 if (found := re.findall(r"\d+", text)) else -0.1 for text in texts]
    return [[math.cos(angle), math.sin(angle)] for angle in angles]


INDEX = {"dims": 2, "embed": embed, "fields": ["text"]}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "searches.jsonl"


def lines(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def logged(log):
    return [(line["scope"], line["memory_ids"], line["hidden_ids"]) for line in lines(log)]


@contextmanager
def database():
    if not (server := os.environ.get("WHYFORGET_TEST_POSTGRES")):
        pytest.skip("WHYFORGET_TEST_POSTGRES is not set")
    import psycopg
    from sqlalchemy import make_url

    url, name = make_url(server).set(drivername="postgresql"), f"watch_{uuid.uuid4().hex}"
    with psycopg.connect(url.render_as_string(False), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(False)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def puts(hidden):
    return [
        PutOp(ANA, name, {"text": name, "odd": n % 2} | (MARK if name in hidden else {}))
        for n, name in enumerate(NAMES)
    ]


def keys(items):
    return [item.key for item in items]


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def store(request):
    if request.param == "memory":
        yield InMemoryStore(index=INDEX)
    elif request.param == "sqlite":
        import pysqlite3
        from langgraph.store.sqlite import SqliteStore

        made = SqliteStore(
            pysqlite3.connect(":memory:", check_same_thread=False, isolation_level=None), index=INDEX
        )
        made.setup()
        yield made
    else:
        from langgraph.store.postgres import PostgresStore

        with database() as url, PostgresStore.from_conn_string(url, index=INDEX) as made:
            made.setup()
            yield made


def test_a_langgraph_search_gives_a_full_page_for_one_embedding(store, log):
    store.batch(puts(NAMES[1:40]))
    watched = watch(store, log)
    embedded.clear()
    assert keys(watched.search(("memories",), query="what?", limit=3)) == ["m00", "m40", "m41"]
    assert embedded == ["what?"]
    assert logged(log) == [("memories.ana", ["m00", "m01", "m02"], ["m01", "m02"])]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", lines(log)[0]["time"])
    assert keys(watched.search(ANA, query="what?", limit=2, offset=3)) == ["m42", "m43"]
    assert keys(watched.search(ANA, query="what?", limit=2, filter={"odd": 1})) == ["m41", "m43"]
    assert watched.search(("memories", "bo"), query="what?") == []
    assert logged(log)[-1] == ("memories.bo", [], [])
    listed = [key for offset in range(0, 40, 8) for key in keys(watched.search(ANA, limit=8, offset=offset))]
    assert len(listed) == 31
    assert set(listed) <= {"m00", *NAMES[40:]}
    assert len(lines(log)) == 4


def test_before_any_sync_it_only_records(store, log):
    store.batch(puts([]))
    found = watch(store, log, questions=False).search(ANA, query="secret", limit=2)
    assert found == store.search(ANA, query="secret", limit=2)
    assert logged(log) == [("memories.ana", ["m00", "m01"], [])]
    assert "secret" not in log.read_text()


def test_a_hidden_item_can_be_fetched_rewritten_and_deleted(store, log):
    store.batch(puts(NAMES))
    watched = watch(store, log)
    assert watched.search(ANA, query="what?") == []
    assert watched.get(ANA, "m05").value == {"text": "m05", "odd": 1}
    watched.put(ANA, "m05", store.get(ANA, "m05").value | {"odd": 7})
    watched.delete(ANA, "m06")
    page, gone = watched.batch([SearchOp(ANA), GetOp(ANA, "m06")])
    assert (keys(page), gone) == (["m05"], None)


def test_it_is_the_store_of_a_compiled_graph(store, log):
    store.batch(puts(["m00"]))

    def recall(state: dict, *, store: BaseStore):
        return {"found": keys(store.search(ANA, query="what?", limit=1))}

    watched = watch(watch(store, log), log)
    graph = StateGraph(dict).add_node(recall).add_edge(START, "recall").compile(store=watched)
    assert graph.invoke({}) == {"found": ["m01"]}
    assert len(lines(log)) == 1
    assert isinstance(watched, type(store))
    assert copy.copy(watched).__wrapped__ is store
    assert watched.supports_ttl == store.supports_ttl


def test_async_postgres_renews_what_it_returns_and_not_all_that_it_looked_at(log):
    from langgraph.store.postgres import AsyncPostgresStore

    async def use(url):
        async with AsyncPostgresStore.from_conn_string(url, index=INDEX) as store:
            await store.setup()
            await store.abatch([op._replace(ttl=60) for op in puts(["m00", "m01"])])
            await store.conn.execute("UPDATE store SET expires_at = now() + interval '1 minute'")
            embedded.clear()
            watched = watch(store, log)
            assert keys(await watched.asearch(ANA, query="what?", limit=1)) == ["m02"]
            assert embedded == ["what?"]
            renewed = await store.conn.execute(
                "SELECT key FROM store WHERE expires_at > now() + interval '9 minutes'"
            )
            assert {row["key"] for row in await renewed.fetchall()} == {"m00", "m02"}
            assert keys(await asyncio.to_thread(watched.search, ANA, query="what?", limit=1)) == ["m02"]

    with database() as url:
        asyncio.run(use(url))


def test_async_sqlite(log):
    import aiosqlite
    import pysqlite3
    from langgraph.store.sqlite import AsyncSqliteStore

    async def use():
        async with aiosqlite.Connection(
            lambda: pysqlite3.connect(":memory:", isolation_level=None), 64
        ) as link:
            store = AsyncSqliteStore(link, index=INDEX)
            await store.setup()
            await store.abatch(puts(["m00"]))
            embedded.clear()
            assert keys(await watch(store, log).asearch(ANA, query="what?", limit=2)) == ["m01", "m02"]
            assert embedded == ["what?"]

    asyncio.run(use())


def search_often(log):
    store = InMemoryStore()
    store.put(ANA, "m00", {})
    watched = watch(store, log)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: watched.search(ANA, query="é\n" * 5000), range(40)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_and_threads_share_a_log(log):
    agents = [multiprocessing.get_context("fork").Process(target=search_often, args=(log,)) for _ in range(3)]
    for agent in agents:
        agent.start()
    for agent in agents:
        agent.join()
    assert [line["question"] for line in lines(log)] == ["é\n" * 5000] * 120


def test_a_log_that_cannot_be_written_warns_once(tmp_path, caplog):
    watched = watch(InMemoryStore(), tmp_path / "missing" / "log.jsonl")
    watched.put(ANA, "m00", {})
    assert [keys(watched.search(ANA, query="what?")) for _ in range(2)] == [["m00"], ["m00"]]
    assert len(caplog.records) == 1


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="not dict"):
        watch({})


class Embedder:
    def embed(self, text, memory_action=None):
        return embed([text])[0]

    def embed_batch(self, texts, memory_action=None):
        return embed(texts)


def mem0_memory(kind, folder, provider, **config):
    memory = kind.from_config(
        {
            "vector_store": {"provider": provider, "config": {"embedding_model_dims": 2, **config}},
            "embedder": {"provider": "openai", "config": {"api_key": "unused"}},
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": str(folder / "history.db"),
        }
    )
    memory.embedding_model, memory.llm = Embedder(), None
    ids = [str(uuid.UUID(int=n)) for n in range(70)]
    payloads = [
        {"data": name, "user_id": "ana", "odd": n % 2} | (MARK if 0 < n < 65 else {})
        for n, name in enumerate(NAMES)
    ]
    memory.vector_store.insert(vectors=embed(NAMES), payloads=payloads, ids=ids)
    return memory, ids


@pytest.fixture
def mem0(tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path))
    import mem0

    return mem0


@pytest.fixture(params=["qdrant", "pgvector"])
def memory(request, mem0, tmp_path):
    if request.param == "qdrant":
        yield mem0_memory(mem0.Memory, tmp_path, "qdrant", path=str(tmp_path / "qdrant"))
    else:
        with database() as url:
            made = mem0_memory(mem0.Memory, tmp_path, "pgvector", connection_string=url, hnsw=False)
            yield made
            made[0].vector_store.connection_pool.close()


def texts(answer):
    return [item["memory"] for item in answer["results"]]


def test_mem0(memory, log):
    bare, ids = memory
    watched, ana = watch(bare, log), {"user_id": "ana"}
    embedded.clear()
    assert texts(watched.search("what?", filters=ana, top_k=3)) == ["m00", "m65", "m66"]
    assert embedded == ["what?"]
    assert texts(watched.search("what?", filters=ana | {"odd": 1})) == ["m65", "m67", "m69"]
    assert sorted(texts(watched.get_all(filters=ana))) == ["m00", *NAMES[65:]]
    assert logged(log)[0] == ("ana", ids[:3], ids[1:3])
    assert len(lines(log)) == 2
    assert watched.get(ids[1])["metadata"] == {"odd": 1}
    watched.update(ids[1], "m01 again")
    assert texts(watched.search("what?", filters=ana, top_k=2)) == ["m00", "m01 again"]
    watched.delete_all(user_id="ana")
    assert texts(bare.get_all(filters=ana)) == []


def test_mem0_learns_a_hidden_fact_again(memory, log):
    class Repeater:
        def generate_response(self, **_):
            return json.dumps({"memory": [{"text": "Flat 3"}]})

    bare, _ = memory
    bare.llm = Repeater()
    [first] = bare.add("Flat 3", user_id="bo", metadata=MARK)["results"]
    assert bare.add("Flat 3", user_id="bo")["results"] == []
    [second] = watch(bare, log).add("Flat 3", user_id="bo")["results"]
    assert second["id"] != first["id"]


def test_async_mem0(mem0, tmp_path, log):
    bare, ids = mem0_memory(mem0.AsyncMemory, tmp_path, "qdrant", path=str(tmp_path / "qdrant"))
    watched, ana = watch(bare, log), {"user_id": "ana"}
    embedded.clear()
    assert texts(asyncio.run(watched.search("what?", filters=ana, top_k=2))) == ["m00", "m65"]
    assert embedded == ["what?"]
    assert len(texts(asyncio.run(watched.get_all(filters=ana, top_k=4)))) == 4
    assert asyncio.run(watched.get(ids[1]))["metadata"] == {"odd": 1}


RECORDS = {
    "ids": NAMES,
    "documents": NAMES,
    "metadatas": [{"userId": "ana", "odd": n % 2} | (MARK if 0 < n < 40 else {}) for n in range(70)],
}


def chroma_embedder():
    import chromadb

    class Angles(chromadb.EmbeddingFunction):
        def __init__(self):
            pass

        def __call__(self, input):
            return embed(input)

    return Angles()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_chroma(tmp_path, log):
    import chromadb

    bare = chromadb.PersistentClient(tmp_path / "chroma").create_collection(
        "memories", embedding_function=chroma_embedder()
    )
    bare.add(**RECORDS)
    watched = watch(bare, log)
    embedded.clear()
    answer = watched.query(query_texts=["what?", "69"], n_results=2, include=["embeddings", "documents"])
    assert answer["ids"] == answer["documents"] == [["m00", "m40"], ["m69", "m68"]]
    assert (answer["metadatas"], answer["embeddings"][0].shape) == (None, (2, 2))
    assert embedded == ["what?", "69"]
    assert logged(log) == [("ana", ["m00", "m01"], ["m01"]), ("ana", ["m69", "m68"], [])]
    assert watched.query([1.0, 0.0], n_results=2, where={"odd": 1})["ids"] == [["m41", "m43"]]
    watched.query(query_texts="what?", where={"$and": [{"odd": 1}, {"userId": {"$eq": "bo"}}]})
    watch(bare, log, scope="odd").query(query_texts="what?", n_results=1)
    assert logged(log)[-2:] == [("bo", [], []), ("0", ["m00"], [])]
    assert watched.get(limit=2, offset=1)["ids"] == ["m40", "m41"]
    assert watched.peek(2)["ids"] == ["m00", "m40"]
    assert watched.get("m01")["metadatas"] == [{"userId": "ana", "odd": 1}]
    watched.update("m01", documents="m01 again")
    watched.upsert(["m02", "new"], documents=["m02", "99"], metadatas=[{"odd": 5}, None])
    assert watched.get(limit=3)["ids"] == ["m00", "m01", "m02"]
    assert bare.get(["m02", "new"])["metadatas"] == [{"userId": "ana", "odd": 5}, None]
    watched.delete(where={"userId": "ana"})
    assert bare.get()["ids"] == ["new"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_async_chroma_on_a_server(tmp_path, log):
    import chromadb

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    async def use():
        client = await chromadb.AsyncHttpClient("127.0.0.1", port)
        bare = await client.create_collection("memories", embedding_function=chroma_embedder())
        await bare.add(**RECORDS)
        watched = watch(bare, log)
        assert (await watched.query(query_texts="what?", n_results=2))["ids"] == [["m00", "m40"]]
        await watched.update("m01", metadatas={"odd": 3})
        assert (await watched.peek(3))["ids"] == ["m00", "m01", "m40"]

    command = [Path(sys.executable).with_name("chroma"), "run", "--path", tmp_path, "--host", "127.0.0.1"]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            asyncio.run(use())
        finally:
            server.kill()


def test_the_benchmark_times_every_library(cli, mem0):
    rows = cli("benchmark", "watch", "--searches", 1, "--json").json["watch"]
    assert [row["hidden"] for row in rows] == ["none", "half"] * 3
    assert all(row["ratio"] == row["watched_ms"] / row["bare_ms"] for row in rows)


# With m00 to m39 hidden, the best visible hit is at a cosine of 0.72 from the question.
def test_a_weak_langgraph_search_falls_back(store, log):
    store.batch(puts(NAMES[:40]))
    assert keys(watch(store, log, fallback=0.7).search(ANA, query="what?", limit=2)) == ["m40", "m41"]
    watched = watch(store, log, fallback=0.75)
    found = watched.search(ANA, query="what?", limit=2)
    assert [item.value for item in found] == [{"text": "m00", "odd": 0}, {"text": "m01", "odd": 1}]
    assert [hidden for _, _, hidden in logged(log)] == [["m00", "m01"], []]
    assert keys(watched.search(ANA, query="what?", limit=2, offset=2)) == ["m02", "m03"]
    assert len(watched.search(ANA, limit=99)) == 30
    assert store.get(ANA, "m00").value["whyforget"] == "hidden"


def test_a_weak_mem0_search_falls_back(memory, log):
    bare, ids = memory
    odd = {"filters": {"user_id": "ana", "odd": 1}, "top_k": 2}
    [best, _] = watch(bare, None).search("what?", **odd)["results"]
    assert texts(watch(bare, log, fallback=best["score"] - 0.01).search("what?", **odd)) == ["m65", "m67"]
    watched = watch(bare, log, fallback=best["score"] + 0.01)
    found = watched.search("what?", **odd)["results"]
    assert [(item["memory"], item["metadata"]) for item in found] == [
        ("m01", {"odd": 1}),
        ("m03", {"odd": 1}),
    ]
    assert [hidden for _, _, hidden in logged(log)] == [[ids[1], ids[3]], []]
    assert len(texts(watched.get_all(filters={"user_id": "ana"}))) == 6


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_distant_chroma_query_falls_back(tmp_path, log):
    import chromadb

    client = chromadb.PersistentClient(tmp_path / "chroma")
    bare = client.create_collection("memories", embedding_function=chroma_embedder())
    bare.add(**RECORDS)
    watched = watch(bare, log, fallback=0.01)  # squared: six places away
    found = watched.query(query_texts=["m20", "m38"], n_results=1, include=["metadatas"])
    assert found["ids"] == [["m20"], ["m40"]]
    assert found["metadatas"][0] == [{"userId": "ana", "odd": 0}]
    assert (found["distances"], found["included"]) == (None, ["metadatas"])
    assert logged(log) == [("ana", ["m20"], []), ("ana", ["m38"], ["m38"])]


def test_fallback_is_a_score_and_not_a_switch(log):
    with pytest.raises(TypeError, match="takes a score"):
        watch(InMemoryStore(), log, fallback=True)
