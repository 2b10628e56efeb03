import json
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import store_in
from whyforget import InputError, load_store

JAN, FEB, MAR = (datetime(2026, month, 1, tzinfo=UTC) for month in (1, 2, 3))


def as_bytes(value):
    data = value if isinstance(value, bytes | str) else json.dumps(value, default=str)
    return data if isinstance(data, bytes) else data.encode()


def load(value, name="export"):
    return store_in(as_bytes(value), name)


def together(*values, names="abc"):
    """The store of a folder with a file for each."""
    with TemporaryDirectory() as folder:
        for name, value in zip(names, values, strict=False):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(as_bytes(value))
        return load_store(folder)


def cut(store):
    return [notice.message for notice in store.notices if notice.kind == "cut-short"]


def mem0(id="a", text="Ana is vegan", **more):
    return {"id": id, "memory": text, "hash": "h", "created_at": JAN, "user_id": "ana", **more}


def page(ids, total, first=False, last=False, user="ana"):
    results = [{"id": f"{user}{id}", "memory": f"Fact {id}", "user_id": user} for id in ids]
    return {
        "count": total,
        "next": None if last else "n",
        "previous": None if first else "p",
        "results": results,
    }


def database(columns, rows):
    with closing(sqlite3.connect(":memory:")) as made:
        made.execute(f"create table {columns}")
        made.executemany(f"insert into {columns.split('(')[0]} values ({','.join('?' * len(rows[0]))})", rows)
        made.commit()
        return made.serialize()


HISTORY = database(
    "history(memory_id, old_memory, new_memory, event, created_at, updated_at)",
    [
        ("a", None, "Ana eats fish", "ADD", str(JAN), None),
        ("b", None, "Locker 9", "ADD", str(JAN), str(JAN)),
        ("c", None, "Locker 4", "ADD", str(JAN), None),
        ("a", "Ana eats fish", "Ana is vegan", "UPDATE", str(JAN), str(FEB)),
        ("b", "Locker 9", None, "DELETE", str(JAN), str(MAR)),
        ("c", "Locker 4", None, "DELETE", None, None),
    ],
)
TEXT = "Ana is vegan"
EDGE = {"fact": TEXT, "source_node_uuid": "s", "created_at": JAN}
ITEM = {"namespace": ["m", "ana"], "key": "k", "value": {"text": TEXT}}
AGENTS = {
    "agents": [{"name": "ana", "block_ids": ["b"]}],
    "blocks": [{"id": "b", "value": TEXT}, {"value": ""}],
}
NODES = {"node_1": {"description": TEXT, "poignancy": 1, "created": JAN, "filling": [["Ana", "Hello"]]}}
VARIATIONS = [
    ("mem0-oss", "ana", [mem0()]),
    ("mem0-oss", "ana", [{"results": []}, {"results": [mem0()]}, {"results": [mem0()]}]),
    ("mem0-oss", "ana", {"results": [{"id": 1, "memory": TEXT, "userId": "ana", "createdAt": JAN}]}),
    ("mem0-oss", "bot", json.dumps([mem0(user_id=None, agent_id="bot")], default=str).encode("utf-16")),
    ("mem0-platform", "ana", [{"id": "a", "memory": TEXT, "user_id": "ana", "categories": None}]),
    ("langgraph-items", "m.ana", {"items": [ITEM]}),
    ("langgraph-postgres", "m", [{"prefix": "m", "key": "k", "value": {"content": {"content": TEXT}}}]),
    ("langgraph-postgres", "m", 'prefix,key,value,expires_at\r\nm,k,"{""data"": ""Ana is vegan""}",\r\n'),
    ("langgraph-sqlite", "m", database("store(prefix, key, value)", [("m", "k", b'"Ana is vegan"')])),
    ("letta-af", "ana", AGENTS),
    ("letta-af", "ana", json.dumps(json.dumps(AGENTS))),
    ("letta-af", "ana", {"core_memory": [{"label": "human", "value": TEXT}], "name": "ana"}),
    ("letta-passages", "x", [[{"embedding": [0.123456789] * 4096, "text": TEXT, "archive_id": "x"}]]),
    ("letta-passages", "", {"count": 1, "results": [{"id": "p", "content": TEXT, "timestamp": JAN}]}),
    ("graphiti", "ana", {"edges": [{**EDGE, "group_id": "ana", "fact_embedding": [0.123456789]}]}),
    ("zep", "", [{**EDGE, "uuid_": "e", "scope": "entity"}]),
    ("zep", "g", {"items": [{**EDGE, "graph_uuid": "g"}], "next_cursor": None}),
    ("mcp-memory", "Ana", {"type": "entity", "name": "Ana", "observations": [TEXT], "extra": 1}),
    ("engram", "", {"memories": [{"id": "a", "project_id": "p", "group": "g", "content": TEXT, "score": 1}]}),
    ("generative-agents", "", NODES),
    ("ns-brain", "global", {"results": [{"id": 1, "scope": "global", "title": TEXT, "body": TEXT}] * 2}),
    ("markdown", "", "\ufeff---\r\nname: diet\r\ndescription: a: [b\r\n---\r\n\r\nAna is vegan\r\n"),
    ("markdown", "", "Memory\n======\n\n* Ana is vegan"),
    ("markdown", "", "<notes>\n1. [2026-01-01] Ana is vegan <!-- x -->\n</notes>\n"),
]  # fmt: skip


