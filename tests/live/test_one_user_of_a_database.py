import pytest

import live_sql
from one_user import LARGE_VARIABLE, READING, assert_same_alone
from seams.parts import never_whole
from whyforget import ReadOptions, Study

pytestmark = pytest.mark.slow

MARKED = [
    ("ana", "m1", {"text": "Ana is allergic to nuts", "importance": 1}),
    ("ben", "m2", {"text": "Ben lives in Leeds", "importance": 7}),
    ("ana", "m3", {"text": "Ana said hello", "whyforget": "hidden"}),
    ("cy", "m4", "Cy prefers tea"),
    ("cy", "m5", "Cy plays the cello"),
]


@pytest.fixture
def url():
    with live_sql.postgres_database() as address:
        yield address


@pytest.fixture(params=["sqlite", "postgres"])
def langgraph(request, tmp_path):
    if request.param == "sqlite":
        return live_sql.LangGraphSqlite(tmp_path / "store.db", MARKED)
    return live_sql.LangGraphPostgres(request.getfixturevalue("url"), MARKED)


def test_langgraph_keeps_the_scale_of_importance_the_last_read_and_the_marks(langgraph):
    langgraph.put([("ben", "m6", "Ben reads this often")], ttl=60).put([("cy", "m7", "Written later")])
    later = "datetime('now', '+5 hours')" if "://" not in langgraph.name else "now() + interval '5 hours'"
    langgraph.sql(f"update store set expires_at = {later} where key = 'm6'")
    assert_same_alone(langgraph.name, "ana", cap=1)
    store = Study.open(langgraph.name, scope="ana").store
    assert store.records["id", "importance"].rows() == [("m1", 0.1), ("m3", None)]
    assert store.marks.hidden.to_list() == [False, True]


def test_a_mapped_importance_has_the_scale_of_the_whole_store(tmp_path):
    users = {"ana": 1, "ben": 1, "cy": 7, "di": 1}
    notes = [(user, "m", {"text": "Tea", "weight": weight}) for user, weight in users.items()]
    name = live_sql.LangGraphSqlite(tmp_path / "store.db", notes).name
    study = Study.open(name, scope="ana", options=ReadOptions(map={"importance": "weight"}))
    assert study.store.records.filter(scope="ana")["importance"].to_list() == [0.1]


def test_the_next_user_is_read_as_the_store_then_stands(langgraph, monkeypatch):
    monkeypatch.setenv(LARGE_VARIABLE, "0")
    with never_whole():
        ana = Study.open(langgraph.name, scope="ana")
        langgraph.put([("cy", "m4", "Cy now prefers coffee"), ("cy", "m9", "Cy has moved")])
        held = ana.replace(scope="cy").store.records["content"]
    assert set(held) == {"Cy now prefers coffee", "Cy plays the cello", "Cy has moved"}


def test_mem0_on_pgvector(url, tmp_path):
    assert_same_alone(live_sql.Mem0Postgres(url, tmp_path).name, "ana", READING, cap=1)


@pytest.mark.parametrize(("key", "ending"), [("", ""), ("primary key", "partition by hash (id)")])
def test_any_table(url, key, ending):
    sql = live_sql.InPostgres(url).sql
    sql(f"create table notes (id int {key}, user_id int, body text, created timestamptz) {ending}")
    for part in range(2 if ending else 0):
        sql(f"create table part{part} partition of notes for values with (modulus 2, remainder {part})")
    sql("insert into notes select n, n % 3, 'Note ' || n, current_date - n from generate_series(1, 20) n")
    assert_same_alone(url, "1", READING, options=ReadOptions(table="notes"), cap=2)
    sql("create view seen as select * from notes")
    assert len(Study.open(url, scope="1", options=ReadOptions(table="seen")).memories()) == 7
