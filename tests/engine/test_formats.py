import hashlib
import json
from datetime import UTC, datetime

import pytest

from builders import jsonl, memory, store_in, store_of
from whyforget import InputError, ReadOptions, load_store


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("layout", ["{}\r\n\r\n", "[\r\n{}]"])
def test_unicode_in_any_encoding(encoding, layout):
    store = store_in(layout.format('{"content": "Zoë’s 猫"}').encode(encoding))
    assert (store.records["content"].to_list(), store.notices) == (["Zoë’s 猫"], ())


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "She likes the café near her office"),
        ("cp1250", "Mieszka w Łodzi, lubi żółty ser"),
        ("cp1251", "Живёт в Москве и любит чай"),
        ("cp932", "東京に住んでいて、猫が好きです"),
    ],
)
def test_a_guessed_encoding_is_reported(encoding, text):
    store = store_in(f'{{"content": "{text}"}}'.encode(encoding))
    assert store.records["content"].to_list() == [text]
    assert [notice.kind for notice in store.notices] == ["guessed-encoding"]


def test_fields_first_seen_late_are_kept_and_nan_is_absent():
    early = [memory(f"m{n}") for n in range(150)]
    last = store_of(*early, memory("z", pinned=True, mood="calm", authority=float("nan"))).records[-1]
    assert last.select("pinned", "metadata", "authority").row(0) == (True, '{"mood":"calm"}', None)


def test_derived_ids_never_change():
    twin = {"scope": "s", "content": "Hi"}
    expected = [hashlib.sha256(b"s\0Hi\0" + n).hexdigest()[:16] for n in (b"1", b"2")]
    assert store_of(twin, twin).records["id"].to_list() == expected


@pytest.mark.parametrize(
    "written",
    [
        "2024-04-01T22:40:12Z",
        "2024-04-02T00:40:12+02:00",
        "2024-04-01 22:40:12",
        1712011212,
        1712011212.0,
        1712011212000,
    ],
)
def test_times(written):
    records = store_in(jsonl([memory("a", created_at=written), memory("b")])).records
    assert records["created_at"][0] == datetime(2024, 4, 1, 22, 40, 12, tzinfo=UTC)


def test_the_end_of_time_stays_a_date():
    assert store_of(memory("a", expires_at="9999-12-31T23:59:59-05:00")).records["expires_at"][0].year == 9999


def test_an_invented_locomo_file():
    turns = [{"speaker": "Ana", "dia_id": f"D1:{n}", "text": f"Turn {n}"} for n in (1, 2, 3)]
    asked = [(["D1:1; D1:2"], 1), (["D1:3"], 1), ([], 1), (["D1:1"], 5)]
    conversation = {
        "sample_id": "c",
        "conversation": {"session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": turns},
        "observation": {"session_1_observation": {"Ana": [["Rows", "D1:1"], ["Sails", ["D1:1", "D1:2"]]]}},
        "qa": [{"question": "?", "evidence": evidence, "category": kind} for evidence, kind in asked],
    }
    store = store_in(text := json.dumps([conversation]), "c.json")
    assert (store.format, store.latest) == ("locomo", datetime(2023, 5, 8, 13, 56, tzinfo=UTC))
    assert [question.needs for question in store.exam.questions] == [(("O1:1", "O1:2"), ("O1:2",))]
    assert "3 are left out" in store.notices[0].message
    assert len(store_in(text, "c.json", format="locomo-turns").exam.questions) == 2


@pytest.mark.parametrize(("format", "counts"), [(None, (1210, 547)), ("locomo-turns", (2760, 759))])
def test_locomo_counts(locomo, format, counts):
    store = load_store(locomo, options=ReadOptions(format=format))
    assert (len(store), len(store.exam.questions)) == counts


def test_a_conversation_in_locomos_shape_may_spell_its_times_another_way():
    turn = {"speaker": "Ana", "dia_id": "D1:1", "text": "hi"}
    conversation = {"conversation": {"session_1_date_time": "29.12.2025, 22:42:04", "session_1": [turn]}}
    store = store_in(jsonl([conversation]), "chat.json")
    assert store.records["created_at"][0].isoformat() == "2025-12-29T22:42:04+00:00"


@pytest.mark.parametrize("opening", ["```json", "// exported today"])
def test_json_behind_a_fence_or_a_comment_is_not_taken_for_a_table(opening):
    with pytest.raises(InputError, match="line 1: a comment or a code fence"):
        store_in(f'{opening}\n{{"id": "a", "content": "Tea"}}\n', "store.jsonl")
