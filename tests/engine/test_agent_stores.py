"""The stores of agno, CrewAI, LibreChat, OpenClaw and ChatGPT, and the options that errors suggest."""

import json
import sqlite3
from contextlib import closing
from datetime import date

import polars as pl
import pytest

SESAME = {"memory_id": "a1", "memory": "Ana's allergy is sesame.", "topics": ["health"], "input": None}
SESSION = [
    {"type": "user", "uuid": "a", "parentUuid": None, "message": {"content": "Never push to main."}},
    {
        "type": "system",
        "subtype": "compact_boundary",
        "uuid": "b",
        "parentUuid": None,
        "logicalParentUuid": "a",
    },
    {"type": "user", "uuid": "c", "parentUuid": "b", "isCompactSummary": True, "message": {"content": "Hi."}},
]


def saved(folder, form, rows):
    path = folder / f"store.{form}"
    if form == "db":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"create table t({', '.join(rows[0])})")
            marks = ", ".join("?" * len(rows[0]))
            database.executemany(f"insert into t values ({marks})", [[*row.values()] for row in rows])
        return path, "--table", "t"
    path.write_text(pl.DataFrame(rows).write_csv() if form == "csv" else json.dumps(rows), encoding="utf-8")
    return (path,)


@pytest.fixture
def read(cli, tmp_path):
    def memories(fields, *arguments):
        out = tmp_path / "read.jsonl"
        assert "Error" not in cli("convert", *arguments, "-o", out).err
        found = map(json.loads, out.read_text(encoding="utf-8").splitlines())
        return sorted(tuple(map(memory.get, fields.split())) for memory in found)

    return memories


@pytest.mark.parametrize("form", ["db", "csv", "json"])
@pytest.mark.parametrize("spelt", [repr, json.dumps, lambda it: repr(it | {"at": date(2026, 3, 31)})])
def test_agno_s_text_is_taken_out_of_its_object(cli, read, tmp_path, form, spelt):
    rows = [
        {"id": "a1", "user_id": "ana", "memory": spelt(SESAME)},
        {"id": "b1", "user_id": "bo", "memory": "{'braces' are liked"},
    ]
    store = saved(tmp_path, form, rows)
    ana = ("ana", "Ana's allergy is sesame.", "health")
    assert read("scope content topic", *store) == [ana, ("bo", "{'braces' are liked", None)]
    alone = json.loads(cli("plan", *store, "--scope", "ana", "--json").out)["memories"]
    assert [memory["content"] for memory in alone] == [SESAME["memory"]]


@pytest.mark.parametrize("form", ["csv", "json"])
def test_content_that_looks_like_an_object_stays_whole(read, tmp_path, form):
    assert read("content", *saved(tmp_path, form, [{"id": "a", "content": repr(SESAME)}])) == [
        (repr(SESAME),)
    ]


@pytest.mark.parametrize("form", ["db", "csv", "json"])
def test_crewai_s_suggestions_are_the_text(read, tmp_path, form):
    rows = [
        {"id": id, "TASK_DESCRIPTION": "Write a post", "metadata": json.dumps({"suggestions": suggestions})}
        for id, suggestions in enumerate([["Cite sources", "Be brief"], []])
    ]
    assert read("content topic", *saved(tmp_path, form, rows)) == [
        ("Cite sources\nBe brief", "Write a post"),
        ("Write a post", "Write a post"),
    ]


@pytest.mark.parametrize("wrap", [lambda _kind, value: value, lambda kind, value: {kind: value}])
def test_librechat_s_own_count_is_used_where_it_made_one(cli, read, tmp_path, wrap):
    shared = {
        "userId": wrap("$oid", "u1"),
        "value": "Runs a shop.",
        "updated_at": wrap("$date", "2026-08-20"),
    }
    rows = [
        {"_id": wrap("$oid", key), "key": key, "tokenCount": n} | shared for key, n in (("a", 33), ("b", 0))
    ]
    store = saved(tmp_path, "json", rows)
    assert read("scope id topic", *store) == [("u1", "a", "a"), ("u1", "b", "b")]
    for cap, kept in ((36, 2), (35, 1)):  # 33 counted, and 3 estimated
        plan = json.loads(cli("plan", *store, "--unit", "tokens", "--cap", str(cap), "--json").out)
        assert plan["counts"]["kept"] == kept


def test_openclaw_s_recall_store_gives_passages_and_their_uses(read, tmp_path):
    entry = {"key": "memory:a.md:1:4", "snippet": "The fence costs 900.", "recallCount": 2}
    (path := tmp_path / "recall.json").write_text(
        json.dumps({"version": 1, "entries": {entry["key"]: entry}})
    )
    assert read("id content access_count", path) == [tuple(entry.values())]


def test_chatgpt_s_date_leaves_the_text_with_its_full_stop(read, tmp_path):
    (path := tmp_path / "memories.txt").write_text(
        "1. [2025-02-03]. Keeps bees.\n\n2. [2025-03-09] .env is hers.\n"
    )
    assert read("content", path) == [(".env is hers.",), ("Keeps bees.",)]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_transcript_may_be_a_json_list(cli, tmp_path, indent):
    (path := tmp_path / "session.json").write_text(json.dumps(SESSION, indent=indent))
    assert "it is a transcript" in cli("plan", path).err
    (only,) = json.loads(cli("drift", path, "--json").out)["rounds"]
    assert [claim["text"] for claim in only["claims"]] == ["Never push to main."]


@pytest.mark.parametrize(
    ("rows", "hint", "is_given"),
    [
        ([{"note": "Ana keeps bees"}], "--map content=note", True),
        ([{"title": "Ana is allergic", "detail": "It is to sesame, and severe"}], "--map content", False),
        ([{"query": "What does Ana eat?", "ids": ["m1"]}], "--map", False),
        ([{"error": "The key has expired"}], "--map", False),
        ([{"content": "Ana keeps bees"}, {"content": ""}], "--skip-bad-rows", True),
        ([{"content": "Ana keeps bees"}, {"note": "Ana is allergic to sesame"}], "--skip-bad-rows", False),
        ([{"content": ""}], "--skip-bad-rows", False),
    ],
)
def test_an_option_is_suggested_only_where_it_gives_a_right_store(cli, tmp_path, rows, hint, is_given):
    said = " ".join(cli("plan", *saved(tmp_path, "json", rows)).err.split())
    assert said.startswith("Error")
    assert (hint in said) == is_given
