"""`watch` on LangGraph's real stores."""

import asyncio
import copy
import re

import aiosqlite
import pysqlite3
import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

from live_sql import postgres_database
from watching import ANA, INDEX, MARK, NAMES, embedded, keys, lines, logged
from whyforget_watch import watch


def puts(hidden):
    return [
        PutOp(ANA, name, {"text": name, "odd": n % 2} | (MARK if name in hidden else {}))
        for n, name in enumerate(NAMES)
    ]


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def store(request):
    if request.param == "memory":
        yield InMemoryStore(index=INDEX)
    elif request.param == "sqlite":
        made = SqliteStore(
            pysqlite3.connect(":memory:", check_same_thread=False, isolation_level=None), index=INDEX
        )
        made.setup()
        yield made
    else:
        from langgraph.store.postgres import PostgresStore

        with postgres_database() as url, PostgresStore.from_conn_string(url, index=INDEX) as made:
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
    listed = [
        key for offset in range(0, 40, 8) for key in keys(watched.visible.search(ANA, limit=8, offset=offset))
    ]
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
    page, gone = watched.visible.batch([SearchOp(ANA), GetOp(ANA, "m06")])
    assert (keys(page), gone) == (["m05"], None)
    assert [(line["scope"], line["fetched_ids"]) for line in lines(log)[1:]] == [("memories.ana", ["m05"])]


def test_it_is_the_store_of_a_compiled_graph(store, log):
    store.batch(puts(["m00"]))

    def recall(state: dict, *, store: BaseStore):
        return {
            "found": keys(store.search(ANA, query="what?", limit=1)),
            "listed": len(store.visible.search(ANA, limit=99)),
        }

    watched = watch(watch(store, log), log)
    graph = StateGraph(dict).add_node(recall).add_edge(START, "recall").compile(store=watched)
    assert graph.invoke({}) == {"found": ["m01"], "listed": 69}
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
            assert {row["key"] for row in await renewed.fetchall()} == {"m02"}
            assert keys(await asyncio.to_thread(watched.search, ANA, query="what?", limit=1)) == ["m02"]

    with postgres_database() as url:
        asyncio.run(use(url))


def test_async_sqlite(log):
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


# With m00 to m39 hidden, the best visible hit is at a cosine of 0.72 from the question.
def test_a_weak_langgraph_search_falls_back(store, log):
    store.batch(puts(NAMES[:40]))
    assert keys(watch(store, log, fallback=0.7).search(ANA, query="what?", limit=2)) == ["m40", "m41"]
    watched = watch(store, log, fallback=0.75)
    found = watched.search(ANA, query="what?", limit=2)
    assert [item.value for item in found] == [{"text": "m00", "odd": 0}, {"text": "m01", "odd": 1}]
    assert [hidden for _, _, hidden in logged(log)] == [["m00", "m01"], []]
    assert keys(watched.search(ANA, query="what?", limit=2, offset=2)) == ["m02", "m03"]
    assert len(watched.visible.search(ANA, limit=99)) == 30
    assert store.get(ANA, "m00").value["whyforget"] == "hidden"


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="not dict"):
        watch({})


def test_fallback_is_a_score_and_not_a_switch(log):
    with pytest.raises(TypeError, match="takes a score"):
        watch(InMemoryStore(), log, fallback=True)


def test_listing_and_then_deleting_leaves_nothing(store, log):
    store.batch(puts(NAMES[1:40]))
    watched = watch(store, log)
    listed = watched.search(ANA, limit=100)
    assert (len(listed), {key for item in listed for key in item.value}) == (70, {"text", "odd"})
    for item in listed:
        watched.delete(item.namespace, item.key)
    assert (store.search(ANA), lines(log)) == ([], [])


def test_a_search_across_namespaces_names_each_hits_own(store, log):
    store.put(ANA, "profile", {"text": "m01"} | MARK)
    store.put(("memories", "bo"), "profile", {"text": "m02"})
    [found] = watch(store, log).search(("memories",), query="what?")
    [line] = lines(log)
    assert found.namespace == ("memories", "bo")
    assert (line["memory_scopes"], line["hidden_scopes"]) == (
        ["memories.ana", "memories.bo"],
        ["memories.ana"],
    )


def test_sqlite_renews_only_what_the_agent_gets(log):
    with SqliteStore.from_conn_string(":memory:", ttl={"refresh_on_read": True}) as store:
        store.setup()
        store.batch([op._replace(ttl=60) for op in puts(NAMES[1:])])
        store.conn.execute("UPDATE store SET expires_at = '2000-01-01'")
        renewed = "SELECT key FROM store WHERE expires_at > '2001-01-01'"
        watch(store, log).search(ANA, query="what?", limit=70, refresh_ttl=False)
        assert store.conn.execute(renewed).fetchall() == []
        watch(store, log).search(ANA, query="what?", limit=70)
        assert store.conn.execute(renewed).fetchall() == [("m00",)]


def test_concurrent_calls_still_share_a_batch(log):
    batches = []

    class Counting(AsyncSqliteStore):
        async def abatch(self, ops):
            batches.append(len(ops))
            return await super().abatch(ops)

    async def use():
        async with aiosqlite.Connection(
            lambda: pysqlite3.connect(":memory:", isolation_level=None), 64
        ) as link:
            store = Counting(link, index=INDEX, ttl={"refresh_on_read": True})
            await store.setup()
            watched = await asyncio.to_thread(watch, store, log)
            await asyncio.gather(*(watched.aput(ANA, f"m{n:02}", {"text": str(n)}) for n in range(200)))
            assert batches == [200]
            await store.aput(ANA, "m05", {"text": "5"} | MARK)
            batches.clear()
            embedded.clear()
            pages = await asyncio.gather(*(watched.asearch(ANA, query=str(n), limit=1) for n in range(20)))
            assert [n for n, page in enumerate(pages) if keys(page) != [f"m{n:02}"]] == [5]
            assert (batches, len(embedded)) == ([20, 1, 20], 20)  # the searches, a longer page, the renewals
            everything, visible = await asyncio.gather(
                watched.asearch(ANA, limit=300), watched.visible.asearch(ANA, limit=300)
            )
            assert (len(everything), len(visible)) == (200, 199)
            assert (await watched.aget(ANA, "m05")).value == {"text": "5"}
            await asyncio.to_thread(watched.delete, ANA, "m05")
            del watched
            assert await store.aget(ANA, "m05") is None

    asyncio.run(use())
    assert (len(lines(log)), lines(log)[-1]["fetched_ids"]) == (21, ["m05"])