@pytest.mark.slow
def test_every_shared_sample_gives_its_expected_counts(shared):
    for expected in json.loads((shared / "formats/expected.json").read_text()):
        path = shared / "formats" / expected["file"]
        before = path.read_bytes(), sorted(path.parent.iterdir())
        # Alone, LangGraph's file is a live store, in which an expiry retires nothing.
        store = load_store(path.parent if expected["format"] == "langgraph-sqlite" else path)
        state = store.at("latest" if store.format == "generative-agents" else "2026-12-25")
        found = store.format, len(store), state["retired"].null_count(), store.scopes
        assert found == tuple(expected[key] for key in ("format", "memories", "live", "scopes")), path
        (at,) = store.records.filter(content=expected["probe"]["content"])["created_at"]
        assert (at and f"{at:%Y-%m-%dT%H:%M:%SZ}") == expected["probe"]["created_at"], path
        assert {notice.kind for notice in store.notices} <= {"not-read"}, path
        assert (path.read_bytes(), sorted(path.parent.iterdir())) == before


@pytest.mark.parametrize(("format", "scope", "export"), VARIATIONS, ids=[each[0] for each in VARIATIONS])
def test_each_variation_is_recognised(format, scope, export):
    store = load(export)
    assert (store.format, store.records.select("scope", "content").rows()) == (format, [(scope, TEXT)])
    assert "0.123456789" not in (store.records["metadata"][0] or "")
    assert store.records["importance"][0] == (0.1 if format == "generative-agents" else None)


@pytest.mark.parametrize(
    "other",
    [
        '{"id": "a", "content": "x", "metadata": {"memory": "m", "hash": "h"}}\n{"content": "y"}',
        [{"id": 1, "text": "x", "user_id": "ana", "timestamp": JAN}],
        [{"id": 1, "memory": "x", "user_id": "ana"}],
        'id,note\n1,"Shopping:\n- eggs\n- milk"\n',
        "# Export\ncontent,type\n- eggs,rule\n",
        "note;who\n- eggs;ana\n- milk;bo\n",
    ],
    ids=range(6),
)
def test_other_files_are_left_alone(other):
    options = {"map": {"content": "note"}} if "note" in other else {}
    assert store_in(as_bytes(other), **options).format in ("json", "jsonl", "csv")


@pytest.mark.parametrize("data", [b"PAR1\0\xff\n- x", b"[" * 5000], ids=["parquet", "json"])
def test_a_broken_file_is_not_taken_for_notes(data):
    with pytest.raises(InputError):
        load(data)


def test_mem0_times_and_metadata():
    metadata = {"type": "rule", "categories": ["food", "health"], "importance": 0.9}
    row = load([mem0(updated_at=FEB, expiration_date="2026-02-28", metadata=metadata, tag=1)]).records
    assert row.select("confirmed_at", "expires_at", "type", "topic", "importance").row(0) == (
        (FEB, MAR, "rule", "food, health", 0.9)
    )
    assert json.loads(row["metadata"][0])["tag"] == 1
    assert load([mem0(updated_at=JAN)]).records["confirmed_at"][0] is None


