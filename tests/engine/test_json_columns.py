import json

import pytest

from builders import notice_kinds, store_in
from seams.read import lower_limit
from whyforget import InputError, ReadOptions, load_store


def load(lines, **options):
    text = "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines)
    return store_in(text, **options)


def test_each_record_has_its_own_names_and_a_late_fault_its_line(monkeypatch):
    lower_limit(monkeypatch, "block records", 2)
    lines = [{"text": "a", "id": 10**30}, "", {"memory": "b", "user": {"n": 1}}, {"text": "c"}, "{oops"]
    with pytest.raises(InputError, match="line 5"):
        load(lines)
    records = load(lines, skip_bad_rows=True).records
    assert records.select("content", "metadata").rows() == [
        ("a", None),
        ("b", '{"user":{"n":1}}'),
        ("c", None),
    ]
    assert records["id"][0] == str(10**30)


def test_a_dotted_path_is_mapped_in_any_json():
    records = load([{"a": {"b": {"c": "Tea"}, "d": 1}}] * 2, map={"content": "a.b.c"}).records
    assert records["content"].to_list() == ["Tea", "Tea"]
    dump = [{"id": "m", "memory": "Tea", "hash": "h", "metadata": {"team": "red"}}]
    assert load(dump, map={"scope": "metadata.team"}).scopes == {"red": 1}


def of_mem0(*held):
    return [{"id": n, "memory": "Tea", "hash": "h", "metadata": each} for n, each in enumerate(held)]


def of_langgraph(*held):
    return [{"namespace": ["ana"], "key": n, "value": {"text": "Tea"} | it} for n, it in enumerate(held)]


@pytest.mark.parametrize("export", [of_mem0, of_langgraph])
def test_any_field_of_another_system_is_mapped_or_refused(export):
    def mapped(field, *held):
        return load(export(*held), map={field: "own"}).records[field].to_list()

    assert mapped("importance", {"own": 7}, {"own": "1"}, {"importance": 0.9}) == [0.7, 0.1, None]
    assert mapped("pinned", {"own": False, "pinned": True}) == [False]
    assert json.loads(mapped("metadata", {"own": {"a": 1}})[0])["a"] == 1
    with pytest.raises(InputError, match=r"record 2: importance.*high"):
        mapped("importance", {"own": 0.5}, {"own": "high"})
    with pytest.raises(InputError, match="cannot set pinned: no memory that was read has the key 'own'"):
        mapped("pinned", {})
    with pytest.raises(InputError, match="Perhaps you meant 'importance'"):
        mapped("importanse", {"own": 1})


def test_a_map_that_may_be_meant_for_another_file_gets_a_note(tmp_path):
    (tmp_path / "a.csv").write_text("note\nAna rows\n")
    (notes := tmp_path / "b.md").write_text("- Ana sings\n")
    options = ReadOptions(map={"content": "note"})
    store = load_store(tmp_path, options=options)
    assert (len(store), notice_kinds(store)) == (2, ["unused-map"])
    assert "unused-map" in notice_kinds(load_store("sample:priya", options=options))
    assert notice_kinds(load(of_mem0({}), map={"scope": "customer"})) == ["unused-scope-map"]
    with pytest.raises(InputError, match="cannot set content: its format has fixed fields"):
        load_store(notes, options=options)


@pytest.mark.parametrize(
    "good",
    [
        {"id": "m", "memory": "Tea", "hash": "h"},
        {"namespace": ["ana"], "key": "k", "value": {"text": "Tea"}},
        {"uuid_": "e", "fact": "Tea"},
        {"id": "passage-1", "text": "Tea"},
    ],
)
def test_a_bad_row_of_an_export_stops_the_load_or_is_skipped(good):
    lines = [good, "{oops", "3"]
    with pytest.raises(InputError, match="line 2"):
        load(lines)
    store = load(lines, skip_bad_rows=True)
    assert store.records["content"].to_list() == ["Tea"]
    assert [notice.kind for notice in store.notices] == ["skipped-row"] * 2
