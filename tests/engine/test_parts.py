"""A store in several files, and a plan written as several."""

import json

import polars as pl
import pytest
from pyarrow.parquet import read_schema

from fleets import write_lines
from whyforget import InputError, Study, load_store


def test_what_is_said_of_each_part_is_said_once_of_them_all(tmp_path):
    repeated = {"id": "a", "scope": "ana", "content": "Vegan", "created_at": "2026-01-01"}
    ahead = {"content": "Typed wrongly", "created_at": "2150-01-01"}
    write_lines(tmp_path / "1.jsonl", [repeated, repeated, ahead | {"scope": "ana"}])
    write_lines(tmp_path / "2.jsonl", [*[repeated | {"scope": "Ana"}] * 3, ahead | {"scope": "Ana"}])
    repeats, spelling, future = (notice.message for notice in load_store(tmp_path).notices)
    assert repeats.startswith("3 records repeated")
    assert spelling.startswith("The users “ana” and “Ana” differ only")
    assert future.startswith("Dated in the future: 2 memories")


def test_parquet_holds_what_json_does(tmp_path):
    study = Study.open("priya", cap=16)
    study.export_to(path := tmp_path / "plan.parquet")
    document = json.loads(study.export("plan.json"))
    assert pl.read_parquet(path).to_dicts() == document.pop("demote")
    assert json.loads(read_schema(path).metadata[b"whyforget"]) == document


def test_a_folder_of_parts_replaces_an_earlier_plan_and_nothing_else(tmp_path):
    folder, study = tmp_path / "plan", Study.open("priya", cap=16)
    folder.mkdir()
    (folder / "plan-00007.parquet").write_text("from a larger plan")
    study.export_to(folder)
    assert [file.name for file in folder.iterdir()] == ["plan-00000.parquet"]
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"it holds other files, such as notes\.txt"):
        study.replace(cap=1).export_to(folder)
    assert pl.read_parquet(folder / "plan-00000.parquet").equals(pl.read_parquet(study.export("a.parquet")))


def test_parts_are_never_written_into_the_store(tmp_path):
    write_lines(tmp_path / "part.jsonl", [{"content": "Vegan"}])
    with pytest.raises(InputError, match="it is a source"):
        Study.open(str(tmp_path)).export_to(f"{tmp_path}/plan/")


def test_a_report_says_how_many_users_its_list_of_misses_leaves_out(tmp_path):
    users = [f"user {n}" for n in range(26)]
    memories = [
        {"scope": user, "id": id, "content": id, "created_at": f"2026-01-0{day}"}
        for user in users
        for day, id in ((1, "old"), (2, "new"))
    ]
    searches = [{"time": "2026-01-05", "scope": user, "memory_ids": ["old"]} for user in users]
    store, log = write_lines(tmp_path / "s.jsonl", memories), write_lines(tmp_path / "log.jsonl", searches)
    by_user = Study.open(str(store), log=log, cap=1).report().decode().split("Misses by user")[1]
    assert "1 more are not shown" in by_user.split("The misses")[0]
