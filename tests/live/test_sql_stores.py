"""What holds for each store that speaks SQL and can be marked."""

import sys
from datetime import UTC, datetime
from threading import Timer
from types import SimpleNamespace

import psycopg
import pytest

import whyforget
from live_sql import MEMORIES, LangGraphPostgres, LangGraphSqlite, Mem0Postgres, postgres_database
from whyforget import InputError, ReadOptions, Study
from whyforget.model.errors import EmptyStoreError
from whyforget.sources.live import sql
from whyforget.sources.opening import source_of

TEXTS = {key: text for _, key, text in MEMORIES}


@pytest.fixture
def url():
    with postgres_database() as address:
        yield address


@pytest.fixture(params=["langgraph-sqlite", "langgraph-postgres", "mem0"])
def made(request, tmp_path):
    if request.param == "langgraph-sqlite":
        return LangGraphSqlite(tmp_path / "agent.db")
    url = request.getfixturevalue("url")
    return Mem0Postgres(url, tmp_path) if request.param == "mem0" else LangGraphPostgres(url)


def mark(source, store, keys, hidden=True):
    """The keys of those that were written."""
    texts = store.records["content"].to_list()
    handles = [store.marks.handles[texts.index(TEXTS[key])] for key in keys]
    return {keys[place] for batch in source.mark(handles, hidden) for place in batch}


def test_marks_change_nothing_else_and_come_off_again(made, monkeypatch):
    monkeypatch.setattr(sql, "MARK_BATCH", 2)
    before, source, told = made.dump(), source_of(made.name), []
    plain = source.read(lambda _, doing: told.append(doing))
    assert set(plain.records.select("scope", "content").rows()) == {
        (user, text) for user, _, text in MEMORIES
    }
    assert told == ["Read 4 of 4 rows"]
    assert made.dump() == before

    assert mark(source, plain, ["m4", "m2", "m3"]) == made.marked() == {"m2", "m3", "m4"}
    marked = source.read()
    assert marked.records.filter(~marked.marks.hidden)["content"].to_list() == [TEXTS["m1"]]
    assert marked.records.equals(plain.records)
    assert mark(source, marked, ["m2", "m3", "m4"], hidden=False) == {"m2", "m3", "m4"}
    assert made.dump() == before


def test_what_the_agent_rewrote_or_deleted_is_left_alone(made):
    source = source_of(made.name)
    store = source.read()
    made.rewrite("ana", "m2", "Ana now likes tea")
    made.delete("ana", "m3")
    assert mark(source, store, ["m2", "m3", "m4"]) == made.marked() == {"m4"}


def test_the_librarys_own_object_is_the_same_store(made):
    with made.agent() as agent:
        source = source_of(SimpleNamespace(__wrapped__=agent))
        assert source.place == source_of(made.name).place
        assert mark(source, Study.open(agent).store, ["m3"]) == {"m3"}
    assert made.marked() == {"m3"}


def test_an_unknown_column_is_read_and_never_marked(made):
    made.sql(f"alter table {getattr(made, 'collection', 'store')} add column tenant text")
    source = source_of(made.name)
    with pytest.raises(InputError, match="has the column 'tenant'"):
        mark(source, source.read(), ["m1"])
    assert made.marked() == set()


@pytest.mark.parametrize("made", ["langgraph-sqlite", "langgraph-postgres"], indirect=True)
class TestLangGraph:
    def test_a_newer_migration_is_never_marked(self, made):
        made.sql("insert into store_migrations select max(v) + 1 from store_migrations")
        source = source_of(made.name)
        with pytest.raises(InputError, match="it is at migration"):
            mark(source, source.read(), ["m1"])

    def test_a_time_to_live_is_not_renewed(self, made):
        made.put(MEMORIES, ttl=60)
        before, source = made.dump(), source_of(made.name)
        store = source.read()
        assert store.records["expires_at"].null_count() == 0
        assert mark(source, store, ["m1"]) == mark(source, store, ["m1"], hidden=False) == {"m1"}
        assert made.dump() == before

    def test_an_expired_row_is_still_served_and_so_competes_for_the_cap(self, made):
        made.put(MEMORIES[1:3], ttl=60)
        times = "created_at = '2020-01-01', updated_at = '2020-01-01', expires_at = '2020-01-01 01:00:00'"
        made.sql(f"update store set {times} where key in ('m2', 'm3')")
        with made.agent() as agent:
            assert len(agent.search(("ana",), refresh_ttl=False)) == 3
        done = whyforget.sync(made.name, name="bot", policy="lru", cap=2, yes=True)
        assert len(done.hidden) == len(made.marked() & {"m2", "m3"}) == 1
        for name in (made.name, "workspace:bot"):
            statuses = Study.open(name, scope="ana", policy="lru", cap=2).memories()["status"]
            assert sorted(statuses) == ["evicted", "kept", "kept"]

    def test_the_agents_own_key_of_that_name_is_kept(self, made):
        made.put([("ana", "m1", {"text": TEXTS["m1"], "whyforget": "mine"})])
        before, source = made.dump(), source_of(made.name)
        assert mark(source, source.read(), ["m1"]) == set()
        assert made.dump() == before

    def test_an_empty_store_says_so(self, made):
        made.sql("delete from store")
        with pytest.raises(EmptyStoreError):
            source_of(made.name).read()


@pytest.mark.parametrize(
    ("change", "written"), [("expires_at = now()", {"m1", "m2"}), ("value = '{}'", {"m2"})]
)
def test_a_row_that_the_agent_holds_is_judged_when_it_lets_go(url, change, written):
    made, source = LangGraphPostgres(url), source_of(url)
    store = source.read()
    with psycopg.connect(url) as agent:
        agent.execute(f"update store set {change} where key = 'm1'")
        Timer(0.3, agent.commit).start()
        assert mark(source, store, ["m1", "m2"]) == made.marked() == written


def test_a_server_is_dated_by_the_reading(url):
    LangGraphPostgres(url)
    start = datetime.now(UTC)
    assert start <= source_of(url).read().export_date.known <= datetime.now(UTC)


def test_a_collection_is_chosen_and_bookkeeping_ignored(url, tmp_path):
    made = Mem0Postgres(url, tmp_path)
    for table in ("mem0migrations", "mem0_entities"):
        made.sql(f"create table if not exists {table} (like mem0)")
    assert len(source_of(url).read()) == 4
    Mem0Postgres(url, tmp_path, MEMORIES[:1], collection="other")
    with pytest.raises(InputError, match=r"`collection`. Use one of: mem0, other\.$"):
        source_of(url).read()
    assert len(source_of(url, options=ReadOptions(collection="other")).read()) == 1


def test_a_missing_client_gets_the_install_line(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r'pip install "\.\[postgres\]"'):
        source_of(url).read()
