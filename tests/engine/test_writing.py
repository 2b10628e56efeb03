import io
import json
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import TODAY, jsonl, memory, store_in, store_of
from whyforget import Event, InputError, ReadOptions, load_store
from whyforget.model.record import event_frame
from whyforget.read.writing import records_jsonl, table_csv, table_xlsx, write_file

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


def again(store):
    return store_in(records_jsonl(store), "out.jsonl")


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(RECORDS, min_size=1, max_size=4))
def test_records_survive_a_round_trip(records):
    store = store_of(*records)
    assert values(again(store)) == values(store)


def test_nested_quotes_and_control_characters_survive():
    record = {"content": "Tea", "metadata": {'a"b': "c\x1b"}, "derived_from": ["d\x1f."]}
    assert record.items() <= json.loads(records_jsonl(store_of(record))).items()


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
    store = store_of({"id": "a", "content": "Tea", "colour": "red", "created_at": "2026-01-02T03:04:05.25Z"})
    store = replace(store, inferred=pl.DataFrame({"type_inferred": ["rule"]}), uses_logged=True)
    assert json.loads(records_jsonl(store)) == {
        "scope": "",
        "id": "a",
        "content": "Tea",
        "created_at": "2026-01-02T03:04:05.250Z",
        "access_count": 0,
        "position": 0,
        "metadata": {"colour": "red"},
    }


def test_uses_are_folded_into_the_record():
    store = store_of(memory("a", 9, access_count=2), memory("b", 9))
    records = again(replace(store, events=event_frame([Event("", "a", "use", TODAY)]))).records
    assert records.select("access_count", "last_used_at").rows() == [(3, TODAY), (None, None)]


def test_csv_text_is_never_a_formula():
    data = table_csv(pl.DataFrame({"=h": ["=1+1", " @a", "-x", "a=b"], "n": [-1, 2, 3, None]}))
    assert pl.read_csv(data).to_dict(as_series=False) == {
        "'=h": ["'=1+1", "' @a", "'-x", "a=b"],
        "n": [-1, 2, 3, None],
    }


def test_excel_text_stays_text():
    texts = ["=1+1", "{=A1}", "https://example.com", "007", "<r>a & b</r>"]
    data = table_xlsx(pl.DataFrame({"text": texts, "ids": [["a"]] * 5, "at": [TODAY] * 5}))
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert pl.read_excel(data).rows() == [(text, '["a"]', "2026-06-30T00:00:00Z") for text in texts]


@pytest.mark.parametrize(
    "fits", ["x" * 32_767, "猫" * 32_767, "😀" * 16_383 + "x"], ids=["x", "cat", "emoji"]
)
def test_excel_never_cuts_text_short(fits):
    assert pl.read_excel(table_xlsx(pl.DataFrame({"text": [fits]}))).item() == fits
    with pytest.raises(InputError, match="row 2"):
        table_xlsx(pl.DataFrame({"text": [fits + "x"]}))


def test_a_source_is_never_overwritten(tmp_path):
    source = tmp_path / "store.jsonl"
    source.write_bytes(b"mine")
    (tmp_path / "link").symlink_to(source)
    for target, sources in [(source, [source]), (tmp_path / "link", [source]), (source, [tmp_path])]:
        with pytest.raises(InputError, match="is a source"):
            write_file(target, b"new", sources)
    assert source.read_bytes() == b"mine"


@pytest.mark.slow
def test_convert_writes_one_scope(cli, tmp_path):
    source, out = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text(jsonl([memory("a", scope="ana"), memory("b", scope="ben")]))
    assert "Wrote 1 memory" in cli("convert", source, "-o", out, "--scope", "ben").out
    assert json.loads(out.read_text())["id"] == "b"
    assert sorted(tmp_path.iterdir()) == [source, out]
    assert cli("convert", source, "-o", source).code == 2
    assert "cannot be written" in cli("convert", source, "-o", tmp_path / "no" / "out").err
    assert "own exam" in cli("convert", "priya", "-o", out).out


def test_convert_never_overwrites_a_usage_log(cli, tmp_path):
    log = tmp_path / "uses.csv"
    log.write_text("id,time\nm03,2026-05-13\n")
    assert "is a source" in cli("convert", "priya", "--usage", log, "-o", log).err


def test_a_metadata_key_may_hold_a_line_break():
    record = {"content": "Tea", "metadata": {"a\nb": [1]}}
    assert record.items() <= json.loads(records_jsonl(store_of(record))).items()
