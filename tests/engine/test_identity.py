"""Matching memories across exports whose ids do not last, and across readers."""

import json
import random
import uuid
from pathlib import Path

import pytest

from builders import notice_kinds, store_in
from whyforget import ReadOptions, Study, load_store

EXPORTS = Path(__file__).parents[1] / "exports"


def letta(name):
    return EXPORTS / "letta" / f"{name}.af"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def diff(cli):
    return lambda old, new: cli("diff", old, new, "--json").json


def saved(value):
    (path := Path(f"{len(list(Path().iterdir()))}.json")).write_text(json.dumps(value))
    return path


def agent(blocks, ids=None):
    ids = ids or [f"block-{n}" for n in range(len(blocks))]
    listed = [
        {"id": id, "label": label, "value": blocks[label]} for id, label in zip(ids, blocks, strict=True)
    ]
    return saved({"agents": [{"name": "helper", "block_ids": ids}], "blocks": listed})


def lists(found):
    return [sorted(row["id"] for row in found[part]) for part in ("gone", "changed", "added")]


def test_a_block_that_moved_is_not_reworded(diff):
    assert lists(diff(letta("january"), letta("february"))) == [[], [], ["block-0"]]
    assert lists(diff(letta("february"), letta("january"))) == [["block-0@1"], [], []]


def test_another_person_is_gone_and_added_and_a_notice_says_why(diff):
    found = diff(letta("january"), letta("other-user"))
    assert lists(found) == [["block-0@1", "block-1@1"], [], ["block-0", "block-1"]]
    assert "different people" in json.dumps(found)


def test_two_people_opened_together_have_a_scope_each():
    store = load_store(letta("january"), letta("other-user"))
    assert store.scopes == {"helper": 2, "helper 2": 2}
    assert "another-person" in notice_kinds(store)


def test_a_folder_of_exports_loses_no_block_and_rewords_none():
    store = load_store(EXPORTS / "letta")
    assert store.scopes == {"helper": 3, "helper 2": 2}
    assert "another-person" in notice_kinds(store)
    assert store.records["rewordings"].list.len().sum() == 0


def as_exports(paths):
    dates = {str(n): f"2026-0{n}-01" for n in range(1, len(paths) + 1)}
    return [export.store for export in Study.open(*paths, options=ReadOptions(dated=dates)).exports()]


def test_the_newest_export_decides_who_keeps_an_id():
    paths = [agent(dict.fromkeys(labels, "Ana is vegan")) for labels in ("ab", "c", "dab")]
    assert [store.records["id"].to_list() for store in as_exports(paths)] == [
        ["block-1", "block-2"],
        ["block-0@2"],
        ["block-0", "block-1", "block-2"],
    ]


def test_two_agents_of_one_name_in_one_file_are_kept_apart():
    blocks = [{"id": f"block-{n}", "label": "human", "value": name} for n, name in enumerate(["Ana", "Ben"])]
    agents = [{"name": "helper", "block_ids": [block["id"]]} for block in blocks]
    store = store_in(json.dumps({"agents": agents, "blocks": blocks}))
    assert store.scopes == {"helper": 1, "helper 2": 1}


def test_a_uuid_lasts_whatever_the_label_or_the_person(diff):
    one, other = (f"block-{uuid.UUID(int=n)}" for n in (1, 2))
    before = agent({"human": "Ana is vegan"}, [one])
    assert lists(diff(before, agent({"human": "Ben has a cat"}, [one]))) == [[], [one], []]
    assert lists(diff(before, agent({"user": "Ana is vegan"}, [one]))) == [[], [one], []]
    assert lists(diff(before, agent({"human": "Ana is vegan"}, [other]))) == [[one], [], [other]]


def test_a_legacy_block_with_no_id_is_known_by_its_label(diff):
    texts = ("Ana is vegan", "Ana is vegan and runs")
    old, new = (saved({"name": "helper", "core_memory": [{"label": "human", "value": t}]}) for t in texts)
    assert [(row["was"], row["content"]) for row in diff(old, new)["changed"]] == [texts]


def test_another_run_of_a_simulation_rewords_no_node(diff):
    old, new = (
        saved({"node_1": {"description": text, "created": "2023-02-13 00:00:10"}}) for text in ("bed", "desk")
    )
    assert lists(diff(old, new)) == [["node_1@1"], [], ["node_1"]]