@pytest.mark.parametrize(
    ("marks", "read"),
    [([1, 8], [0.1, 0.8]), ([1, 0.5, 7], [1, 0.5, None]), ([1, 3], [None] * 2), (["high", 80], [None] * 2)],
)
def test_importance_needs_a_clear_scale(marks, read):
    store = load([mem0(id, metadata={"importance": mark}) for id, mark in enumerate(marks)])
    assert store.records["importance"].to_list() == read


def test_a_langgraph_value_without_text_is_written_out():
    store = load([{**ITEM, "value": {"kind": "Profile", "content": {"name": "Ana", "age": 31}}}])
    assert store.records.select("content", "type").row(0) == ("name: Ana; age: 31", "Profile")


@pytest.mark.parametrize(
    ("export", "place"),
    [
        ([mem0(), 7], "record 2"),
        ([mem0(), mem0("b", created_at="soon")], "record 2"),
        ('{"results": [\n{"id": "a", "memory": "x"},\n{"id', "line 3"),
        ('{"type":"entity","name":"A","observations":[]}\n{"type":"relation"}', "line 2"),
        ("prefix,key,value\nm,k,{oops\n", "line 2"),
    ],
)
def test_a_fault_is_refused_with_its_place(export, place):
    with pytest.raises(InputError) as refused:
        load(export)
    assert place in refused.value.place


def test_rows_still_in_the_write_ahead_log_are_read_and_nothing_is_touched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as live:
        live.executescript(
            """pragma journal_mode = wal; create table store(prefix, key, value);
            insert into store values ('m', 'a', '"one"'); pragma wal_checkpoint(truncate);
            insert into store values ('m', 'b', '"two"');"""
        )
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        assert len(load_store(tmp_path)) == 2
        assert len(load(before[tmp_path / "store.db"])) == 1
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_view_is_not_run():
    with closing(sqlite3.connect(":memory:")) as made:
        made.execute("create view store as select 'm' prefix, 'k' key, '1' value")
        with pytest.raises(InputError, match="it has no tables"):
            load(made.serialize())


def test_markdown_items():
    text = (
        "# Diet\r\n- one\r\n  - nested\r\n\r\n- ~~2026-01-01: two~~\r\n- ~~tea~~ coffee\r\n```\r\n- no\r\n```"
    )
    columns = "content", "topic", "created_at", "retired_as", "size_bytes", "size_lines"
    assert load(text).records.select(columns).rows() == [
        ("one\n- nested", "Diet", None, None, 19, 2),
        ("two", "Diet", JAN, "deleted", 23, 1),
        ("~~tea~~ coffee", "Diet", None, None, 18, 1),
    ]


def test_a_byte_limit_falls_after_item_166_of_180():
    store = load("".join(f"- Note {number:03} é".ljust(148, ".") + "\n" for number in range(1, 181)))
    past = store.records.filter(pl.col("size_bytes").cum_sum() > 25_000)
    assert store.records["size_bytes"].to_list() == [150] * 180
    assert (past["position"] + 1).to_list() == list(range(167, 181))


@pytest.mark.parametrize("order", [1, -1])
def test_a_dump_gains_deletions_and_wordings_from_its_history(order):
    dump = [mem0(updated_at=FEB, expiration_date="2026-02-28")]
    store = together(*[dump, HISTORY][::order])
    columns = "scope", "content", "confirmed_at", "expires_at", "deleted_at", "retired_as", "rewordings"
    assert store.records.sort("id").select(columns).rows() == [
        ("ana", TEXT, FEB, MAR, None, None, [{"content": "Ana eats fish", "replaced_at": FEB}]),
        ("", "Locker 9", None, None, MAR, None, None),
        ("", "Locker 4", None, None, None, "deleted", None),
    ]
    assert not store.notices


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_wording_wins_within_and_across_files(order):
    versions = [mem0(text="Ana eats fish"), mem0(updated_at=FEB)][::order]
    for store in load(versions), together(*([version] for version in versions)):
        wordings = [{"content": "Ana eats fish", "replaced_at": FEB}]
        assert store.records.select("content", "rewordings").rows() == [(TEXT, wordings)]


def test_files_whose_ids_only_happen_to_match_lose_nothing():
    notes = together("- a\n- b\n", "- a\n")
    assert notes.records.select("content", "position").rows() == [("a", 0), ("b", 1), ("a", 2)]
    town = [f"{who}/bootstrap_memory/associative_memory/nodes.json" for who in ("Ana", "Bo")]
    assert together(NODES, NODES, names=town).scopes == {"Ana": 1, "Bo": 1}


