import json

import pytest

from builders import jsonl, memory, store_of
from whyforget.formats.text.file import File
from whyforget.formats.usage import with_usage
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions

STORE = store_of(
    memory("a", 90, scope="ana"), memory("7", 90, scope="ana"), memory("a", 90, scope="ben", access_count=2)
)
USES = [
    {"scope": "ana", "id": "a", "at": "2026-05-13"},
    {"scope": "ben", "id": "a", "at": "2026-05-14"},
    {"id": 7, "at": "2026-05-20"},
]


def logged(text, **options):
    return with_usage(STORE, File("log", text.encode()), ReadOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        jsonl(USES),
        json.dumps(USES),
        json.dumps({"uses": USES}, indent=1),
        "Recalls\n\nUser ID;Memory ID;Timestamp\nana;a;13/05/2026\nben;a;14/05/2026\n;7;20/05/2026\n",
        "id,user,memory_id,time\n1,ana,a,2026-05-13\n2,ben,a,2026-05-14\n3,,7,2026-05-20\n",
    ],
)
def test_a_log_becomes_dated_uses(text):
    store = logged(text)
    assert store.at()["access_count"].to_list() == [1, 1, 3]
    assert store.at("2026-05-13")["access_count"].to_list() == [1, 0, 2]
    assert store.uses_logged
    assert store.fingerprint != STORE.fingerprint


def test_rows_that_match_no_memory_are_reported():
    store = logged("id,time\n7,2026-05-13\ngone,2026-05-13\n")
    assert store.events.height == 1
    assert "1 of 2" in store.notices[-1].message
    assert "'gone'" in store.notices[-1].message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,time\na,2026-05-13\n", "line 2.*several users"),
        ("id,time\n7,2026-05-13\n7,soon\n", "line 3.*soon"),
        ("id,time\n7,2026-05-13\n7,\n", "line 3.*no time"),
        ("id,time\n7,03/04/2026\n", "`date_order="),
        ("id,colour\n7,red\n", "no column for the time"),
        ("id,time\ngone,2026-05-13\n", "no row matches"),
    ],
)
def test_a_bad_log_says_what_is_wrong(text, words):
    with pytest.raises(InputError, match=words):
        logged(text)


def test_bad_rows_are_skipped_and_listed_on_request():
    store = logged("id,time\n7,2026-05-13\n7,soon\n", skip_bad_rows=True)
    assert store.events.height == 1
    assert "line 3" in store.notices[-1].message


def uses(store):
    return store.events.select("scope", "id").rows()


def searched(store, *lines, **options):
    log = "".join(
        json.dumps({"time": "2026-05-13T09:00:00Z", "question": "?", **line}) + "\n" for line in lines
    )
    return with_usage(store, File("searches.jsonl", log.encode()), ReadOptions(**options))


def test_a_search_gives_a_use_to_each_of_its_first_hits_that_the_agent_got():
    store = store_of(*(memory(id, scope="ana") for id in "abc"))
    lines = [
        {"memory_ids": ["a", "b", "c"]},
        {"memory_ids": ["b", "c"], "hidden_ids": ["b"]},
        {"memory_ids": []},
    ]
    assert uses(searched(store, *lines)) == [("ana", "a")]
    assert [id for _, id in uses(searched(store, *lines, top=2))] == ["a", "b", "c"]
    assert (searched(store).uses_logged, uses(searched(store))) == (True, [])


def test_a_hit_is_found_under_the_namespace_searched_and_after_grouping():
    store = store_of(memory("a", scope="m.jon"), memory("notes/b", scope="m.jon"), memory("a", scope="m.jo"))
    lines = [{"scope": "m.jon.notes", "memory_ids": ["b"]}, {"scope": "m", "memory_ids": ["notes/b"]}]
    assert uses(searched(store, *lines, {"scope": "m", "memory_ids": ["a"]})) == [("m.jon", "notes/b")] * 2


def test_a_users_name_matches_however_its_accent_was_saved():
    store = store_of(memory("a", scope="zo\u00eb"))
    assert uses(searched(store, {"scope": "zoe\u0308", "memory_ids": ["a"]})) == [("zo\u00eb", "a")]
