import json
import re

import pytest

from builders import days_ago, jsonl, memory, store_of
from whyforget import Study

RECORDS = [
    memory("nuts", content="Ana is allergic to peanuts"),
    memory("city", content="Ana lives in Lisbon"),
    memory("boat", content="Ana owns a red kayak"),
    memory("s1", content="Ana is allergic to peanuts. Ana lives in Lisbon.", derived_from=["nuts", "city"]),
    memory("s2", content="Ana lives in Lisbon.", derived_from=["s1", "boat", "city"]),
]


@pytest.fixture
def lineage(cli, tmp_path):
    def run(records, *options):
        (path := tmp_path / "store.jsonl").write_text(jsonl(records))
        return cli("lineage", path, *options)

    return run


def fields(run, *names):
    return {each["id"]: tuple(each[name] for name in names) for each in run.json["summaries"]}


def test_a_summary_of_a_summary_is_compared_with_the_originals(lineage):
    found = fields(lineage(RECORDS, "--json"), "depth", "omitted")
    assert list(found.items()) == [("s2", (2, ["nuts", "boat"])), ("s1", (1, []))]
    said = lineage(RECORDS).out
    assert said.startswith("Of 2 summaries, 1 is a summary of a summary (depth 2).")
    assert re.findall(r"( +)└ \[(.*)\] (\w+)", said)[:5] == [
        ("  ", "summary", "s1"),
        ("    ", "lost", "nuts"),
        ("    ", "kept", "city"),
        ("  ", "lost", "boat"),
        ("  ", "see above", "city"),
    ]


def test_deleted_and_absent_sources_are_missing_at_every_depth_but_superseded_ones_are_not(lineage):
    records = [
        memory("deleted", 5, deleted_at=days_ago(1)),
        memory("fact"),
        memory("old", superseded_by="whole", derived_from=["fact"]),
        memory("whole", derived_from=["old"]),
        memory("s", derived_from=["deleted", "absent"]),
        memory("top", derived_from=["s"]),
    ]
    missing = fields(lineage(records, "--json"), "missing_sources", "missing")
    assert missing == {"whole": (False, []), **dict.fromkeys(["s", "top"], (True, ["deleted", "absent"]))}


def test_lineage_never_crosses_scopes(lineage):
    records = [memory("a", scope="x"), memory("s", scope="y", derived_from=["a"])]
    assert fields(lineage(records, "--json"), "scope", "missing_sources") == {"s": ("y", True)}
    assert lineage(records, "--scope", "x", "--without", "a", "--json").json["not_rederivable"] == []


def test_ids_of_things_outside_the_store_make_no_summaries(lineage):
    assert (
        "No live memory is a summary" in lineage(memory(id, derived_from=[f"turn-{id}"]) for id in "abc").out
    )


def test_cycles_are_told_from_what_rests_on_them(lineage):
    cites = {"a": ["b"], "b": ["a", "fact"], "top": ["a"], "self": ["self"], "fine": ["fact"]}
    records = [memory("fact"), *(memory(id, derived_from=ids) for id, ids in cites.items())]
    run = lineage(records, "--json")
    assert [each["ids"] for each in run.json["cycles"]] == [["a", "b"], ["self"]]
    found = fields(run, "in_cycle", "depth")
    assert (found["a"], found["top"], found["fine"]) == ((True, None), (False, None), (False, 1))
    assert [each["id"] for each in run.json["summaries"][0]["originals"]] == ["fact"]
    flags = re.findall(r"(In|Rests on) a cycle\.", lineage(records, "--details").out)
    assert flags == ["In", "In", "Rests on", "In"]


def test_a_chain_or_ring_of_thousands(lineage):
    chain = [memory(f"m{n}", derived_from=[f"m{n - 1}"]) for n in range(1, 3001)]
    assert "depth 3,000. It has kept 0 of 1 original source" in lineage([memory("m0"), *chain]).out
    assert len(Study.open(store_of(memory("m0"), *chain)).without_sources(["m0"])[1]) == 3000
    ring = Study.open(store_of(memory("m0", derived_from=["m3000"]), *chain)).lineage()
    assert [len(each["ids"]) for each in ring.cycles] == [3001]


def test_removing_a_source_strands_all_that_rests_on_it(lineage):
    study = Study.open(store_of(*RECORDS))
    for removed, lost in {"nuts": ["s2", "s1"], "boat": ["s2"], "nuts s1": ["s2"], "s2": []}.items():
        assert [summary.id for summary in study.without_sources(removed.split())[1]] == lost
    assert [
        each["id"] for each in lineage(RECORDS, "--without", "boat", "--json").json["not_rederivable"]
    ] == ["s2"]
    assert "2 summaries could no longer be re-derived" in lineage(RECORDS, "--without", "nuts").out
    unknown = lineage(RECORDS, "--without", "typo")
    assert (unknown.code, "typo" in unknown.err) == (2, True)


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
