import json

import pytest

from builders import store_in
from seams.read import lower_limit
from whyforget import InputError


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
