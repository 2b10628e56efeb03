import json
import uuid
from dataclasses import replace

import polars as pl
import pytest

import whyforget
from builders import jsonl, memory, notice_kinds, on_disk, store_of
from live_sql import LangGraphSqlite
from whyforget import InputError, ReadOptions, load_store

STORE = store_of(
    memory("a", 90, scope="ana"), memory("7", 90, scope="ana"), memory("a", 90, scope="ben", access_count=2)
)
USES = [
    {"scope": "ana", "id": "a", "at": "2026-05-13"},
    {"scope": "ben", "id": "a", "at": "2026-05-14"},
    {"id": 7, "at": "2026-05-20"},
]


def logged(text, store=STORE, **options):
    with on_disk("log", text) as log:
        return load_store(store, usage=log, options=ReadOptions(**options))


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
    return logged(log, store, **options)


def test_a_search_gives_a_use_to_each_of_its_first_hits_even_if_hidden():
    store = store_of(*(memory(id, scope="ana") for id in "abc"))
    lines = [
        {"memory_ids": ["a", "b", "c"]},
        {"memory_ids": ["b", "c"], "hidden_ids": ["b"]},
        {"memory_ids": []},
    ]
    assert uses(searched(store, *lines)) == [("ana", "a"), ("ana", "b")]
    assert [id for _, id in uses(searched(store, *lines, top=2))] == ["a", "b", "b", "c"]
    assert (searched(store).uses_logged, uses(searched(store))) == (True, [])


def test_a_hit_is_found_under_the_namespace_searched_and_after_grouping():
    store = store_of(memory("a", scope="m.jon"), memory("notes/b", scope="m.jon"), memory("a", scope="m.jo"))
    lines = [{"scope": "m.jon.notes", "memory_ids": ["b"]}, {"scope": "m", "memory_ids": ["notes/b"]}]
    assert uses(searched(store, *lines, {"scope": "m", "memory_ids": ["a"]})) == [("m.jon", "notes/b")] * 2


def test_a_users_name_matches_however_its_accent_was_saved():
    store = store_of(memory("a", scope="zo\u00eb"))
    assert uses(searched(store, {"scope": "zoe\u0308", "memory_ids": ["a"]})) == [("zo\u00eb", "a")]


def test_hits_of_several_users_in_one_search_earn_their_uses():
    store = store_of(*(memory("profile", scope=user) for user in ("ana", "ben", "cy")))
    line = {
        "scope": "bot",
        "memory_ids": ["profile"] * 3,
        "memory_scopes": ["ben", "ana", "cy"],
        "hidden_ids": ["profile"],
        "hidden_scopes": ["ana"],
    }
    assert uses(searched(store, line)) == [("ben", "profile")]
    found = searched(store, line, {"scope": "ana", "memory_ids": ["profile"]}, top=3)
    assert [user for user, _ in uses(found)] == ["ben", "ana", "cy", "ana"]
    assert found.searches["search"].to_list() == [0, 0, 0, 1]


def test_the_first_release_logged_a_search_across_users_without_them():
    first, second = (str(uuid.UUID(int=n)) for n in (1, 2))
    store = store_of(
        *(
            memory(id, scope=user)
            for user, own in (("ana", first), ("ben", second))
            for id in (own, "profile")
        ),
        memory("cat", scope="ben"),
    )
    lines = [
        {"scope": "bot", "memory_ids": [second, first]},
        {"memory_ids": ["profile"]},
        {"scope": "deleted user", "memory_ids": ["cat"]},
    ]
    found = searched(store, *(line | {"hidden_ids": []} for line in lines), top=2)
    assert uses(found) == [("ben", second), ("ana", first)]
    assert notice_kinds(found) == ["unmatched-uses"]


def test_users_who_share_a_key_each_get_their_own_use():
    users = [f"users.u{n}" for n in range(50)]
    store = store_of(*(memory("profile", scope=f"{user}.facts") for user in users))
    lines = [{"scope": user, "memory_ids": ["profile"]} for user in [*users, "users"]]
    assert uses(searched(store, *lines)) == [(f"{user}.facts", "profile") for user in users]


