import json

import pytest

from builders import days_ago, jsonl, memory, store_of
from whyforget import rank
from whyforget.compaction.lineage import headline, lineage, not_rederivable, scopes_with_summaries

RECORDS = [
    memory("nuts", content="Ana is allergic to peanuts"),
    memory("city", content="Ana lives in Lisbon"),
    memory("boat", content="Ana owns a red kayak"),
    memory("s1", content="Ana is allergic to peanuts. Ana lives in Lisbon.", derived_from=["nuts", "city"]),
    memory("s2", content="Ana lives in Lisbon.", derived_from=["s1", "boat", "city"]),
]


def traced(*records):
    return lineage(rank(store_of(*records)))


def test_a_summary_of_a_summary_is_compared_with_the_originals():
    found = traced(*RECORDS)
    assert [(s.id, s.depth) for s in found.summaries] == [("s2", 2), ("s1", 1)]
    assert headline(found.summaries) == "Of 2 summaries, 1 is a summary of a summary (depth 2)."
    deep, shallow = map(found.compare, found.summaries)
    assert (deep.omitted, shallow.omitted) == (["nuts", "boat"], [])
    assert [(b.level, b.id, deep.label(b)) for b in deep.tree[1:]] == [
        (1, "s1", "summary"),
        (2, "nuts", "lost"),
        (2, "city", "kept"),
        (1, "boat", "lost"),
        (1, "city", "see above"),
    ]


def test_deleted_and_absent_sources_are_missing_at_every_depth_but_superseded_ones_are_not():
    found = traced(
        memory("deleted", 5, deleted_at=days_ago(1)),
        memory("fact"),
        memory("old", superseded_by="whole", derived_from=["fact"]),
        memory("whole", derived_from=["old"]),
        memory("s", derived_from=["deleted", "absent"]),
        memory("top", derived_from=["s"]),
    )
    missing = {s.id: (s.missing_sources, found.compare(s).missing) for s in found.summaries}
    assert missing == {"whole": (False, []), **dict.fromkeys(["s", "top"], (True, ["deleted", "absent"]))}


def test_lineage_never_crosses_scopes():
    ranking = rank(store_of(memory("a", scope="x"), memory("s", scope="y", derived_from=["a"])))
    assert scopes_with_summaries(ranking) == ["y"]
    assert lineage(ranking, "y").summaries[0].missing_sources
    assert not_rederivable(ranking, "x", ["a"]) == []


def test_ids_of_things_outside_the_store_make_no_summaries():
    assert traced(*(memory(id, derived_from=[f"turn-{id}"]) for id in "abc")).summaries == []


def test_cycles_are_told_from_what_rests_on_them():
    cites = {"a": ["b"], "b": ["a", "fact"], "top": ["a"], "self": ["self"], "fine": ["fact"]}
    found = traced(memory("fact"), *(memory(id, derived_from=ids) for id, ids in cites.items()))
    assert found.cycles == [["a", "b"], ["self"]]
    flags = {s.id: s.flags for s in found.summaries}
    assert (flags["a"], flags["top"], flags["fine"]) == (["in a cycle"], ["rests on a cycle"], [])
    assert list(found.compare(found.summaries[0]).originals) == ["fact"]


@pytest.mark.slow
def test_a_chain_or_ring_of_thousands():
    chain = [memory(f"m{n}", derived_from=[f"m{n - 1}"]) for n in range(1, 5001)]
    found = traced(memory("m0"), *chain)
    assert found.summaries[0].depth == 5000
    assert list(found.compare(found.summaries[0]).originals) == ["m0"]
    assert len(found.not_rederivable(["m0"])) == 5000
    assert [len(ids) for ids in traced(memory("m0", derived_from=["m5000"]), *chain).cycles] == [5001]


def test_removing_a_source_strands_all_that_rests_on_it():
    ranking = rank(store_of(*RECORDS))
    for removed, lost in (
        (["nuts"], ["s2", "s1"]),
        (["boat"], ["s2"]),
        (["nuts", "s1"], ["s2"]),
        (["s2"], []),
    ):
        assert [summary.id for summary in not_rederivable(ranking, None, removed)] == lost


@pytest.mark.slow
def test_the_command(cli, tmp_path):
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl(RECORDS))
    result = cli("lineage", path, "--without", "boat", "--json").json
    assert [summary["omitted"] for summary in result["summaries"]] == [["nuts", "boat"], []]
    assert [summary["id"] for summary in result["not_rederivable"]] == ["s2"]
    assert "    └ [lost] nuts" in cli("lineage", path).out
    assert "2 summaries could no longer be re-derived" in cli("lineage", path, "--without", "nuts").out
    unknown = cli("lineage", path, "--without", "typo")
    assert unknown.code == 2
    assert "typo" in unknown.err
    assert "No live memory is a summary" in cli("lineage", "priya").out


def test_hindsights_sources_are_judged_and_an_invention_is_reported(cli, tmp_path):
    summary = "Ravi swims on Wednesdays. The landlord approved a new boiler."
    items = [
        {"id": "a", "text": "Ravi swims on Wednesdays."},
        {"id": "b", "text": "Chlorine tablets cause a rash."},
        {"id": "o", "text": summary, "fact_type": "observation", "source_memory_ids": ["a", "b"]},
    ]
    (path := tmp_path / "memories.json").write_text(json.dumps({"items": items}))
    (found,) = json.loads(cli("lineage", path, "--judge", "words", "--json").out)["summaries"]
    assert [(one["verdict"], one["survived"]) for one in found["originals"]] == [
        ("kept", True),
        ("lost", False),
    ]
    assert found["invented"] == ["The landlord approved a new boiler."]
