"""`watch` on the real mem0."""

import asyncio
import inspect
import json
import uuid

import pytest

import whyforget
from live_sql import postgres_database
from watching import MARK, NAMES, embed, embedded, lines, logged
from whyforget_watch import watch


class Embedder:
    def embed(self, text, memory_action=None):
        return embed([text])[0]

    def embed_batch(self, texts, memory_action=None):
        return embed(texts)


def mem0_memory(kind, folder, provider, **config):
    if provider != "chroma":
        config["embedding_model_dims"] = 2
    memory = kind.from_config(
        {
            "vector_store": {"provider": provider, "config": config},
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


@pytest.fixture(params=["qdrant", "chroma", "pgvector"])
def memory(request, mem0, tmp_path):
    if request.param != "pgvector":
        yield mem0_memory(mem0.Memory, tmp_path, request.param, path=str(tmp_path / "vectors"))
    else:
        with postgres_database() as url:
            made = mem0_memory(mem0.Memory, tmp_path, "pgvector", connection_string=url, hnsw=False)
            yield made
            made[0].vector_store.connection_pool.close()


def texts(answer):
    return [item["memory"] for item in answer["results"]]


@pytest.mark.slow
def test_mem0(memory, log):
    bare, ids = memory
    watched, ana = watch(bare, log), {"user_id": "ana"}
    assert (watched.search.__name__, *inspect.signature(watched.search).parameters)[:2] == ("search", "query")
    embedded.clear()
    assert texts(watched.search("what?", filters=ana, top_k=3)) == ["m00", "m65", "m66"]
    assert embedded == ["what?"]
    assert texts(watched.search("what?", filters=ana | {"odd": 1})) == ["m65", "m67", "m69"]
    assert sorted(texts(watched.visible.get_all(filters=ana))) == ["m00", *NAMES[65:]]
    assert logged(log)[0] == ("ana", ids[:3], ids[1:3])
    assert len(lines(log)) == 2
    assert watched.get(ids[1])["metadata"] == {"odd": 1}
    assert (lines(log)[-1]["scope"], lines(log)[-1]["fetched_ids"]) == ("ana", [ids[1]])
    watched.update(ids[1], "m01 again")
    assert bare.get(ids[1])["metadata"] == {"odd": 1}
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


@pytest.mark.parametrize("provider", ["qdrant", "chroma"])
def test_async_mem0(mem0, tmp_path, log, provider):
    bare, ids = mem0_memory(mem0.AsyncMemory, tmp_path, provider, path=str(tmp_path / "vectors"))
    watched, ana = watch(bare, log), {"user_id": "ana"}
    embedded.clear()
    assert texts(asyncio.run(watched.search("what?", filters=ana, top_k=2))) == ["m00", "m65"]
    assert embedded == ["what?"]
    assert len(texts(asyncio.run(watched.get_all(filters=ana)))) == 20
    assert len(texts(asyncio.run(watched.visible.get_all(filters=ana)))) == 6
    assert asyncio.run(watched.get(ids[1]))["metadata"] == {"odd": 1}
    assert lines(log)[-1]["fetched_ids"] == [ids[1]]
    asyncio.run(watched.update(ids[1], "m01 again"))
    assert texts(asyncio.run(watched.search("what?", filters=ana, top_k=2))) == ["m00", "m01 again"]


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
    assert len(texts(watched.visible.get_all(filters={"user_id": "ana"}))) == 6


@pytest.mark.slow
def test_listing_and_then_deleting_leaves_nothing(memory, log):
    bare, _ = memory
    watched, ana = watch(bare, log), {"filters": {"user_id": "ana"}, "top_k": 100}
    listed = watched.get_all(**ana)["results"]
    assert (len(listed), {key for item in listed for key in item["metadata"]}) == (70, {"odd"})
    for item in listed:
        watched.delete(item["id"])
    assert (texts(bare.get_all(**ana)), lines(log)) == ([], [])


def test_a_search_by_agent_and_a_fetch_earn_their_uses(mem0, tmp_path, log):
    bare, _ = mem0_memory(mem0.Memory, tmp_path, "qdrant", path=str(tmp_path / "qdrant"))
    watched = watch(bare, log)
    ids = [
        watched.add(text, user_id=user, agent_id="bot", infer=False)["results"][0]["id"]
        for user, text in [("bo", "1"), ("cy", "2"), ("cy", "60")]
    ]
    watched.search("what?", filters={"agent_id": "bot"}, top_k=2)
    watched.get(ids[2])
    study = whyforget.Study.open(watched, log=log, options=whyforget.ReadOptions(top=2))
    assert set(study.store.events.select("scope", "id").rows()) == {
        *zip(["bo", "cy", "cy"], ids, strict=True)
    }
    assert study.real_misses().searches == 1


@pytest.mark.parametrize(("library", "version"), [("mem0", "1.0.11"), ("chromadb", "0.6.3")])
def test_a_version_that_would_fail_later_is_refused_at_once(mem0, tmp_path, monkeypatch, library, version):
    bare, _ = mem0_memory(mem0.Memory, tmp_path, "chroma", path=str(tmp_path / "chroma"))
    monkeypatch.setattr(f"{library}.__version__", version)
    with pytest.raises(RuntimeError, match=version):
        watch(bare, None)


@pytest.mark.slow
def test_the_benchmark_times_every_library(measure, mem0):
    rows = measure("watch", "--searches", 1, "--json").json["watch"]
    assert [row["hidden"] for row in rows] == ["none", "half"] * 3
    assert all(row["ratio"] == row["watched_ms"] / row["bare_ms"] for row in rows)
