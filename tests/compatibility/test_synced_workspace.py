"""A workspace of revision 0002, and the LangGraph store that it marked. Never regenerate them.

Commit 27e696b wrote both: a pass at a cap of 3, forced to hide a safety fact; the erasure of Ben's `code`;
a sign-off; and a second pass after Ana's `leeds` arrived.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import whyforget
from live_sql import LangGraphSqlite

STORED = Path(__file__).parent / "synced-0002"
HEAD = "ea7e6506c4d026d3f0ade47e928b3d77a4d65fae65a7462fa339be1fe7c5aea1"
ANA, BEN = "memories.ana", "memories.ben"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    monkeypatch.setenv("WHYFORGET_WORKSPACE", "workspace.db")
    return whyforget.Workspace()


@pytest.fixture
def live(workspace):
    return LangGraphSqlite("store.db", [])


def ids(memories):
    return {each["id"] for each in memories}


def test_the_stored_file_was_not_upgraded():
    with closing(sqlite3.connect(f"{(STORED / 'workspace.db').as_uri()}?immutable=1", uri=True)) as stored:
        assert stored.execute("select * from whyforget_version").fetchall() == [("0002",)]


def test_it_opens_whole_and_verifies(workspace):
    log = workspace.log("bot")
    assert " ".join(log["kind"]) == (
        "import apply evicted evicted kept kept kept kept kept kept sync hidden hidden "
        "erase sign-off import apply evicted kept sync hidden"
    )
    assert log.filter(kind="hidden")["id"].to_list() == ["nuts", "oboe", "bike"]
    assert log.filter(kind="sign-off").select("actor", "reason").rows() == [
        ("example-owner", "Agreed in review")
    ]
    assert [(shot.number, shot.memories) for shot in workspace.snapshots("bot")] == [(1, 7), (2, 8)]
    assert dict(workspace.load("bot").records.filter(scope=BEN).select("id", "content").rows()) == {
        "cat": "Ben has a cat",
        "chess": "Ben plays chess",
    }
    policy = workspace.saved_policy("bot")
    assert (policy.name, policy.cap) == ("recency", 3)
    assert workspace.head() == HEAD
    assert workspace.verify(HEAD).ok


def test_decisions_replay_unless_their_memory_was_erased(workspace):
    # Entry 8 is about the erased memory, and entry 2 is the pass that held it.
    assert [seq for seq in (*range(2, 11), 17, 18, 19) if not workspace.replay(seq).same] == [2, 8]


def test_a_hidden_memory_has_its_recorded_and_enforced_cause(workspace, cli):
    why = cli("why", "bot", "oboe", "--scope", ANA, "--json").json
    assert (why["status"], why["cause"], why["enforced"], why["seq"]) == ("evicted", "recorded", True, 4)


def test_passes_go_on_under_the_signed_off_policy(workspace, live):
    assert live.marked() == {"nuts", "oboe", "bike"}
    first = whyforget.sync("store.db", name="bot", yes=True)
    assert (ids(first.hidden), ids(first.restored)) == (set(), {"nuts"})  # a safety fact is held

    with live.agent() as store:
        store.put(("memories", "ana"), "rows", {"text": "Ana rows on the canal"})
    live.sql("update store set created_at = '2026-05-10 12:00:00', updated_at = null where key = 'rows'")
    assert ids(whyforget.sync("store.db", name="bot", yes=True).hidden) == {"tea"}
    assert live.marked() == {"oboe", "bike", "tea"}
    assert workspace.replay(workspace.log("bot", kinds=["apply"])["seq"][-1]).same
    assert workspace.verify(HEAD).ok


def test_its_marks_can_be_taken_back(workspace, live):
    assert ids(whyforget.restore("store.db", name="bot", yes=True).restored) == {"nuts", "oboe", "bike"}
    assert live.marked() == set()
    assert workspace.verify(HEAD).ok


def test_the_erased_memory_stays_out_of_a_later_import(workspace):
    texts = {"again": "Ben's locker opens with xylophone", "cat": "Ben has a cat"}
    records = [{"scope": BEN, "id": id, "content": text} for id, text in texts.items()]
    workspace.import_store(whyforget.store_from_records(records), "bot", actor="ann")
    assert workspace.load("bot", 3).records["id"].to_list() == ["cat"]
