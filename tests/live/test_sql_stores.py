"""What holds for each store that speaks SQL and can be marked."""

import sys
from datetime import UTC, datetime
from threading import Timer

import psycopg
import pytest

import whyforget
from live_sql import LangGraphPostgres, LangGraphSqlite, Mem0Postgres, postgres_database
from live_stores import KEYED, hide, planned, unhide
from whyforget import InputError, ReadOptions, Study, load_store


@pytest.fixture
def url():
    with postgres_database() as address:
        yield address


@pytest.fixture(params=["langgraph-sqlite", "langgraph-postgres"])
def made(request, tmp_path):
    if request.param == "langgraph-sqlite":
        return LangGraphSqlite(tmp_path / "agent.db", KEYED)
    return LangGraphPostgres(request.getfixturevalue("url"), KEYED)


def test_an_unknown_schema_is_read_and_never_marked(made):
    made.sql("insert into store_migrations select max(v) + 1 from store_migrations")
    with pytest.raises(InputError, match="it is at migration"):
        hide(made.name)
    made.sql("alter table store add column tenant text")
    with pytest.raises(InputError, match="has the column 'tenant'"):
        hide(made.name)
    assert made.marked() == set()


def test_a_table_with_a_trigger_is_never_marked(made):
    if isinstance(made, LangGraphSqlite):
        made.sql("create trigger audit after update on store begin select 1; end")
    else:
        action = "for each row execute function suppress_redundant_updates_trigger()"
        made.sql(f"create trigger audit before update on store {action}")
    with pytest.raises(InputError, match="trigger"):
        hide(made.name)
    assert made.marked() == set()


def test_a_time_to_live_is_not_renewed(made):
    made.put(KEYED, ttl=60)
    before, told = made.dump(), []
    store = load_store(made.name, progress=lambda _, doing: told.append(doing))
    assert (store.records["expires_at"].null_count(), told) == (0, ["Read 5 of 5 rows"])
    assert len(hide(made.name)) == len(unhide(made.name).restored) == 3
    assert made.dump() == before


@pytest.mark.slow
def test_an_expired_row_is_still_served_and_so_competes_for_the_cap(made):
    made.put(KEYED[1:3], ttl=60)
    times = "created_at = '2020-01-01', updated_at = '2020-01-01', expires_at = '2020-01-01 01:00:00'"
    made.sql(f"update store set {times} where key in ('m1', 'm2')")
    with made.agent() as agent:
        assert len(agent.search(("ana",), refresh_ttl=False)) == 4
    done = whyforget.sync(made.name, name="bot", policy="lru", cap=3, yes=True)
    assert len(done.hidden) == len(made.marked() & {"m1", "m2"}) == 1
    for name in (made.name, "workspace:bot"):
        assert sorted(Study.open(name, scope="ana").memories()["status"]) == ["evicted", *["kept"] * 3]


def test_an_empty_store_says_so(made):
    made.sql("delete from store")
    with pytest.raises(InputError, match="holds no memories"):
        load_store(made.name)


@pytest.mark.slow
def test_a_row_that_the_agent_holds_is_judged_when_it_lets_go(url):
    made, study = LangGraphPostgres(url, KEYED), planned(url)
    with psycopg.connect(url) as agent:
        agent.execute("update store set expires_at = now() where key = 'm0'")
        agent.execute("update store set value = '{}' where key = 'm1'")

        def let_go_once_waited_for():
            waiting = "datname = current_database() and wait_event_type = 'Lock'"
            if made.sql(f"select 1 from pg_stat_activity where {waiting}"):
                agent.commit()
            elif not agent.closed:
                Timer(0.02, let_go_once_waited_for).start()

        let_go_once_waited_for()
        assert hide(study) == made.marked() == {"m0", "m2"}


def test_a_server_is_dated_by_the_reading(url):
    LangGraphPostgres(url)
    start = datetime.now(UTC)
    assert start <= Study.open(url).exports()[0].taken_at <= datetime.now(UTC)


def test_mem0s_collection_is_chosen_and_its_bookkeeping_ignored(url, tmp_path):
    made = Mem0Postgres(url, tmp_path, KEYED)
    for table in ("mem0migrations", "mem0_entities"):
        made.sql(f"create table if not exists {table} (like mem0)")
    assert len(load_store(url)) == 5
    made.sql("create table other as select *, 1 as tenant from mem0 where payload->>'user_id' = 'ana'")
    with pytest.raises(InputError, match=r"`collection`. Use one of: mem0, other\.$"):
        load_store(url)
    assert len(load_store(url, options=ReadOptions(collection="other"))) == 4
    with pytest.raises(InputError, match="'tenant'"):
        hide(url, collection="other")


def test_a_missing_client_gets_the_install_line(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r'pip install "\.\[postgres\]"'):
        load_store(url)
