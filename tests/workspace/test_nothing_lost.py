"""Real processes, killed or racing."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from back_ends import on_both
from builders import jsonl, memory
from whyforget import Workspace

pytestmark = pytest.mark.slow

KILLED_MID_WRITE = """
import os, runpy, signal
import sqlalchemy as sa

@sa.event.listens_for(sa.Engine, "begin")
def spill_to_disk(connection):
    if connection.dialect.name == "sqlite":
        connection.connection.driver_connection.execute("PRAGMA cache_size = 1")

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith("INSERT INTO ledger"):
        os.kill(os.getpid(), signal.SIGKILL)

runpy.run_module("whyforget", run_name="__main__")
"""

WRITER = """
import sys
from builders import memory, store_of
from whyforget import Policy, Workspace

store, workspace, actor = store_of(memory("a"), memory("b")), Workspace(), sys.argv[1]
print("ready", flush=True)
sys.stdin.readline()
workspace.import_store(store, "s", actor=actor)
workspace.apply("s", Policy(cap=1), actor=actor)
for _ in range(10):
    workspace.record("s", "use", "a", actor=actor)
"""


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "export.jsonl"
    path.write_text(jsonl(memory(f"m{number}") for number in range(500)))
    return str(path)


def kill_during(*arguments):
    done = subprocess.run([sys.executable, "-c", KILLED_MID_WRITE, *arguments], timeout=300)
    assert done.returncode == -signal.SIGKILL


def test_killed_during_the_first_import(location, export, cli):
    kill_during("import", export, "--name", "big")
    assert Workspace(location).names() == []
    assert cli("import", export, "--name", "big", "--json").json["snapshot"] == 1
    assert cli("verify").code == 0


@pytest.mark.parametrize(
    ("location", "command"),
    [("sqlite", "apply"), ("postgresql", "import")],
    indirect=["location"],
)
def test_killed_during_a_write(location, export, cli, dump, command):
    cli("import", export, "--name", "big")
    before = dump()
    Path(export).write_text(jsonl(memory(f"m{number}") for number in range(501)))
    arguments = ("import", export, "--name", "big") if command == "import" else ("apply", "big")
    kill_during(*arguments)
    assert cli("verify", "--json").json["entries"] == 1  # a reader comes first, and must cope
    assert dump() == before
    assert cli(*arguments).code == cli("verify").code == 0


@on_both
def test_two_writers_leave_one_chain(location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[1]}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, actor], **pipes) for actor in ("ann", "bob")]
    for writer in writers:
        assert writer.stdout.readline() == b"ready\n"
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(300) for writer in writers] == [0, 0]
    workspace = Workspace(location)
    log = workspace.log("s")
    assert workspace.verify().ok
    assert log["seq"].to_list() == list(range(1, log.height + 1))
    assert sorted(log.filter(kind="use")["actor"]) == ["ann"] * 10 + ["bob"] * 10
    assert log.filter(kind="evicted").height == 1
    assert [snapshot.number for snapshot in workspace.snapshots("s")] == [1, 2]
