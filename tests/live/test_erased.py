"""What was erased in the workspace is hidden in the live store, and named until its owner deletes it."""

import shlex
import sqlite3
from contextlib import closing

import pytest

import whyforget
from live_stores import NOTES, TEXTS, dated_store, live_store


def carry_out(calls, store):
    for call in calls:
        if call.startswith("sqlite3"):
            _, path, statements = shlex.split(call)
            with closing(sqlite3.connect(path)) as database:
                database.executescript(statements)
        else:
            with store.agent() as agent:
                eval(call, dict.fromkeys(("store", "memory", "collection"), agent))


@pytest.mark.slow
@pytest.mark.parametrize("system", ["langgraph-postgres", "mem0-qdrant", "chroma"])
def test_it_stays_hidden_and_is_named_with_calls_that_work(system, cli, tmp_path, monkeypatch):
    with live_store(system, tmp_path) as store:
        id, (user, text) = store.ids[0], NOTES[0]
        sync = ("sync", store.name, "--name", "bot", "--yes", "--json")
        assert cli(*sync, "--cap", 100).json["hidden"] == []
        erased = cli("erase", "bot", id, "--scope", user, "--reason", "7", "--yes", "--json").json
        assert any(id in call for place in erased["remains"] for call in place["calls"])
        assert ("history.db" in str(erased["remains"])) == system.startswith("mem0")

        done = cli(*sync)
        assert (done.json["hidden"], text in done.out) == ([{"scope": user, "id": id}], False)
        assert cli("restore", store.name, "--name", "bot", "--yes", "--json").json["restored"] == []
        again = cli(*sync, "--resume").json
        assert (again["hidden"], store.marked()) == ([], {id})
        assert cli("ask", store.name, "--scope", user, "--json").json["erased"] == 1

        carry_out([call for place in again["remains"] for call in place["calls"]], store)
        assert cli(*sync).json["remains"] == []
        assert text not in repr(store.dump())


@pytest.mark.slow
def test_a_pass_names_a_user_who_left_until_they_are_erased(cli, tmp_path):
    def notes():
        return [each["message"] for each in cli(*sync).json["problems"] if each["kind"] == "left-source"]

    with live_store("langgraph-sqlite", tmp_path) as store:
        sync, user = ("sync", store.name, "--name", "bot", "--cap", 100, "--yes", "--json"), NOTES[-1][0]
        assert notes() == []
        store.made.sql("delete from store where prefix = ?", user)
        assert f"--scope {user} --all" in notes()[0]
        assert cli("ask", store.name, "--scope", user, "--json").json["lost"] > 0
        assert cli("erase", "bot", "--scope", user, "--all", "--reason", "7", "--yes").code == 0
        assert notes() == []


def test_what_remains_is_named_though_nothing_else_is_left(tmp_path):
    store = dated_store(tmp_path, TEXTS)
    whyforget.sync(store.name, name="bot", cap=9, yes=True)
    (workspace := whyforget.Workspace()).erase("bot", None, scope="ana", actor="ann", reason="7")
    [remain] = workspace.remains("bot")
    carry_out(remain.calls, store)
    assert store.sql("select key from store") == []
    assert workspace.remains("bot") == []
