import random
from dataclasses import replace

import pytest

from builders import days_ago, jsonl, memory, store_of
from mem0_files import MAR, dump, remembered, write_files
from whyforget import Study, Workspace


@pytest.fixture
def files(tmp_path):
    def write(*exports):
        paths = [tmp_path / f"{letter}.jsonl" for letter in "abcd"[: len(exports)]]
        for path, records in zip(paths, exports, strict=True):
            path.write_text(jsonl(records))
        return paths

    return write


@pytest.fixture
def diff(cli, files):
    return lambda old, new: cli("diff", *files(old, new), "--json").json


def ids(rows):
    return [row["id"] for row in rows]


def test_a_memory_that_vanished_is_gone_with_its_text_and_no_invented_cause(files):
    old, new = [memory(id, 9) for id in "abc"], [memory(id, 9) for id in "ac"]
    found = Study.open(*files(new, old)).changes()
    assert found.gone["id", "content", "cause", "recorded_by"].rows() == [("b", "Fact b", "unknown", None)]
    assert (found.added.height, found.changed.height) == (0, 0)
    assert found.detail.startswith("Both exports are of 21 Jun 2026")


def test_diff_and_ask_agree_on_a_memory_that_was_marked_deleted_before_it_went(files):
    old = [memory("a", 9), memory("b", 9, content="Owns a kayak", deleted_at=days_ago(5))]
    study = Study.open(*files(old, [memory("a", 9), memory("c")]))
    assert (study.ask("kayak").status, study.ask("kayak").cause) == ("deleted", "recorded")
    assert study.changes().gone["id", "cause"].rows() == [("b", "recorded")]


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_a_file_changes_nothing(diff, seed):
    draw = random.Random(seed)
    old, new = draw.sample("abcde", 5), draw.sample("abcdefg", draw.randint(1, 7))
    found = diff(map(memory, old), map(memory, new))
    assert set(ids(found["gone"])) == set(old) - set(new)
    assert set(ids(found["added"])) == set(new) - set(old)
    assert found["changed"] == []


def test_any_field_that_differs_is_a_change(diff):
    fields = {"topic": "t", "position": 7, "access_count": 0, "pinned": True}
    found = diff(map(memory, fields), [memory(name, **{name: value}) for name, value in fields.items()])
    changed = {row["id"]: (row["reworded"], row["fields"]) for row in found["changed"]}
    assert changed == {name: (False, [name]) for name in fields}


def test_metadata_counts_by_value_and_not_by_the_order_of_its_keys(diff):
    old = memory("a", metadata={"x": 1, "y": 2}), memory("b", metadata={"x": 1})
    new = memory("a", metadata={"y": 2, "x": 1}), memory("b", metadata={"x": 2})
    assert ids(diff(old, new)["changed"]) == ["b"]


def test_with_derived_ids_a_rewording_is_one_gone_and_one_added(diff):
    found = diff([{"content": "Likes tea"}], [{"content": "Loves tea"}])
    assert [len(found[name]) for name in ("gone", "added", "changed")] == [1, 1, 0]


def test_the_most_important_come_first(diff):
    lost = memory("a"), memory("b", explicit=True), memory("c", content="Allergic to nuts")
    stays = memory("z", content="Likes tea")
    assert ids(diff([*lost, memory("d", pinned=True), stays], [stays])["gone"]) == ["d", "c", "b", "a"]


def test_files_that_share_no_id_are_one_export(files):
    held = [("ana", 9, 2), ("bo", 8), ("ana", 9), ("bo", 8, 1)]
    paths = files(*([memory(f"m{age}", age, scope=scope) for age in ages] for scope, *ages in held))
    exports = Study.open(*paths).exports()
    assert [export.store.scopes for export in exports] == [{"ana": 1, "bo": 1}, {"ana": 2, "bo": 2}]
    assert [(export.taken_at.day, export.estimated) for export in exports] == [(22, True), (29, True)]


def test_a_history_explains_what_it_records_and_nothing_else(tmp_path):
    study = Study.open(*write_files(tmp_path)[::-1])
    found, (old, new) = study.changes(), study.exports()
    assert found.gone["id", "cause", "recorded_by", "deleted_at"].rows() == [
        ("nuts", "recorded", "source", MAR),
        ("locker", "unknown", None, None),
    ]
    assert found.changed["was", "content", "cause"].rows() == [
        ("Lives in Leeds", "Lives in York", "recorded")
    ]
    assert "Lives in Leeds" in old.store.records["content"]
    assert old.store.records["deleted_at"].count() == 0
    assert "locker" not in new.store.records["id"]
    assert new.store.records.filter(id="nuts")["scope", "deleted_at"].rows() == [("ana", MAR)]


def test_a_later_export_that_may_be_cut_short_is_warned_of(cli, tmp_path):
    for size in (23, 20):
        (tmp_path / f"{size}.json").write_bytes(dump([remembered(str(n), f"Fact {n}") for n in range(size)]))
    problems = cli("diff", tmp_path / "23.json", tmp_path / "20.json", "--json").json["problems"]
    assert [each["message"][:9] for each in problems if each["kind"] == "cut-short"] == ["The later"]


def test_a_memory_that_only_the_history_knows_was_not_in_the_export():
    for owner in ("", "ana"):
        store = store_of(memory("later", scope=owner), memory("a", scope="ana"))
        Workspace().import_store(replace(store, format="mem0-oss+mem0-history"), "s", actor="ann")
    found = Study.open("s").changes()
    assert (found.added["id"].to_list(), found.gone.height, found.changed.height) == (["later"], 0, 0)