def test_a_fetch_is_a_use_that_the_backtest_counts_but_need_not_serve(cli, tmp_path):
    store = store_of(*(memory(id, 90, scope="ana") for id in "abc"))
    lines = [
        {"time": "2026-05-12T09:00:00Z", "question": "?", "memory_ids": ["a"]},
        {"time": "2026-05-13T09:00:00Z", "fetched_ids": ["b", "c"]},
        {"time": "2026-05-13T10:00:00Z", "fetched_ids": ["c"]},
        {"time": "2026-05-14T09:00:00Z", "question": "!", "memory_ids": ["c"]},
    ]
    log = tmp_path / "searches.jsonl"
    log.write_text(jsonl(lines))
    study = whyforget.Study.open(store, log=log, policy="lfu", cap=1)
    assert study.store.at()["access_count"].to_list() == [1, 1, 3]
    saved = replace(store, events=study.store.events.with_columns(value=pl.lit(None, pl.String)))
    for each in (study, whyforget.Study.open(saved, log=log, policy="lfu", cap=1)):
        assert each.store.events.height == 5
        assert each.backtest().searches == 2
        assert "c" not in each.backtest().misses["id"]
    run = cli("exam", log, "-o", tmp_path / "exam.toml")
    assert [question.ids for question in whyforget.load_exam(tmp_path / "exam.toml").questions] == [
        ["a"],
        ["c"],
    ]
    assert "Left out" not in run.out + run.err
    assert uses(logged(jsonl([{"time": "2026-05-13", "fetched_ids": ["7"]}]))) == [("ana", "7")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "hits", [{"memory_ids": ["7"], "hidden_ids": []}, {"results": [{"id": "7"}]}], ids=["watch", "objects"]
)
@pytest.mark.parametrize(
    ("layout", "whole"),
    [
        ("{line}\n{head}", 1),
        ("{head}\n{line}\n", 1),
        ("{head}{line}\n", 1),
        ("{tail}\n{line}\n", 1),
        ("{head}", 0),
        ("{line}\n{head}{head}{line}{line}\n{line}\n", 4),
        ("{line}\n{head}\0\0\0\0{line}\n", 2),
    ],
)
def test_whole_records_are_read_wherever_a_line_is_torn(layout, whole, hits):
    line = json.dumps({"time": "2026-05-13T09:00:00Z", "question": 'é {"time": 1}', **hits})
    for cut in (1, 4, 20, 50, line.rindex("["), line.rindex("]"), len(line) - 1):
        store = logged(layout.format(line=line, head=line[:cut], tail=line[cut:]))
        assert (cut, uses(store)) == (cut, [("ana", "7")] * whole)
        assert "torn-log" in notice_kinds(store)


@pytest.mark.parametrize("text", [json.dumps(USES), json.dumps({"uses": USES}, indent=1)])
def test_a_json_document_that_is_cut_short_is_an_error(text):
    with pytest.raises(InputError, match="not valid JSON"):
        logged(text[:-20])


@pytest.mark.parametrize("text", ["", "\n", "[]", "time,memory_id\n", "time,question\n"])
def test_an_empty_log_is_a_note(text):
    assert notice_kinds(logged(text)) == ["empty-log"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", [None, "id,time\ngone,2026-05-13\n", "user,time,question\nana,2026-05-13,xyzzy\n"]
)
def test_a_log_that_is_missing_or_names_no_memory_stops_a_study_but_not_a_pass(cli, tmp_path, text):
    live, log = LangGraphSqlite(tmp_path / "store.db", []), tmp_path / "searches.csv"
    live.put([("ana", "tea", "Likes tea")])
    assert cli("sync", live.name, "--name", "bot", "--cap", 1, "--yes").code == 0
    if text:
        log.write_text(text)
    with pytest.raises(InputError):
        whyforget.Study.open(STORE, log=log)
    with pytest.raises(InputError):
        load_store(STORE, usage=log)
    assert "log-skipped" in cli("sync", live.name, "--name", "bot", "--log", log, "--json").out
