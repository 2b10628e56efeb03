import io
import json
import random
from contextlib import suppress
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

from builders import exam_in, store_in
from seams.read import lower_limit
from whyforget import InputError

CLEAN = 'id,content,created_at,authority,pinned\n007,"Zoë’s café, daily",2026-03-25,0.5,true\n7,Rows,2026-04-03,,false\n'  # noqa: E501


def column(field, *cells, **options):
    text = f"content\t{field}\n" + "".join(f"m{n}\t{cell}\n" for n, cell in enumerate(cells))
    return store_in(text, **options).records[field].to_list()


def packed(kind):
    file = io.BytesIO()
    table = pl.read_csv(CLEAN.encode(), try_parse_dates=True, schema_overrides={"id": pl.String})
    getattr(table, f"write_{kind}")(file)
    return file.getvalue()


MESSY = (
    "sep=;\r\nMemories\r\n\r\n Memory ID ;TEXT;Timestamp;Authority;Pinned;\r\n"
    "007;Zoë’s café, daily;25/03/26;0,5;Yes;\r\n;;;;;\r\n"
    " Memory ID ;TEXT;Timestamp;Authority;Pinned;\r\n7.0;Rows;03/04/26;N/A;n\r\n"
)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_messy_table_equals_a_clean_one(encoding):
    records = store_in(MESSY.encode(encoding)).records
    assert records.select("id", "content", "authority").row(0) == ("007", "Zoë’s café, daily", 0.5)
    assert records.equals(store_in(CLEAN).records)


@pytest.mark.parametrize("kind", ["excel", "parquet"])
def test_packed_tables(kind):
    store = store_in(packed(kind))
    assert store.format == kind
    assert store.records.equals(store_in(CLEAN).records)


