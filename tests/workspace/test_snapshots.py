from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from back_ends import on_both
from builders import TODAY, days_ago, exam_of, memory, store_of
from nights import with_uses
from seams.history import differences_from_the_models
from whyforget import InputError, Policy, ReadOptions, Workspace, load_store
from whyforget_samples import SAMPLES

EVERY_FIELD = {
    "scope": "zoë",
    "content": "Line one\nline 'two' \\ %s :name 🥜",
    "type": "rule",
    "topic": "diet",
    "confirmed_at": "2026-06-01T01:02:03.456789Z",
    "access_count": 3,
    "last_used_at": days_ago(1),
    "explicit": True,
    "activity": False,
    "authority": 0.1,
    "importance": 1 / 3,
    "derived_from": ["x", "y"],
    "position": 7,
    "size_bytes": 12,
    "size_lines": 2,
    "pinned": True,
    "superseded_by": "x",
    "invalid_at": days_ago(-5),
    "expires_at": "9999-12-31T00:00:00Z",
    "deleted_at": days_ago(-7),
    "retired_as": "expired",
    "rewordings": [{"content": "Earlier", "replaced_at": "2026-01-01T00:00:00.000001Z"}],
    "metadata": {"nested": {"n": [1, None]}},
}


@on_both
def test_a_snapshot_comes_back_whole(location):
    records = memory("z", 40, **EVERY_FIELD), {"content": "Bare"}, memory("nul", content="a\0b")
    store = replace(
        with_uses(store_of(*records), [("zoë", "z", TODAY)]),
        uses_logged=True,
        default_as_of="latest-per-scope",
        exam=exam_of({"id": "q", "scope": "zoë", "needs": [["z", {"contains": "two"}]]}),
    )
    assert None not in store.records.row(0)
    Workspace(location).import_store(store, "s", actor="ann")
    loaded = Workspace(location).load("s")
    assert_frame_equal(loaded.records, store.records, check_exact=True)
    assert_frame_equal(loaded.events, store.events)
    assert (loaded.format, loaded.uses_logged, loaded.default_as_of) == (
        store.format,
        True,
        "latest-per-scope",
    )
    assert loaded.exam.questions == store.exam.questions


def test_every_sample_comes_back_whole(location):
    workspace = Workspace(location)
    for name in SAMPLES:
        store = load_store(name, options=ReadOptions(infer=False))
        workspace.import_store(store, f"my-{name}", actor="ann")
        assert_frame_equal(workspace.load(f"my-{name}").at(), store.at(), check_exact=True)


def test_the_newest_snapshot_is_the_last_taken_not_the_last_imported(ws):
    ws.import_store(store_of(memory("old", 50)), "s", actor="ann", taken_at=TODAY - timedelta(days=30))
    assert [(each.number, each.memories) for each in ws.snapshots("s")] == [(2, 1), (1, 4)]
    assert ws.load("s").records["id"].to_list() == ["a", "b", "c", "d"]
    assert ws.load("s", 2).records["id"].to_list() == ["old"]


@pytest.mark.parametrize("asked", [("t",), ("s", 9)])
def test_what_is_not_there_is_bad_input(ws, asked):
    with pytest.raises(InputError):
        ws.load(*asked)


@on_both
def test_the_migrations_build_what_the_models_describe(ws, database):
    with database.connect() as connection:
        assert differences_from_the_models(connection) == []


def explore(cli):
    commands = [("plan", "s", "--cap", 1), ("why", "s", "c"), ("log", "s"), ("replay", 2)]
    return [cli(*command).code for command in [*commands, ("plan", "priya"), ("stores",), ("verify",)]]


def test_exploring_writes_nothing(ws, cli, dump, tmp_path):
    def everything():
        return dump(), {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    ws.apply("s", Policy(cap=2), actor="ann")
    before = everything()
    assert set(explore(cli)) == {0}
    ws.erasure_effects("s", "a")
    assert everything() == before


@on_both
def test_exploring_creates_no_workspace(location, cli, dump, tmp_path):
    assert explore(cli)[:3] == [2, 2, 2]
    assert cli("pin", "s", "a").code == cli("apply", "s").code == 2
    assert list(tmp_path.iterdir()) == []
    assert "://" not in location or dump() == {}


def assert_refused(location, words):
    for act in (Workspace.names, lambda ws: ws.import_store(store_of(memory("a")), "t", actor="ann")):
        with pytest.raises(InputError, match=words):
            act(Workspace(str(location)))


@on_both
def test_a_newer_workspace_is_refused_untouched(ws, location, sql, dump):
    def everything():
        return dump() if "://" in location else Path(location).read_bytes()

    sql("UPDATE whyforget_version SET version_num = '9999'")
    before = everything()
    assert_refused(location, "newer")
    assert everything() == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    path = tmp_path / "notes.db"
    path.write_text("Some notes\n" * 200)
    assert_refused(path, "workspace")
    assert path.read_text() == "Some notes\n" * 200
    assert list(tmp_path.iterdir()) == [path]


def test_another_programs_database_is_refused_untouched(location, sql):
    Path(location).parent.mkdir()
    sql("CREATE TABLE history (memory TEXT)")
    before = Path(location).read_bytes()
    assert_refused(location, "workspace")
    assert Path(location).read_bytes() == before
