"""JSON and tables in the shapes that other programs write."""

import json
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from builders import notice_kinds, store_in
from whyforget import InputError

A, B = "Keeps two hives", "Sings in a choir"


def load(given, **options):
    text = given if isinstance(given, str) else json.dumps(given, indent=1)
    return store_in(text, **options)


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(
    "document",
    [
        [A, B],
        {"memories": [A, B], "tags": ["x"]},
        {"m1": A, "m2": B},
        {"entries": {"0": {"content": A}, "1": {"content": B}}},
        {"apps": [{"id": 1}], "data": {"memories": [{"text": A}, {"text": B}], "log": [{"text": "Hi"}]}},
        {"text": {"0": A, "1": B}, "n": {"0": 1, "1": 2}},
        {"columns": ["text"], "data": [[A], [B]]},
        [{"content": [{"type": "text", "text": A}]}, {"content": B}],
        lines({"content": {"text": A}}, {"content": {"text": B}}),
    ],
)
def test_the_texts_are_found(document):
    assert load(document).records["content"].to_list() == [A, B]


@pytest.mark.parametrize(
    "document",
    [
        {"ids": ["a", "b"], "documents": [A, B], "metadatas": [{"user_id": "pia"}, {"user_id": "lu"}]},
        {"a": {"text": A, "user": "pia"}, "b": {"text": B, "user": "lu"}},
        {"pia": [{"id": "a", "text": A}], "lu": [{"id": "b", "text": B}]},
        [{"user": u, "memories": [{"id": i, "text": t}]} for u, i, t in (("pia", "a", A), ("lu", "b", B))],
        [{"id": i, "payload": {"text": t, "user": u}} for u, i, t in (("pia", "a", A), ("lu", "b", B))],
    ],
)
def test_ids_and_scopes_come_along(document):
    assert load(document).records.select("scope", "id", "content").rows() == [("pia", "a", A), ("lu", "b", B)]


@pytest.mark.parametrize(
    "text", [lines(*[{"id": 1, "a": {"b": {"c": A}}}] * 2), f'id,a\n1,"{{""b"":{{""c"":""{A}""}}}}"']
)
def test_a_dotted_path_is_offered_and_read(text):
    with pytest.raises(InputError, match=r'"content": "a\.b\.c"'):
        load(text)
    assert load(text, map={"content": "a.b.c"}).records["content"].to_list() == [A]


def test_a_dotted_path_leads_into_a_cell_of_json():
    assert list(load(f'text,meta\n{A},"{{""who"":""pia""}}"', map={"scope": "meta.who"}).scopes) == ["pia"]


@pytest.mark.parametrize("given", [f"who,entry\nAna Silva,{A}", [{"who": "Ana Silva", "entry": A}]])
def test_the_hint_names_the_prose(given):
    with pytest.raises(InputError, match='"content": "entry"'):
        load(given)


def test_mcp_variants():
    entity = {"_type": "entity", "name": "Noor", "observations": [{"content": A, "timestamp": "2026-03-01"}]}
    for graph in (lines({"type": "_aim"}, entity), {"entities": [entity], "relations": []}):
        found = load(graph).records.select("scope", "content", "created_at").rows()
        assert found == [("Noor", A, datetime(2026, 3, 1, tzinfo=UTC))]
    assert notice_kinds(load(lines(entity) + "\n{broken", skip_bad_rows=True)) == ["skipped-row"]


def test_states_retire_but_not_those_of_nested_things():
    marks = [{"Status": "Archived"}, {"disable": True}, {"disable": False}, {"order": {"status": "deleted"}}]
    store = load([{"text": A, **mark} for mark in marks])
    assert store.at()["retired"].to_list() == ["deleted", "deleted", None, None]


def test_a_column_that_does_not_fit_stays_in_metadata():
    text = f"text,Modified\n{A},yes\n{B},no"
    assert load(text).records["metadata"][0] == '{"Modified":"yes"}'
    with pytest.raises(InputError, match="cannot be read"):
        load(text, map={"confirmed_at": "Modified"})