@pytest.mark.parametrize("seed", range(4))
def test_one_label_has_one_id_however_the_blocks_are_shuffled(seed):
    chance = random.Random(seed)
    labels = [chance.sample(["human", *"abcde"], chance.randint(1, 6)) for _ in range(4)]
    matched = as_exports(
        [agent({label: f"Ana is {chance.randint(1, 2)}" for label in some}) for some in labels]
    )
    pairs = {pair for store in matched for pair in store.records.select("topic", "id").rows()}
    assert len(pairs) == len({label for label, _ in pairs}) == len({id for _, id in pairs})
    assert matched[-1].records["id"].to_list() == [f"block-{n}" for n in range(len(labels[-1]))]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Ana is allergic to peanuts.", "Ben is allergic to peanuts.", True),
        ("What I know so far.\nFirst name: Chad", "What I know so far.\nFirst name: Brad", True),
        ("The user is allergic to peanuts.", "The user has coeliac disease.", True),
        ("Ana is allergic to peanuts.", "Ana moved to Faro.", False),
        ("Ana is vegan.", "Ben is the son of Ana.", False),
        ("First name: ?", "First name: Chad", False),
        ("Likes cats and tea.", "Loves cats and tea.", False),
        ("Allergic to peanuts.", "Allergic to peanuts and milk. Lives in Leeds.", False),
    ],
)
def test_agents_that_describe_different_people_are_different_users(one, other, expected):
    paths = [agent({"human": text}) for text in (one, other)]
    for order in (1, -1):
        assert len(load_store(*paths[::order]).scopes) == 1 + expected


@pytest.mark.slow
def test_a_name_is_not_given_to_what_looks_like_another_store(cli):
    alice, bob = (EXPORTS / "two-unnamed-users" / name for name in ("alice.md", "bob.md"))
    numbered = [saved([{"id": 1, "user_id": user, "content": "Likes tea"}]) for user in "ab"]
    unrelated = [(alice, bob), (letta("january"), letta("other-user")), numbered]
    for number, (first, second) in enumerate([*unrelated, (letta("january"), letta("february"))]):
        assert cli("import", first, "--name", f"s{number}").code == 0
        run = cli("import", second, "--name", f"s{number}")
        assert ("another store" in run.out + run.err) == (number < len(unrelated))


def test_one_field_added_changes_one_memory(diff):
    old, new = (EXPORTS / "one-field-added" / f"{name}.json" for name in ("february", "april"))
    assert load_store(old).format != load_store(new).format
    assert [(row["id"], row["fields"]) for row in diff(old, new)["changed"]] == [
        ("a1", ["content", "confirmed_at"])
    ]


def by_two_readers(diff, before, after):
    """A first record with a hash makes the second file mem0's."""
    first = {"id": "x", "user_id": "ana", "memory": "Ana is vegan"}
    old = saved([first, {"id": "y", "user_id": "ana", "memory": "Ana runs", **before}])
    new = saved([first | {"hash": "h"}, {"id": "y", "user_id": "ana", "memory": "Ana runs", **after}])
    assert (load_store(old).format, load_store(new).format) == ("json", "mem0-oss")
    both_ways = diff(old, new), diff(new, old)
    return [[row["fields"] for row in found["changed"] if row["id"] == "y"] for found in both_ways]


@pytest.mark.slow
@pytest.mark.parametrize(
    "said",
    [
        {"category": "sport", "importance": 0.8, "access_count": 2, "pinned": True, "type": "episodic"},
        {"categories": ["sport", "health"], "role": "assistant"},
        {"tags": ["sport"], "kind": "episodic", "hits": 3, "last_accessed_at": "2026-02-01T10:00:00Z"},
        {"metadata": {"category": "sport", "access_count": 2, "explicit": True}},
        {"created_at": "2026-01-05T10:00:00Z", "updated_at": "2026-01-05T10:00:00Z"},
        {"metadata": None, "note": None, "links": [], "embedding": [0.1], "sourceApp": "chat"},
        {"expiration_date": "2027-01-01", "replaced_by": "x", "agent_id": "bot"},
        {"metadata": {"importance": 8}},
        {"last_used": "2026-02-01", "authority": 0.3, "source_ids": ["x"], "is_pinned": "yes"},
    ],
)
def test_the_same_record_is_unchanged_whichever_reader_took_it(diff, said):
    assert by_two_readers(diff, said, said) == [[], []]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "field"),
    [
        ({"source": "chat"}, {"source": "email"}, "metadata"),
        ({"source": "chat"}, {}, "metadata"),
        ({"category": "sport"}, {"category": "health"}, "topic"),
        ({}, {"category": "health"}, "topic"),
        ({"hits": 3}, {"hits": 4}, "access_count"),
        ({"expiration_date": "2027-01-02"}, {"expiration_date": "2027-01-05"}, "expires_at"),
    ],
)
def test_a_real_change_is_reported_across_readers(diff, before, after, field):
    assert all(field in fields for (fields,) in by_two_readers(diff, before, after))


def test_a_new_memory_that_changes_the_scale_of_importance_changes_no_other(diff):
    items = [
        {"id": str(n), "memory": f"Fact {n}", "hash": "h", "metadata": {"importance": n}} for n in (3, 9)
    ]
    assert lists(diff(saved(items[:1]), saved(items))) == [[], [], ["9"]]