def workbook(*rows):
    """From cell B2, after an empty sheet. A cell such as "#REF!" is a formula that gave that error."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet()
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows, start=1):
            for column, cell in enumerate(cells, start=1):
                if cell.startswith("#"):
                    sheet.write_formula(row, column, "=A1", value=cell)
                else:
                    sheet.write(row, column, cell)
    return file.getvalue()


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#NAME?", "#VALUE!", "#NUM!", "#NULL!"])
def test_a_broken_formula_is_a_bad_row(error):
    data = workbook(
        ["Title", error], ["text", "Pinned"], ["a", "yes"], ["b", error], [error, ""], ["c", "no"]
    )
    with pytest.raises(InputError, match="row 5: Pinned shows an error"):
        store_in(data)
    store = store_in(data, skip_bad_rows=True)
    assert store.records.select("content", "pinned").rows() == [("a", True), ("c", False)]
    skipped = [notice.message for notice in store.notices if notice.kind == "skipped-row"]
    assert [message.split(" shows")[0] for message in skipped] == [
        "Skipped s, row 5: Pinned",
        "Skipped s, row 6: text",
    ]


def test_a_lookup_that_found_nothing_and_an_error_in_a_spare_column_are_empty():
    store = store_in(workbook(["text", "authority", "spare"], ["a", "#N/A", "#REF!"], ["b", "0.3", ""]))
    assert store.records.select("content", "authority").rows() == [("a", None), ("b", 0.3)]


def test_a_broken_formula_never_softens_an_exam():
    data = workbook(["question", "needs", "forbids"], ["Diet?", "m1", "#REF!"])
    with pytest.raises(InputError, match="row 3: forbids shows an error"):
        exam_in(data, skip_bad_rows=True)


@pytest.mark.parametrize(
    "written",
    [
        "3/25/2026 6:00 PM",
        "25.03.2026 18:00",
        "2026/3/25 18:00:00",
        "March 25th, 2026 at 1:00 pm EST",
        "25-Mar-26 20:00 GMT+2",
        "2026-03-25 19:00 Europe/Paris",
        "46106.75",
        "1774461600",
    ],
)
def test_date_spellings(written):
    assert column("created_at", written) == [datetime(2026, 3, 25, 18, tzinfo=UTC)]


def test_each_time_of_one_day_keeps_its_own_clock():
    clocks = [
        "12:05 am",
        "12:05 PM",
        "6:05:07.25 p.m.",
        "23:30 -02:00",
        "0:30 Europe/Paris",
        "9:30 Europe/Paris",
    ]
    times = column(
        "created_at", *(f"29 March 2026 {clock}" for clock in clocks)
    )  # Paris moves its clocks at 2
    assert [f"{at:%d %H:%M}" for at in times] == [
        "29 00:05",
        "29 12:05",
        "29 18:05",
        "30 01:30",
        "28 23:30",
        "29 07:30",
    ]
    assert (times[2].second, times[2].microsecond) == (7, 250_000)


@pytest.mark.parametrize("clock", ["24:00", "13:00 AM", "9:61", "9:00:75"])
def test_an_impossible_clock_is_refused(clock):
    with pytest.raises(InputError, match="line 2: created_at"):
        column("created_at", f"5 May 2026 {clock}")


@pytest.mark.parametrize("written", ["March 2026", "2026-13-01", "31/02/2026", "12", "5 May 2026 9:00 IST"])
def test_a_partial_or_impossible_date_is_refused(written):
    with pytest.raises(InputError, match="line 2: created_at"):
        column("created_at", written)


def test_ambiguity_names_the_column_and_the_option():
    with pytest.raises(InputError, match=r"created_at '03/04/2026'.*`date_order="):
        column("created_at", "03/04/2026")
    assert column("created_at", "03/04/2026", date_order="mdy")[0].month == 3
    assert store_in("text,created,updated\na,03/04/2026,25/04/2026").records["created_at"][0].month == 4
    with pytest.raises(InputError, match=r"access_count.*`decimal="):
        column("access_count", "1.000")
    assert column("access_count", "1.000", decimal=",") == [1000]


def test_numbers_and_lists():
    assert column("access_count", "1,234", "1 234", "3.0", "-") == [1234, 1234, 3, None]
    assert column("importance", "50 %", "0,25") == [0.5, 0.25]
    assert column("derived_from", "a; b", "['a', 'b']", '["a","b"]', "{a,b}") == [["a", "b"]] * 4


@pytest.mark.parametrize("value", ["Infinity", "-Infinity", "1e999"])
@pytest.mark.parametrize(
    "layout",
    [
        "content,access_count\na,VALUE",
        '[{"content": "a", "access_count": VALUE}]',
        '{"content": "a", "access_count": VALUE}\n{"content": "b", "access_count": 1}',
    ],
)
def test_an_infinite_count_is_a_bad_value(layout, value):
    with pytest.raises(InputError, match=r"access_count .* cannot be read"):
        store_in(layout.replace("VALUE", value))


def test_an_infinite_end_date_is_none():
    assert store_in('{"content": "a", "expires_at": Infinity}').records["expires_at"][0] is None


def test_typed_text_keeps_its_commas_and_quotes():
    texts = ["Likes tea, not coffee", '"Soon", she said']
    assert store_in("\n".join(["content", *texts])).records["content"].to_list() == texts


@pytest.mark.parametrize("text", ["note,mood\nRows,calm\n", '{"note": "Rows", "mood": "calm"}\n'])
def test_mapping(text):
    with pytest.raises(InputError, match=r"'note', 'mood'.*with `map`"):
        store_in(text)
    records = store_in(text, map={"content": "note"}).records
    assert records.select("content", "metadata").row(0) == ("Rows", '{"mood":"calm"}')


@pytest.mark.parametrize("indent", [None, 2])
def test_usual_json_keys_in_a_wrapper(indent):
    record = {"content": "Rows", "text": "x", "userId": 7, "metadata": {"category": "sport", "importance": 9}}
    records = store_in(json.dumps({"memories": [record]}, indent=indent)).records
    assert records.select("content", "scope", "topic", "importance").row(0) == ("Rows", "7", "sport", None)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('id,content,pinned\na,"Two\nlines",\nb,x,no,extra\nc,x,maybe\nd,,\na,Other,\n', [4, 5, 6, 7]),
        ('{"id":"a","content":"x"}\n{"content":\n{"content":["x"]}\n7\n{"id":"b"}\n', [2, 3, 4, 5]),
    ],
)
def test_bad_rows_stop_the_load_or_are_listed(text, lines):
    with pytest.raises(InputError, match=f"line {lines[0]}:"):
        store_in(text)
    store = store_in(text, skip_bad_rows=True)
    assert store.records["id"].to_list() == ["a"]
    assert [(notice.kind, notice.message.split(":")[0]) for notice in store.notices] == [
        ("skipped-row", f"Skipped s, line {line}") for line in lines
    ]


@pytest.mark.parametrize("limit", ["file", "unpacked", "record", "cells"])
@pytest.mark.parametrize("kind", ["excel", "parquet"])
def test_limits(monkeypatch, limit, kind):
    lower_limit(monkeypatch, limit, 5)
    with pytest.raises(InputError, match="over the limit"):
        store_in(packed(kind))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ([(1_048_575, 89, "stray")], "reaches to cell CL1048576"),
        ([(row, 0, "x" * 32_000) for row in range(2, 4_000)], "text that its cells repeat"),
    ],
)
def test_a_small_workbook_that_would_fill_the_memory_is_refused(cells, problem):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for cell in [(0, 0, "content"), (1, 0, "Rows"), *cells]:
            sheet.write_string(*cell)
    with pytest.raises(InputError, match=problem):
        store_in(file.getvalue())


@pytest.mark.parametrize("depth", [101, 100_000])
def test_nesting_limit(depth):
    with pytest.raises(InputError, match="nested too deeply"):
        store_in('{"content": "a"}\n{"content": "b", "x": ' + "[" * depth + "]" * depth + "}")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["noise", "messy", "ndjson", "json", "excel", "parquet"])
def test_any_bytes_give_a_store_or_a_clear_error(kind):
    chance = random.Random(kind)
    valid = MESSY.encode() if kind == "messy" else b"" if kind == "noise" else packed(kind)
    for _ in range(20):
        data = bytearray(valid or chance.randbytes(chance.randint(1, 80)))
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.choice(b'\0\xff\n\r",;{}[]\\/:.-09e ')
        with suppress(InputError):
            assert len(store_in(bytes(data), skip_bad_rows=chance.random() < 0.5)) > 0