def test_an_unknown_database_has_its_tables_named():
    database = sqlite3.connect(":memory:")
    database.execute("create table jottings (a)")
    with pytest.raises(InputError, match="its tables are 'jottings'"):
        store_in(database.serialize(), "s.db")
    database.close()


def test_a_future_date_is_named_and_does_not_age_the_store():
    store = load(f"text,date\n{A},2026-03-01\n{B},2062-03-01")
    assert (store.latest.year, notice_kinds(store)) == (2026, ["future-date"])
    assert store.at().select("retired", "age_days").rows() == [(None, 0), (None, None)]
    assert store.at("2062-03-02")["age_days"][1] == 1
    assert replace(store, read_at=None).latest.year == 2062


def test_scopes_spelt_alike_are_named():
    assert notice_kinds(load(f"user,text\nAna,{A}\nana,{B}")) == ["similar-scopes"]


def test_nested_namespaces_group_without_merging_keys_or_users():
    scopes = ["memories", "memories.jon", "memories.jon.episodes", "memories.ana"]
    records = [{"scope": scope, "id": "k", "content": A} for scope in scopes]
    assert notice_kinds(load(records)) == ["nested-namespaces"]
    grouped = load(records, group_namespaces=True)
    assert grouped.scopes == {"memories": 1, "memories.jon": 2, "memories.ana": 1}
    assert grouped.records.select("id", "metadata").row(2) == (
        "episodes/k",
        '{"namespace":"memories.jon.episodes"}',
    )


_TALK = {"session_1_date_time": "1:56 pm on 8 May, 2023"}
_TALK["session_1"] = [{"dia_id": "D1:1", "speaker": "Ana", "text": A}]


@pytest.mark.parametrize(
    "document",
    [
        {"node_1": {"description": A}, "node_2": 7},
        {"agents": [], "blocks": [7, {"value": A}]},
        [{"conversation": _TALK}, 7],
    ],
)
def test_a_bad_part_stops_the_load_unless_skipped(document):
    with pytest.raises(InputError):
        load(document)
    store = load(document, skip_bad_rows=True)
    assert (len(store), notice_kinds(store)) == (1, ["skipped-row"])


def test_a_lorebooks_copy_of_its_source_is_no_second_user():
    store = load({"entries": {"0": {"content": A}}, "originalData": {"entries": [{"content": A}]}})
    assert (store.scopes, notice_kinds(store)) == ({"": 1}, ["other-lists"])


def test_the_scope_may_stand_in_the_metadata_of_a_payload():
    store = load([{"id": 1, "payload": {"page_content": A, "metadata": {"user_id": "ana"}}}])
    assert store.records.select("scope", "id").rows() == [("ana", "1")]


def test_the_hint_names_a_key_of_the_memories_and_not_an_id():
    with pytest.raises(InputError, match='"content": "value"'):
        load({"memories": {"a1": {"value": A}, "a2": {"value": B}}, "meta": {"v": 1}})


def test_json_lines_may_be_strings():
    assert store_in(lines(A, B), "s.jsonl").records["content"].to_list() == [A, B]


@pytest.mark.parametrize(
    "graph",
    [
        {
            "entities": [{"name": "Ana", "entity_type": "person", "observations": [A]}],
            "relations": [{"source": "Ana", "target": "Bo", "relation_type": "knows"}],
        },
        {
            "entities": {"Ana": {"type": "person", "observations": [A]}},
            "relationships": [{"from": "Ana", "to": "Bo", "type": "knows"}],
        },
    ],
)
def test_a_graph_with_other_key_names_keeps_its_owners_and_relations(graph):
    rows = load(graph).records.select("scope", "topic", "content").rows()
    assert rows == [("Ana", "person", A), ("Ana", "relation", "Ana knows Bo")]


def test_an_observation_may_open_with_its_date_and_an_empty_entity_is_named():
    store = load(
        lines({"name": "Ana", "observations": [f"[2026-03-05] {A}"]}, {"name": "Bo", "observations": []})
    )
    assert store.latest == datetime(2026, 3, 5, tzinfo=UTC)
    assert "1 entity, from “Bo”" in store.notices[0].message
