"""A record that cannot be read is skipped and named, and is never marked."""

import json

import pytest

import whyforget
from live_sql import LangGraphSqlite, Mem0Postgres, postgres_database
from live_stores import hide, live_store, unhide
from seams.parts import never_whole
from whyforget import InputError, ReadOptions, Study

pytestmark = pytest.mark.slow

MAPPED = ReadOptions(map={"pinned": "keep", "last_used_at": "seen", "access_count": "hits"})
GOOD = {"keep": False, "seen": "2026-01-05", "hits": "2"}
BAD = [
    {"keep": "perhaps"},
    {"seen": "last week"},
    {"seen": "03/04/2026"},
    {"hits": "1.000"},
    {"hits": -1},
]


def skipped(result):
    return [notice.message for notice in result.notices if notice.kind == "skipped-row"]


def assert_only_skipped(name, ids, bad, options=None):
    store = whyforget.load_store(name, options=options)
    assert set(store.records["id"]) == set(ids) - {bad}
    assert [bad in message for message in skipped(store)] == [True]
    assert not [notice for notice in store.notices if notice.kind == "only-in-history"]


@pytest.mark.parametrize("system", ["langgraph-sqlite", "mem0-qdrant", "chroma"])
def test_a_wrong_value_for_each_reader(system, tmp_path):
    with live_store(system, tmp_path) as made:
        for id in made.ids:
            made.edit(id, **GOOD)
        made.edit(made.ids[0], keep=True)
        assert whyforget.load_store(made.name, options=MAPPED).records["pinned"].sum() == 1
        for wrong in BAD:
            made.edit(made.ids[1], **GOOD | wrong)
            assert_only_skipped(made.name, made.ids, made.ids[1], MAPPED)


BROKEN = [
    """value = '{"text": "torn'""",
    "value = x'80ff00'",
    "value = 'null'",
    "value = ''",
    f"value = '{'[' * 5000}{']' * 5000}'",
    "created_at = 'soon'",
    "updated_at = x'ff'",
    "expires_at = 'soon', ttl_minutes = 'long'",
]


def test_broken_langgraph_rows_are_skipped_and_stop_no_pass(tmp_path):
    keys = [*(f"bad{n}" for n in range(len(BROKEN))), *(f"good{n}" for n in range(9))]
    made = LangGraphSqlite(tmp_path / "agent.db", [("ana", key, f"Note {key}") for key in keys])
    made.sql("update store set expires_at = '2099-01-01'")
    for n, change in enumerate(BROKEN):
        made.sql(f"update store set {change} where key = 'bad{n}'")
    assert whyforget.load_store(made.name).records["id"].to_list() == keys[-9:]
    done = whyforget.sync(made.name, name="bot", policy="lru", cap=8, yes=True)
    assert (len(done.hidden), "bad0" in " ".join(skipped(done))) == (1, True)
    assert made.sql("select key from store where instr(value, 'whyforget')") == [(done.hidden[0]["id"],)]


def test_a_broken_payload_in_pgvector(tmp_path):
    with postgres_database() as url:
        made = Mem0Postgres(url, tmp_path)
        deep = f'{{"data": "x", "a": {"[" * 5000}{"]" * 5000}}}'
        for payload in (None, "[1]", "{}", '{"data": " "}', '{"data": "x", "created_at": "soon"}', deep):
            made.sql("update mem0 set payload = %s where id = %s", payload, made.ids["m2"])
            assert_only_skipped(url, made.ids.values(), made.ids["m2"])


def test_a_hidden_qdrant_point_that_goes_bad_is_restored_all_the_same(tmp_path):
    with live_store("mem0-qdrant", tmp_path) as made:
        hide(made.name)
        made.edit(made.ids[0], score=float("nan"))
        made.edit(made.ids[1], note="half of \ud83d")
        assert_only_skipped(made.name, made.ids, made.ids[1])
        done = unhide()
        assert (len(done.restored), done.unread, made.marked()) == (2, 1, set())
        assert hide(made.name) == {made.ids[0], made.ids[2]}


def test_a_bad_row_of_mem0s_history_costs_no_memory(tmp_path):
    with live_store("mem0-qdrant", tmp_path) as made:
        for rows in (f"memory_id = '{made.ids[0]}'", "true"):
            with made.agent() as memory, memory.db.connection as history:
                history.execute(f"update history set new_memory = null where {rows}")
            assert set(whyforget.load_store(made.name).records["id"]) == set(made.ids)


def test_a_chroma_record_with_no_text(tmp_path):
    with live_store("chroma", tmp_path) as made:
        with made.agent() as collection:
            collection.add(ids=["bare"], embeddings=collection.peek()["embeddings"][:1])
        assert_only_skipped(made.name, made.ids, "bare")


def test_any_table_skips_a_row_but_asks_when_most_dates_are_in_doubt(tmp_path):
    made, options = LangGraphSqlite(tmp_path / "agent.db"), ReadOptions(table="notes")
    made.sql("create table notes as select key id, 'Note ' || key body, '2026-01-05' created from store")
    made.sql("update notes set created = '03/04/2026' where id = 'm2'")
    store = whyforget.load_store(made.name, options=options)
    assert (len(store), len(skipped(store))) == (3, 1)
    made.sql("update notes set created = '03/04/2026' where id <> 'm1'")
    with pytest.raises(InputError, match="date_order"):
        whyforget.load_store(made.name, options=options)


def test_one_user_is_ranked_as_in_the_whole_store(tmp_path):
    made = LangGraphSqlite(
        tmp_path / "agent.db", [(user, f"m{n}", "A fact") for n, user in enumerate("aabcd")]
    )
    for n, month in enumerate("12564"):
        day = f"2026-0{month}-01"
        made.sql("update store set created_at = ?, updated_at = ? where key = ?", day, day, f"m{n}")
    made.sql("update store set value = '{' where key = 'm1'")
    with never_whole():
        assert Study.open(made.name, scope="a").memories()["id"].to_list() == ["m0"]
    made.sql("update store set value = ? where key = 'm3'", json.dumps(None))  # the newest of all
    alone, whole = Study.open(made.name, scope="a").memories(), Study.open(made.name).memories()
    assert alone["strength"].to_list() == whole.filter(scope="a")["strength"].to_list()


def test_every_command_names_a_broken_row_and_goes_on(tmp_path, cli):
    made = LangGraphSqlite(tmp_path / "agent.db")
    made.sql("update store set value = x'80ff00' where key = 'm1'")
    for command in (["plan"], ["plan", "--scope", "ana"], ["inspect"], ["import", "--name", "copy"]):
        run = cli(*command, made.name)
        assert (run.code, "'m1'" in run.out + run.err) == (0, True), command
