"""What a newcomer meets: the help, slips in options, a broken workspace, a closed pipe."""

import io
import json
import os
import re
import sqlite3
import sys
from contextlib import closing
from importlib import metadata
from pathlib import Path

import pytest

from whyforget.cli import main

REFERENCE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
COMMANDS = re.findall(r"^(?:### |- )`([a-z][a-z-]+)[ `]", REFERENCE, re.MULTILINE)


@pytest.fixture(autouse=True)
def _own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [{"id": f"m{n}", "content": f"Fact {n}", "created_at": f"2026-01-0{n}"} for n in (1, 2, 3)]
    Path("s.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("e.toml").write_text('[[question]]\nid = "q"\ntext = "Fact?"\nneeds = [["m1"]]\n')


def test_help_leads_with_the_jobs_and_names_every_command(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = cli("--help").out
    jobs, _, others = shown.partition("enforce it:")[2].partition("More commands:")
    lines = [line for line in jobs.splitlines() if line.startswith(" ")]
    assert all(line.endswith(".") and line[2] != " " for line in lines)
    assert {*(line.split()[0] for line in lines), *others.replace(",", "").split()} >= set(COMMANDS)
    assert len(COMMANDS) > 30
    assert len(shown.splitlines()) <= 31


@pytest.mark.parametrize("command", ["convert s.jsonl -o o.jsonl", "diff s.jsonl s.jsonl", "plan s.jsonl"])
@pytest.mark.parametrize("option", ["--policy", "--unit", "--as-of", "--set", "--scope"])
def test_a_mistyped_option_is_refused_even_where_it_changes_nothing(cli, command, option):
    assert cli(*command.split(), option, "oops").code == 2
    assert not Path("o.jsonl").exists()


def test_json_does_not_hide_a_missing_exam(cli):
    assert cli("plan", "s.jsonl", "--exam", "nowhere.toml", "--json").code == 2


def test_convert_does_not_write_over_the_policy(cli):
    Path("p.toml").write_text("cap = 2")
    assert cli("convert", "s.jsonl", "--policy", "p.toml", "-o", "p.toml").code == 2
    assert Path("p.toml").read_text() == "cap = 2"


def test_a_unit_without_a_cap_is_noted_apart_from_the_json(cli):
    run = cli("plan", "s.jsonl", "--unit", "bytes", "--json")
    assert run.json["cap"] == 20
    assert "20 bytes" in run.err
    for given in (["--cap", 20], ["--set", "cap=20"]):
        assert cli("plan", "s.jsonl", "--unit", "bytes", *given).err == ""


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["garbled", "newer"])
def test_an_unusable_workspace_stops_a_sample_only_if_named(cli, fault):
    workspace = Path(os.environ["WHYFORGET_WORKSPACE"])
    if fault == "garbled":
        workspace.write_text("This is no database. " * 20)
    else:
        cli("import", "s.jsonl", "--name", "s")
        with closing(sqlite3.connect(workspace)) as database, database:
            (table,) = database.execute(
                "SELECT name FROM sqlite_master WHERE sql LIKE '%version_num%'"
            ).fetchone()
            database.execute(f"UPDATE {table} SET version_num = '9999'")
    before = workspace.read_bytes()
    assert "workspace-unusable" in [note["kind"] for note in cli("plan", "priya", "--json").json["problems"]]
    assert cli("why", "priya", "eat meat").code == 0
    assert cli("plan", "priya", "--workspace", workspace).code == 2
    assert str(workspace) in cli("plan", "s").err
    assert workspace.read_bytes() == before


@pytest.mark.parametrize("arguments", [["x" * 300], ["s.jsonl", "--policy", "x" * 300]])
def test_a_path_that_the_system_refuses_is_bad_input(cli, arguments):
    assert cli("plan", *arguments).code == 2


@pytest.mark.parametrize("style", [[], ["--json"]])
@pytest.mark.parametrize(("cap", "code"), [("3", 0), ("1", 1)])
def test_a_closed_pipe_does_not_change_the_verdict(monkeypatch, style, cap, code):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        with pytest.raises(SystemExit) as stopped:
            main(["check", "s.jsonl", "--exam", "e.toml", "--cap", cap, *style])
    assert stopped.value.code == code


def test_version(cli):
    assert cli("--version").out == f"whyforget {metadata.version('whyforget')}\n"


@pytest.mark.parametrize("command", ["why", "recall"])
def test_an_argument_that_is_not_utf8_is_bad_input(cli, command):
    run = cli(command, "s.jsonl", "caf\udce9")
    assert (run.code, "not UTF-8" in run.err) == (2, True)


def test_a_terminal_that_cannot_show_a_memory_gets_escapes(monkeypatch):
    Path("tea.jsonl").write_text(json.dumps({"content": "Likes 茶"}))
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    with pytest.raises(SystemExit) as stopped:
        main(["plan", "tea.jsonl"])
    assert stopped.value.code == 0
    assert b"Likes \\u8336" in terminal.buffer.getvalue()
