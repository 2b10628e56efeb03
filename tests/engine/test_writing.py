import json
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import TODAY, jsonl, memory, on_disk, store_in, store_of
from whyforget import InputError, ReadOptions, Study, load_store, store_from_records

TEXT = st.text(min_size=1).map(lambda text: f"x{text}")
TIMES = st.datetimes(timezones=st.just(UTC)).map(datetime.isoformat)
RECORDS = st.fixed_dictionaries(
    {"content": TEXT},
    optional={
        "scope": TEXT,
        "created_at": TIMES,
        "access_count": st.integers(0, 99),
        "explicit": st.booleans(),
        "importance": st.floats(0, 1),
        "derived_from": st.lists(TEXT, max_size=2),
        "retired_as": st.just("expired"),
        "rewordings": st.lists(st.fixed_dictionaries({"content": TEXT}, optional={"replaced_at": TIMES})),
        "metadata": st.dictionaries(TEXT, TEXT | st.lists(st.integers(0, 9)), min_size=1, max_size=2),
    },
)


def values(store):
    rows = store.records.to_dicts()
    return [{**row, "metadata": json.loads(row["metadata"] or "{}")} for row in rows]


def written(store):
    return Study.open(store).native_records()


def again(store):
    return store_in(written(store), "out.jsonl")


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(RECORDS, min_size=1, max_size=4))
def test_records_survive_a_round_trip(records):
    store = store_of(*records)
    assert values(again(store)) == values(store)


def test_nested_quotes_and_control_characters_survive():
    record = {"content": "Tea", "metadata": {'a"b': "c\x1b"}, "derived_from": ["d\x1f."]}
    assert record.items() <= json.loads(written(store_of(record))).items()


@pytest.mark.slow
def test_every_public_store_survives_a_round_trip(shared):
    stores = []
    for path in sorted((shared / "formats").rglob("*.*")):
        try:
            stores.append(load_store(path, options=ReadOptions(infer=False)))
        except InputError:
            continue  # the folder also holds files that are not stores
    assert len({store.format for store in stores}) >= 8
    for store in stores:
        assert values(again(store)) == values(store), store.name


def test_only_what_was_given_is_written():
    record = {"id": "a", "content": "Never run", "colour": "red", "created_at": "2026-01-02T03:04:05.25Z"}
    with on_disk("log", "") as log:
        store = load_store(store_from_records([record]), usage=log)
    assert json.loads(written(store)) == {
        "scope": "",
        "id": "a",
        "content": "Never run",
        "created_at": "2026-01-02T03:04:05.250Z",
        "access_count": 0,
        "position": 0,
        "metadata": {"colour": "red"},
    }


def test_uses_are_folded_into_the_record():
    store = store_of(memory("a", 9, access_count=2), memory("b", 9))
    with on_disk("log", f"id,time\na,{TODAY}\n") as log:
        records = again(load_store(store, usage=log)).records
    assert records.select("access_count", "last_used_at").rows() == [(3, TODAY), (0, None)]


def test_csv_text_is_never_a_formula():
    store = store_of(memory("stays"), *(memory(id, 9) for id in ["=1+1", "'@a", "-x", "a=b"]))
    evicted = pl.read_csv(Study.open(store, cap=1).export("plan.csv"))
    assert set(evicted["id"]) == {"'=1+1", "''@a", "'-x", "a=b"}


def test_a_source_is_never_overwritten(cli, tmp_path):
    (folder := tmp_path / "store").mkdir()
    (source := folder / "store.jsonl").write_text(mine := jsonl([memory("a")]))
    (link := tmp_path / "link").symlink_to(source)
    for store, target in [(source, source), (source, link), (folder, source)]:
        assert "is a source" in cli("convert", store, "-o", target).err
    assert source.read_text() == mine


@pytest.mark.slow
def test_convert_writes_one_scope(cli, tmp_path):
    source, out = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text(jsonl([memory("a", scope="ana"), memory("b", scope="ben")]))
    assert "Wrote 1 memory" in cli("convert", source, "-o", out, "--scope", "ben").out
    assert json.loads(out.read_text())["id"] == "b"
    assert sorted(tmp_path.iterdir()) == [source, out]
    assert "cannot be written" in cli("convert", source, "-o", tmp_path / "no" / "out").err
    assert "own exam" in cli("convert", "priya", "-o", out).out


def test_convert_never_overwrites_a_usage_log(cli, tmp_path):
    log = tmp_path / "uses.csv"
    log.write_text("id,time\nm03,2026-05-13\n")
    assert "is a source" in cli("convert", "priya", "--usage", log, "-o", log).err


def test_a_metadata_key_may_hold_a_line_break():
    record = {"content": "Tea", "metadata": {"a\nb": [1]}}
    assert record.items() <= json.loads(written(store_of(record))).items()
