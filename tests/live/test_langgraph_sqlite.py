import subprocess
import sys
from pathlib import Path

import pytest
from langgraph.store.sqlite import SqliteStore

from live_sql import LangGraphSqlite
from whyforget.sources.files import Files
from whyforget.sources.opening import source_of


@pytest.fixture
def made(tmp_path):
    return LangGraphSqlite(tmp_path / "agent-2099-01-02.db")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_it_reads_as_the_file_does_and_leaves_no_trace(made, tmp_path, journal):
    made.sql(f"pragma journal_mode = {journal}")
    before = Path(made.name).read_bytes()
    live, file = source_of(made.name).read(), Files(made.name).read()
    assert live.records.equals(file.records)
    assert (live.format, live.export_date) == (file.format, file.export_date)
    assert live.marks.hidden.to_list() == [False] * 4
    assert [path.read_bytes() for path in tmp_path.glob("agent*")] == [before]


@pytest.mark.parametrize("kind", ["text", "blob"])
@pytest.mark.parametrize("value", ['{"text":"é"}', '{ "a" : 1.50, "b": {"c": "\\u00e9}"} }\n', "{}", "{ }"])
def test_unmarking_gives_back_every_byte(made, kind, value):
    made.sql(f"update store set value = cast(? as {kind}) where key = 'm2'", value)
    before, source = made.dump(), source_of(made.name)
    plain = source.read()
    assert list(source.mark(plain.marks.handles[1:3], True)) == [[0, 1]]
    marked = source.read()
    assert marked.marks.hidden.to_list() == [False, True, True, False]
    assert made.marked() == {"m2", "m3"}
    assert marked.records.equals(plain.records)
    assert Files(made.name).read().records.equals(plain.records)
    assert list(source.mark(marked.marks.handles[1:3], False)) == [[0, 1]]
    assert made.dump() == before


@pytest.mark.slow
def test_it_sees_what_the_agent_has_committed_and_no_more(made):
    made.sql("pragma journal_mode = wal")
    with made.agent() as agent:
        agent.put(("cy",), "m5", {"text": "Cy rides a bike"})
        agent.conn.execute("begin")
        agent.conn.execute("delete from store")
        command = [sys.executable, "-c", "import sys, whyforget as w; print(len(w.load_store(sys.argv[1])))"]
        assert subprocess.check_output([*command, made.name], text=True) == "5\n"


@pytest.mark.parametrize("kind", ["text", "blob"])
@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        (b'{"whyforget": "hidden", "a" : 1.50, "b": NaN}', b'{ "a" : 1.50, "b": NaN}'),
        (b'{"a":"\\ud83d}", "whyforget":"hidden","b":1}', b'{"a":"\\ud83d}","b":1}'),
        (b'{"whyforget":"hidden","a":{"whyforget":"hidden"}}', b'{"a":{"whyforget":"hidden"}}'),
        (b'{"a":"caf\xe9","whyforget":"hidden"}', b'{"a":"caf\xe9"}'),
        (b'{"a":"torn,"whyforget":"hidden"', b'{"a":"torn'),
        (b'{"a":{"whyforget":"hidden"}}', b'{"a":{"whyforget":"hidden"}}'),
        (b'[{"whyforget":"hidden"}]', b'[{"whyforget":"hidden"}]'),
    ],
)
def test_a_mark_comes_out_of_a_value_that_was_saved_again_or_broken(made, kind, marked, plain):
    made.sql(f"update store set value = cast(? as {kind}), updated_at = x'00' where key = 'm2'", marked)
    source = source_of(made.name)
    assert list(source.mark(source.marked(), False)) == [[0]] * (marked != plain)
    assert made.sql("select cast(value as blob), typeof(value) from store where key = 'm2'") == [
        (plain, kind)
    ]


def test_a_store_in_memory_has_no_address():
    with SqliteStore.from_conn_string(":memory:") as agent:
        assert source_of(agent).address is None
