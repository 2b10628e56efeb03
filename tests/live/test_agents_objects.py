"""The agent's own object stands for its store, however the agent connects."""

import asyncio
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import pytest
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import AsyncPostgresStore
from langgraph.store.sqlite import AsyncSqliteStore
from psycopg.rows import dict_row
from psycopg2.pool import ThreadedConnectionPool
from psycopg_pool import AsyncConnectionPool

import whyforget
from live_sql import MEMORIES, LangGraphPostgres, Mem0Postgres, postgres_database
from live_vectors import add_chroma, chroma_server, dump_chroma, make_chroma
from whyforget import InputError, ReadOptions

pytestmark = pytest.mark.slow

CAP = {"name": "bot", "policy": "lru", "cap": 2, "yes": True}
NOTES = [(user, text) for user, _, text in MEMORIES[1:]] + [("ana", "Ana rows")]
KEYED = [(user, f"k{n}", text) for n, (user, text) in enumerate(NOTES)]


@pytest.fixture
def url(monkeypatch):
    with postgres_database() as address:
        monkeypatch.setenv("PGPASSWORD", urlsplit(address).password or "")
        yield address


@pytest.fixture(params=["sqlite", "postgres", "pipeline", "pool"])
def opening(request, tmp_path):
    if request.param == "sqlite":
        return lambda: AsyncSqliteStore.from_conn_string(str(tmp_path / "agent.db"))
    url = request.getfixturevalue("url")
    if request.param != "pool":
        return lambda: AsyncPostgresStore.from_conn_string(url, pipeline=request.param == "pipeline")
    LangGraphPostgres(url, MEMORIES[:1]).sql("create schema agent")  # another store, in the usual place

    @asynccontextmanager
    async def pooled():
        settings = {"autocommit": True, "row_factory": dict_row}
        async with AsyncConnectionPool(
            url, kwargs=settings, configure=lambda link: link.execute("set search_path = agent"), open=False
        ) as pool:
            yield AsyncPostgresStore(pool)

    return pooled


async def hidden_in(store):
    return [item.key for item in await store.asearch((), filter={"whyforget": "hidden"})]


def test_an_async_langgraph_store_is_synced_from_a_thread_and_restored_on_its_loop(opening, request):
    async def agent():
        async with opening() as store:
            if getattr(store, "pipe", None):  # an index cannot be built in a pipeline
                LangGraphPostgres(request.getfixturevalue("url"), [])
            else:
                await store.setup()
            for user, key, text in KEYED:
                await store.aput((user,), key, {"text": text})
            done = await asyncio.to_thread(whyforget.sync, store, **CAP)
            assert await hidden_in(store) == [each["id"] for each in done.hidden] != []
            whyforget.restore(store, name="bot", yes=True)
            assert await hidden_in(store) == []

    asyncio.run(agent())
    assert len(whyforget.sync(name="bot", resume=True).hidden) == 1  # at the address that was remembered


def test_a_busy_async_store_is_waited_for_unless_its_loop_waits_for_us(tmp_path):
    async def agent():
        async with AsyncSqliteStore.from_conn_string(str(tmp_path / "agent.db")) as store:
            await store.aput(("ana",), "k", {"text": "Ana rows"})
            async with store.lock:
                with pytest.raises(InputError, match=r"asyncio\.to_thread"):
                    whyforget.load_store(store)
                reading = asyncio.create_task(asyncio.to_thread(whyforget.load_store, store))
                await asyncio.sleep(0.05)
                assert not reading.done()
            assert len(await reading) == len(await store.asearch(())) == 1

    asyncio.run(agent())


def test_what_cannot_be_reached_is_named():
    async def agent():
        async with AsyncSqliteStore.from_conn_string(":memory:") as store:
            whyforget.load_store(store)

    with pytest.raises(InputError, match="in memory"):
        asyncio.run(agent())
    with pytest.raises(InputError, match="no live reader for InMemoryStore"):
        whyforget.sync(InMemoryStore(), **CAP)


def test_mem0_with_a_psycopg2_pool(url, tmp_path):
    made, pool = Mem0Postgres(url, tmp_path, KEYED), ThreadedConnectionPool(1, 1, url)
    with made.agent() as memory:
        memory.vector_store.connection_pool = pool
        assert len(whyforget.sync(memory, **CAP).hidden) == len(made.marked()) == 1
        assert pool.getconn().info.transaction_status == 0  # its one connection is back, and idle
    pool.closeall()


def other_database(where, tenant):
    import chromadb

    settings = chromadb.Settings(anonymized_telemetry=False)
    connect = chromadb.HttpClient if str(where).startswith("http") else chromadb.PersistentClient
    with connect(str(where), settings=settings) as client:
        if tenant != "default_tenant":
            client._admin_client.create_tenant(tenant)
        client._admin_client.create_database("prod", tenant)
    return lambda: connect(str(where), settings=settings.model_copy(), tenant=tenant, database="prod")


@pytest.mark.parametrize(
    ("tenant", "full_name"), [("default_tenant", "prod/memories"), ("acme", "acme/prod/memories")]
)
def test_another_database_in_a_chroma_folder(tmp_path, tenant, full_name):
    connect = other_database(folder := tmp_path / "chroma", tenant)
    with connect() as client:
        add_chroma(collection := client.create_collection("memories", embedding_function=None), NOTES)
        before = dump_chroma(collection)
        assert len(whyforget.sync(folder, options=ReadOptions(collection="memories"), **CAP).hidden) == 1
        assert whyforget.sync(collection, name="other", cap=2).guards[0].kind == "another-name"
        whyforget.sync(collection, name="bot", yes=True)
        assert len(collection.get(where={"whyforget": "hidden"})["ids"]) == 1

    make_chroma(folder, [("cy", "Cy rows")])
    with pytest.raises(InputError, match=f"2 collections.*{full_name}"):
        whyforget.load_store(folder)
    assert len(whyforget.load_store(folder, options=ReadOptions(collection="memories"))) == 1
    assert len(whyforget.restore(name="bot", yes=True).restored) == 1
    with connect() as client:
        assert dump_chroma(client.get_collection("memories", embedding_function=None)) == before


def test_another_database_on_a_chroma_server(tmp_path):
    with chroma_server(tmp_path / "served") as address, other_database(address, "acme")() as client:
        add_chroma(collection := client.create_collection("memories", embedding_function=None), NOTES)
        with pytest.raises(InputError, match=r"\?database=NAME"):
            whyforget.load_store(address)
        assert len(whyforget.sync(collection, **CAP).hidden) == 1
        assert len(whyforget.restore(f"{address}?tenant=acme&database=prod", name="bot").restored) == 1
        assert len(whyforget.restore(name="bot", yes=True).restored) == 1
