"""`watch` on the real Chroma, and on LangChain's wrapper around it."""

import asyncio

import pytest

from live_vectors import chroma_server
from watching import MARK, NAMES, embed, embedded, lines, logged
from whyforget_watch import watch

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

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


@pytest.fixture
def bare(tmp_path):
    import chromadb

    client = chromadb.PersistentClient(tmp_path / "chroma")
    made = client.create_collection("memories", embedding_function=chroma_embedder())
    made.add(**RECORDS)
    return made


def test_chroma(bare, log):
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
    assert watched.visible.get(limit=2, offset=1)["ids"] == ["m40", "m41"]
    assert watched.visible.peek(2)["ids"] == ["m00", "m40"]
    assert watched.get("m01")["metadatas"] == [{"userId": "ana", "odd": 1}]
    watched.update("m01", documents="m01 again")
    watched.upsert(["m02", "new"], documents=["m02", "99"], metadatas=[{"odd": 5}, None])
    assert watched.visible.get(limit=3)["ids"] == ["m00", "m01", "m02"]
    assert bare.get(["m02", "new"])["metadatas"] == [{"userId": "ana", "odd": 5}, None]
    watched.delete(where={"userId": "ana"})
    assert bare.get()["ids"] == ["new"]


@pytest.mark.slow
def test_async_chroma_on_a_server(tmp_path, log):
    import chromadb

    async def use(address):
        client = await chromadb.AsyncHttpClient(address)
        bare = await client.create_collection("memories", embedding_function=chroma_embedder())
        await bare.add(**RECORDS)
        watched = watch(bare, log)
        assert (await watched.query(query_texts="what?", n_results=2))["ids"] == [["m00", "m40"]]
        await watched.update("m01", metadatas={"odd": 3})
        await watched.add("m03", documents="m03")
        assert (await watched.visible.peek(4))["ids"] == ["m00", "m01", "m03", "m40"]
        assert (await watched.peek(4))["ids"] == NAMES[:4]
        assert (await watched.count(), await watched.visible.count()) == (70, 33)

    with chroma_server(tmp_path) as address:
        asyncio.run(use(address))


def test_a_distant_chroma_query_falls_back(bare, log):
    watched = watch(bare, log, fallback=0.01)  # squared: six places away
    found = watched.query(query_texts=["m20", "m38"], n_results=1, include=["metadatas"])
    assert found["ids"] == [["m20"], ["m40"]]
    assert found["metadatas"][0] == [{"userId": "ana", "odd": 0}]
    assert (found["distances"], found["included"]) == (None, ["metadatas"])
    assert logged(log) == [("ana", ["m20"], []), ("ana", ["m38"], ["m38"])]


def test_listing_and_then_deleting_leaves_nothing(bare, log):
    watched = watch(bare, log)
    listed = watched.get(where={"userId": "ana"})
    assert {key for fields in listed["metadatas"] for key in fields} == {"userId", "odd"}
    assert (watched.count(), watched.visible.count(), watched.peek(2)["ids"]) == (70, 31, NAMES[:2])
    watched.delete(listed["ids"])
    assert (bare.count(), lines(log)) == (0, [])


def test_adding_a_hidden_id_makes_it_visible_and_never_copies_the_mark(bare, log):
    watched = watch(bare, log)
    watched.add("m01", documents="m01")
    watched.add(["m02", "new"], documents=["m02", "99"], metadatas=[{"odd": 0}, MARK])
    assert watched.query(query_texts="what?", n_results=4)["ids"] == [["m00", "m01", "m02", "m40"]]
    assert bare.get(["m01", "new"])["metadatas"] == [{"userId": "ana", "odd": 1}, None]


def test_a_fetch_is_logged_with_or_without_metadata(bare, log):
    watched = watch(bare, log)
    watched.get(["m01", "absent"])
    watched.get("m02", include=["documents"])
    watched.get("absent")
    assert [(line.get("scope"), line["fetched_ids"]) for line in lines(log)] == [
        ("ana", ["m01"]),
        (None, ["m02"]),
    ]


def test_langchain(tmp_path, log):
    from langchain_chroma import Chroma
    from langgraph.store.base.embed import EmbeddingsLambda

    bare = Chroma("memories", EmbeddingsLambda(embed), persist_directory=str(tmp_path / "chroma"))
    bare.add_texts(NAMES, RECORDS["metadatas"], NAMES)
    watched = watch(bare, log)
    retriever = watched.as_retriever(search_kwargs={"k": 2})
    for found in (
        watched.similarity_search("what?", k=2),
        retriever.invoke("what?"),
        asyncio.run(retriever.ainvoke("what?")),
        watched.max_marginal_relevance_search(query="what?", k=2, fetch_k=2),
        [each for each, _ in watched.similarity_search_with_vectors("what?", k=2)],
        watched.similarity_search_by_vector([1.0, 0.0], k=2),
    ):
        assert [each.id for each in found] == ["m00", "m40"]
    assert logged(log) == [("ana", ["m00", "m01"], ["m01"])] * 6
    assert [line.get("question") for line in lines(log)] == ["what?"] * 5 + [None]
    assert (len(watched.get()["ids"]), len(watched.visible.get()["ids"])) == (70, 31)
    watched.add_documents(watched.get_by_ids(["m01"]))
    assert [each.id for each in retriever.invoke("what?")] == ["m00", "m01"]
    watched.reset_collection()
    bare.add_texts(["m00", "m01"], [MARK, {"odd": 1}], ["m00", "m01"])
    assert [each.id for each in retriever.invoke("what?")] == ["m01"]