def test_default_limits_are_noticed_without_naming_anyone():
    users = [[mem0(id, user_id=user) for id in range(20)] for user in ("ana", "bo")]
    (message,) = cut(together(*users))
    assert "2 of 2 users have exactly 20" in message
    assert "ana" not in message
    assert not cut(load([mem0(id) for id in range(21)]))
    assert cut(load([{**ITEM, "key": key} for key in range(10)]))


def test_one_default_page_is_noticed_with_advice_that_works():
    assert "top_k=100000" in cut(load([mem0(id) for id in range(100)]))[0]
    edges = [{"uuid_": f"e{n}", "fact": "Ana is vegan"} for n in range(51)]
    passages = [{"id": f"passage-{n}", "text": "Ana is vegan"} for n in range(101)]
    for listing in (edges, passages):
        assert cut(load(listing[1:]))
        assert not cut(load(listing))


def test_an_app_is_a_scope_where_nothing_narrower_is_named():
    memories = [mem0("a", user_id=None, app_id="shop"), mem0("b", app_id="shop")]
    assert load(memories).scopes == {"shop": 1, "ana": 1}


def test_a_renewed_time_to_live_shows_the_last_read():
    row = {"prefix": "ana", "value": {"text": "Tea"}, "updated_at": JAN, "ttl_minutes": 28 * 24 * 60}
    rows = [row | {"key": "read", "expires_at": MAR}, row | {"key": "b", "expires_at": "2026-01-29T00:00:01"}]
    assert load(rows).records["last_used_at"].to_list() == [FEB, None]


def test_missing_pages_are_noticed_until_all_are_loaded():
    pages = [page([1, 2], 5, first=True), page([3, 4], 5), page([5], 5, last=True)]
    assert "lacks 3 memories" in cut(load(pages[0]))[0]
    assert "lacks 2 memories" in cut(together(*pages[::2]))[0]
    assert not cut(together(*pages))
    assert not cut(load(pages))
    assert cut(load([*pages, page([1, 2], 5, first=True, user="bo")]))
    cursors = [{"items": [{**EDGE, "uuid": id}], "next_cursor": id == "a"} for id in "ab"]
    assert cut(load(cursors[0]))
    assert not cut(together(*cursors))


def store_or_refusal(export):
    with suppress(InputError):
        assert load(export).records.select(pl.col("content").is_not_null().all()).item()


@pytest.mark.slow
@settings(max_examples=80)
@given(st.sampled_from([HISTORY, *(each[2] for each in VARIATIONS)]), st.randoms(), st.binary(max_size=3))
def test_damaged_bytes_give_a_store_or_a_clear_error(export, random, junk):
    data = as_bytes(export)
    at = random.randrange(len(data))
    store_or_refusal(data[:at] + junk + data[at + random.choice([0, len(junk), len(data)]) :])


@pytest.mark.slow
@settings(max_examples=80)
@given(st.sampled_from([each[2] for each in VARIATIONS if isinstance(each[2], list | dict)]), st.randoms())
def test_values_of_the_wrong_kind_give_a_store_or_a_clear_error(export, random):
    def mutated(value):
        if random.randrange(8) == 3:
            return random.choice([None, [], {}, [[1]], {"a": {}}, "", True, -1, 1e300, 10**30])
        if isinstance(value, dict):
            return {key: mutated(part) for key, part in value.items()}
        return [mutated(part) for part in value[:3]] if isinstance(value, list) else value

    store_or_refusal(json.dumps(mutated(export), default=str))


def test_a_postgres_dump_saved_again_by_a_spreadsheet_reads_the_same():
    text = 'Export\nPrefix;Key;Value;Created At\nusers.ana;k1;"{""content"": ""Ana is vegan""}";2026-01-02\n'
    store = load(text, "store.csv")
    assert store.format == "langgraph-postgres"
    assert store.records.select("scope", "content").row(0) == ("users.ana", "Ana is vegan")
    assert store.records["created_at"][0].day == 2


def test_a_no_break_space_after_a_bullet_does_not_hide_the_item():
    store = load("- Ana cycles\n-\xa0Ana is vegan\n", "MEMORY.md")
    assert store.records["content"].to_list() == ["Ana cycles", "Ana is vegan"]
