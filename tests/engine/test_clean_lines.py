import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.speed import measure_speed
from builders import jsonl, memory, store_in
from seams.read import is_read_the_fast_way, lower_limit
from whyforget import InputError

TEXT = st.text(min_size=1).map(lambda text: f"x{text}")
RECORD = st.fixed_dictionaries(
    {"content": TEXT},
    optional={
        "scope": TEXT | st.none(),
        "topic": st.sampled_from([" diet ", "", None]),
        "created_at": st.sampled_from(["2026-01-02", "2026-01-02T03:04:05+02:00", None]),
        "explicit": st.booleans(),
        "access_count": st.integers(0, 10**9),
        "authority": st.sampled_from([0, 1, 0.25, 1.0]),
        "derived_from": st.lists(st.sampled_from(["a", "b c"]), max_size=2),
    },
)


def records_of(text):
    return store_in(text).records


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(RECORD, min_size=2, max_size=4), st.booleans())
def test_the_fast_road_and_the_forgiving_one_agree(records, ascii_only):
    text = "".join(json.dumps(record, ensure_ascii=ascii_only) + "\n" for record in records)
    assert is_read_the_fast_way(text)
    assert not is_read_the_fast_way(f"\n{text}")
    fast, forgiving = records_of(text), records_of(f"\n{text}")
    assert fast.equals(forgiving)


@pytest.mark.parametrize(
    "late",
    [
        {"mood": "calm"},
        {"explicit": "yes"},
        {"id": 7},
        {"content": "half \ud83d"},
        {"access_count": -1},
        {"importance": 7},
        {"importance": float("nan")},
        {"derived_from": [None]},
    ],
)
def test_one_unusual_line_in_a_late_block_is_not_missed(monkeypatch, late):
    lower_limit(monkeypatch, "block bytes", 200)
    text = jsonl([*(memory(f"m{n}") for n in range(20)), memory("last") | late])
    assert not is_read_the_fast_way(text)


def test_a_field_first_seen_in_a_late_block_is_read_and_a_fault_has_its_line(monkeypatch):
    lower_limit(monkeypatch, "block bytes", 200)
    many = [memory(f"m{n}") for n in range(15)]
    assert records_of(jsonl([*many, memory("last", pinned=True)]))["pinned"].sum() == 1
    with pytest.raises(InputError, match="line 16"):
        records_of(jsonl([*many, memory("last", created_at="soon")]))


@pytest.mark.parametrize("line", ["null", " null", "7", "[]"])
def test_a_line_that_is_no_record_is_named_wherever_a_block_starts(monkeypatch, line):
    lower_limit(monkeypatch, "block bytes", 1)
    with pytest.raises(InputError, match=r"line 3.*not a JSON object"):
        records_of(f"{jsonl([memory('a'), memory('b')]).strip()}\n{line}\n")


@pytest.mark.slow
def test_the_speed_benchmark_gives_each_pair_its_ratio():
    table = measure_speed(5000, ["recency"], None, 1)
    assert [work.split()[0] for work in table["work"]] == ["sweep", "its", "a", "recency"]
    assert (table["ratio"] * table["yardstick"]).to_list() == pytest.approx(table["measured"].to_list())
