import io
import subprocess
import sys

import pytest

from back_ends import on_both
from builders import jsonl, memory

COMMANDS = (
    "import stores apply reinforce confirm pin unpin retype supersede sign-off undo erase log verify replay"
)


@pytest.mark.slow
@on_both
def test_from_import_to_verify(location, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYFORGET_WORKSPACE", str(tmp_path / "unused.db"))
    export, exam = tmp_path / "export.jsonl", tmp_path / "exam.toml"
    export.write_text(jsonl([memory("a"), memory("b", 10)]))
    exam.write_text('[[question]]\nid = "q"\nneeds = ["b"]')
    where = ("--workspace", location)
    for command in [
        ("import", export, "--name", "s", "--taken-at", "2026-07-01", "--exam", exam),
        ("apply", "s", "--cap", 1),
        ("reinforce", "s", "a", "--at", "2026-06-30"),
        ("confirm", "s", "a"),
        ("pin", "s", "a"),
        ("unpin", "s", "a"),
        ("retype", "s", "a", "rule"),
        ("supersede", "s", "a", "b"),
        ("undo", "s", 10),
        ("sign-off", "s", "--cap", 2),
    ]:
        run = cli(*command, *where, "--actor", "bob", "--reason", "Review")
        assert run.code == 0, run.err
    events = cli("log", "s", *where, "--json").json["events"]
    kinds = "import apply kept evicted use confirm pin unpin retype supersede undo sign-off"
    assert [event["kind"] for event in events] == kinds.split()
    assert {event["actor"] for event in events} == {"bob"}
    assert events[0]["reason"] == events[-1]["reason"] == "Review"
    assert events[4]["effective_at"] == "2026-06-30T00:00:00Z"
    assert "supersede (undone)" in cli("log", "s", "--id", "a", *where).out
    assert "1 Jul 2026" in cli("stores", *where).out
    assert cli("stores", *where, "--json").json["stores"][0]["snapshots"][0]["memories"] == 2
    assert cli("sweep", "s", *where, "--json").json["minimum_cap"] == 2
    assert cli("replay", 4, *where, "--json").json["same"]
    assert cli("verify", "--head", events[-1]["hash"], *where).code == 0
    assert not (tmp_path / "unused.db").exists()


def test_the_saved_policy_is_used_unless_an_option_is_given(ws, cli):
    cli("apply", "s", "--cap", 2, "--set", "grace_days=1")
    assert cli("apply", "s", "--json").json["changes"] == {}
    cli("sign-off", "s", "--cap", 4)
    assert cli("apply", "s", "--json").json["changes"] == {"kept": 2}
    assert cli("apply", "s", "--policy", "ttl", "--json").json["changes"] == {"faded": 1}


def test_verify_exits_1_on_a_broken_chain(ws, cli, sql):
    sql("UPDATE ledger SET actor = 'eve'")
    run = cli("verify", "--json")
    assert (run.code, run.json["first_bad"]) == (1, 1)


@pytest.mark.parametrize(("terminal", "answer", "code"), [(False, "y", 2), (True, "n", 2), (True, "y", 0)])
def test_erase_asks_first(ws, cli, monkeypatch, terminal, answer, code):
    keyboard = io.StringIO(answer + "\n")
    keyboard.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stdin", keyboard)
    run = cli("erase", "s", "a", "--reason", "Asked")
    assert "Fact a" in run.out
    assert (run.code, len(ws.load("s"))) == (code, 4 if code else 3)


def test_erase_with_yes_prints_no_text(ws, cli):
    run = cli("erase", "s", "a", "--reason", "Asked", "--yes")
    assert (run.code, ws.erasures()) == (0, 1)
    assert "Fact a" not in run.out


@pytest.mark.slow
def test_bad_input_exits_2_and_changes_nothing(ws, cli, dump):
    before = dump()
    for command in [
        ("reinforce", "s", "a", "--at", "latest"),
        ("import", "priya", "--name", "t", "--taken-at", "soon"),
        ("import", "priya", "--name", ""),
        ("pin", "s", "a", "--actor", " "),
        ("apply", "s", "--scope", "nobody"),
        ("sign-off", "t", "--cap", 3),
        ("sign-off", "s", "--cap", -3),
        ("erase", "s", "zz", "--reason", "Asked", "--yes"),
        ("replay", 1),
        ("replay", 99),
        ("log", "t"),
    ]:
        run = cli(*command)
        assert (run.code, run.err[:6]) == (2, "Error:"), command
    assert dump() == before


def test_help_gives_an_example(cli):
    for command in COMMANDS.split():
        assert f"Example: whyforget {command}" in cli(command, "--help").out


@pytest.mark.slow
def test_other_commands_do_not_import_the_database_libraries():
    script = """
import atexit, runpy, sys
atexit.register(lambda: print(sorted({"sqlmodel", "sqlalchemy", "alembic"} & set(sys.modules))))
runpy.run_module("whyforget", run_name="__main__")
"""
    done = subprocess.run(
        [sys.executable, "-c", script, "plan", "priya"], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "[]"
