import subprocess
import sys
from pathlib import Path

import pytest
from langgraph.store.sqlite import SqliteStore

from live_sql import LangGraphSqlite
from live_stores import KEYED, dated_store, hide, unhide
from whyforget import InputError, ReadOptions, Study, load_store


@pytest.fixture
def made(tmp_path):
    return LangGraphSqlite(tmp_path / "agent-2099-01-02.db", KEYED)


def as_an_export(name):
    """A file that is given a date is no live store."""
    return load_store(name, options=ReadOptions(dated={name: "2099-01-02"}))


def holding(made, values):
    """Each value twice, as text and as a blob, and older than the memory `new`."""
    made.sql("delete from store")
    insert = "insert into store (prefix, key, value, created_at, updated_at) values"
    for n, value in enumerate(values):
        for kind in ("text", "blob"):
            row = f"('ana', '{kind}{n}', cast(? as {kind}), '2026-01-01', '2026-01-01')"
            made.sql(f"{insert} {row}", value)
    made.put([("ana", "new", "Ana rows")])


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_it_reads_as_the_file_does_and_leaves_no_trace(made, tmp_path, journal):
    made.sql(f"pragma journal_mode = {journal}")
    before = Path(made.name).read_bytes()
    live, file = load_store(made.name), as_an_export(made.name)
    assert (live.records.equals(file.records), live.format) == (True, file.format)
    assert [path.read_bytes() for path in tmp_path.glob("agent*")] == [before]


def test_a_date_in_its_name_dates_it(tmp_path):
    dated = Path(dated_store(tmp_path, ["Ana rows"]).name).rename(tmp_path / "agent-2026-06-02.db")
    assert f"{Study.open(dated).exports()[0].taken_at:%F}" == "2026-06-02"


@pytest.mark.parametrize("sightings", [1, 2])
def test_it_stays_live_when_the_agent_closes_it_at_the_same_instant(made, monkeypatch, sightings):
    stat, logs = Path.stat, [made.name + "-wal"] * sightings

    def seen_then_gone(path, **how):
        """SQLite deletes the write-ahead log with the last connection."""
        return stat(Path(logs.pop()).parent if str(path) in logs else path, **how)

    monkeypatch.setattr(Path, "stat", seen_then_gone)
    assert len(hide(made.name)) == 3


def test_unmarking_gives_back_every_byte(made):
    holding(made, ['{"text":"é"}', '{ "a" : 1.50, "b": {"c": "\\u00e9}"} }\n', "{}", "{ }"])
    before, plain = made.dump(), (unmarked := load_store(made.name)).records
    assert len(hide(made.name)) == len(made.marked()) == 8
    assert load_store(made.name).records.equals(plain)
    assert as_an_export(made.name).records.equals(plain)
    assert (
        load_store(made.name, workspace=Path(made.name).with_name("none")).fingerprint != unmarked.fingerprint
    )
    assert (len(unhide().restored), made.dump()) == (8, before)


@pytest.mark.slow
def test_it_sees_what_the_agent_has_committed_and_no_more(made):
    made.sql("pragma journal_mode = wal")
    with made.agent() as agent:
        agent.put(("cy",), "m5", {"text": "Cy rides a bike"})
        agent.conn.execute("begin")
        agent.conn.execute("delete from store")
        command = [sys.executable, "-c", "import sys, whyforget as w; print(len(w.load_store(sys.argv[1])))"]
        assert subprocess.check_output([*command, made.name], text=True) == "6\n"


def test_a_mark_comes_out_of_a_value_that_was_saved_again_or_broken(made):
    cleared = {
        b'{"whyforget": "hidden", "a" : 1.50, "b": NaN}': b'{ "a" : 1.50, "b": NaN}',
        b'{"a":"\\ud83d}", "whyforget":"hidden","b":1}': b'{"a":"\\ud83d}","b":1}',
        b'{"whyforget":"hidden","a":{"whyforget":"hidden"}}': b'{"a":{"whyforget":"hidden"}}',
        b'{"a":"caf\xe9","whyforget":"hidden"}': b'{"a":"caf\xe9"}',
        b'{"a":"torn,"whyforget":"hidden"': b'{"a":"torn',
        b'{"a":{"whyforget":"hidden"}}': b'{"a":{"whyforget":"hidden"}}',
        b'[{"whyforget":"hidden"}]': b'[{"whyforget":"hidden"}]',
    }
    holding(made, cleared)
    made.sql("update store set updated_at = x'00' where key <> 'new'")
    assert unhide(made.name).unread == 10
    left = made.sql("select cast(value as blob), typeof(value) from store where key <> 'new' order by rowid")
    assert left == [(plain, kind) for plain in cleared.values() for kind in ("text", "blob")]


def test_a_store_in_memory_is_marked_but_has_no_address_to_remember():
    with SqliteStore.from_conn_string(":memory:") as agent:
        for user, key, text in KEYED:
            agent.put((user,), key, {"text": text})
        assert len(hide(agent)) == 3
    with pytest.raises(InputError, match="no live store is remembered"):
        unhide()
