from datetime import timedelta

import pytest

from builders import FADE, TODAY, exam_of, jsonl, memory, store_of
from whyforget import Event, Policy, Study, explain, store_from_records

SPELLINGS = [
    "Ana likes tea",
    "ana likes tea.",
    "ANA  LIKES TEA",
    "Ana likes tea!",
    "Ana, likes tea",
    "Ana likes tea",
]
COPIES = [memory(f"c{n}", content=text) for n, text in enumerate(SPELLINGS)]
FACTS = [memory(f"f{n}", age=n + 1) for n in range(4)]


def study_of(*records, cap=20, **settings):
    return Study.open(store_from_records(records), policy=Policy(**FADE | settings), as_of=TODAY, cap=cap)


def found(study, kind):
    return [finding for finding in study.health().findings if finding.kind == kind]


def kinds(study):
    return [finding.kind for finding in study.health().findings]


def study_of_copies(*questions, **settings):
    return Study.open(store_of(*COPIES, *FACTS), exam=exam_of(*questions), cap=5, as_of=TODAY, **settings)


def test_copies_waste_slots_and_merging_lowers_the_minimum_cap():
    study = study_of_copies(*({"id": id, "needs": id} for id in ["c4", "f0", "f1", "f2", "f3"]))
    (finding,) = found(study, "duplicate")
    assert (len(finding.ids), finding.rows) == (6, tuple(range(6)))
    assert "wastes 5 slots" in finding.message
    after = study.mended()
    assert [each.choose_cap().minimum_cap for each in (study, after)] == [10, 5]
    assert after.ranking.live()["salience"].to_list() == [0.5] * 5
    assert len(after.store) == 10
    assert study.health().merge == (
        "Merging the duplicates frees 5 slots and brings back 4 memories at a cap of 5 memories. "
        "The minimum cap falls from 10 to 5 memories."
    )


def test_the_effect_of_merging_counts_what_ifs():
    retired = [Event("", id, "supersede", value="f3") for id in ("f0", "f1")]
    study = study_of_copies({"id": "q", "needs": "f3"}).replace(what_ifs=retired)
    assert study.mended().choose_cap().minimum_cap == 3
    assert "brings back 2 memories" in study.health().merge
    assert "from 8 to 3 memories" in study.health().merge


@pytest.mark.parametrize(("needs", "passes"), [("f0", False), ("c0", True)])
def test_a_forbidden_copy_forbids_the_one_that_stays_unless_that_is_needed(needs, passes):
    assert study_of_copies({"id": "q", "needs": needs, "forbids": "c3"}).mended().check().passed is passes


def test_punctuation_with_meaning_keeps_memories_apart():
    texts = ["1.5 mg", "15 mg", "Uses C++", "Uses C#", "Uses C", "At -5", "At 5", "1 5", "15", "?", "!"]
    assert found(study_of(*(memory(text, content=text) for text in texts)), "duplicate") == []


def test_duplicates_are_live_and_in_one_scope():
    same = {"content": "Same"}
    study = study_of(
        memory("a", **same), memory("b", scope="x", **same), memory("c", superseded_by="a", **same)
    )
    assert found(study, "duplicate") == []


@pytest.mark.parametrize(("uses", "unrecorded"), [({}, True), ({"access_count": 0}, False)])
def test_a_mostly_faded_store(uses, unrecorded):
    (finding,) = found(
        study_of(*(memory(f"m{n}", 400 * (n < 89), **uses) for n in range(100))), "mostly-faded"
    )
    assert finding.message.startswith("Most of the store has faded: 89 of 100")
    assert ("Use is not recorded" in finding.message) == unrecorded


def test_one_faded_scope_is_found_in_a_healthy_store():
    study = study_of(*FACTS, *(memory(id, 400, scope="old") for id in "abc"))
    assert [finding.scope for finding in found(study, "mostly-faded")] == ["old"]


def test_the_day_on_which_it_fades():
    policy = {"half_life_days": {"semantic": 90}, "tiers": {"long_term": 0.3}}
    study = study_of(memory("a", explicit=True), memory("b", type="rule"), memory("c", pinned=True), **policy)
    said = [explain(study.plan(), id).fade_sentence for id in "abc"]
    assert ("5 Nov 2026" in said[0], said[1:]) == (True, [None, None])
    on_day = [study.replace(as_of=TODAY + timedelta(day)).fetch("a")["status"][0] for day in (127, 128)]
    assert on_day == ["kept", "faded"]
    assert explain(study_of(memory("a"), name="file-order").plan(), "a").fade_sentence is None


def test_a_rule_filed_as_a_preference():
    study = study_of(memory("r", 300, content="Never deploy on Fridays", type="preference"), memory("a"))
    (finding,) = found(study, "fading-rule")
    assert finding.ids == ("r",)
    assert "“Never deploy on Fridays” is worded as a rule, but it fades" in finding.message
    retyped = study.replace(what_ifs=[Event("", "r", "retype", value="rule")])
    assert [each.fetch("r")["status"][0] for each in (study, retyped)] == ["faded", "kept"]
    assert "fading-rule" not in kinds(retyped)


@pytest.mark.parametrize(
    ("kind", "fields"), [("safety", {"content": "Allergic to nuts"}), ("important", {"importance": 0.9})]
)
def test_memories_that_matter_are_flagged_when_faded_evicted_or_about_to_fade(kind, fields):
    ages = {"faded": 400, "evicted": 225, "soon": 220, "fine": 0}
    study = study_of(*(memory(id, age, **fields) for id, age in ages.items()), memory("other", 400), cap=2)
    assert [finding.ids for finding in found(study, kind)] == [("faded",), ("evicted",), ("soon",)]
    assert kinds(study)[0] == kind


def test_ties_count_only_across_the_cut():
    records = [memory("top", explicit=True), memory("a"), memory("b"), memory("old", 50)]
    assert [finding.ids for finding in found(study_of(*records, cap=2), "tie")] == [("a", "b")]
    assert found(study_of(*records, cap=3), "tie") == []


def test_missing_sources_but_not_citations_of_something_else():
    study = study_of(*FACTS, memory("s", derived_from=["f0", "gone"]), memory("whole", derived_from=["f1"]))
    assert [finding.ids for finding in found(study, "missing-sources")] == [("s",)]
    assert (
        found(study_of(*(memory(id, derived_from=[f"turn-{id}"]) for id in "abc")), "missing-sources") == []
    )


def test_a_ranking_that_is_only_age_or_ties():
    assert kinds(study_of(*FACTS)) == ["only-age"]
    assert kinds(study_of({"content": "a"}, {"content": "b"})) == ["only-ties"]
    assert kinds(study_of(*FACTS, memory("e", explicit=True))) == []


def test_a_store_with_nothing_live_has_no_findings():
    assert kinds(study_of(memory("a", age=-5))) == []


def test_file_order_keeps_the_top_whatever_its_age():
    plan = study_of(memory("z", 9000), memory("y"), memory("x"), cap=2, name="file-order").plan()
    assert plan.memories["status"].to_list() == ["kept", "kept", "evicted"]
    assert [remedy.kind for remedy in explain(plan, "x").remedies] == ["cap", "pin"]


def test_a_memory_file_cut_at_a_byte_limit(cli, tmp_path):
    path = tmp_path / "MEMORY.md"
    path.write_bytes("".join(f"- Item {n} ".ljust(149, "x") + "\n" for n in range(1, 181)).encode())
    run = cli("plan", path, "--policy", "file-order", "--unit", "bytes", "--cap", 25000, "--json")
    gone = [int(row["content"].split()[1]) for row in run.json["memories"] if row["status"] == "evicted"]
    assert gone == list(range(167, 181))


def test_the_health_command(cli, tmp_path):
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl(COPIES + FACTS))
    first = cli("health", path, "--json").json["findings"][0]
    assert (first["kind"], first["ids"]) == ("duplicate", [f"c{n}" for n in range(6)])
    run = cli("health", path)
    assert run.code == 0
    assert Study.open(path).health().merge in run.out


def test_a_markdown_note_that_cites_its_session_misses_no_source(cli, tmp_path):
    path = tmp_path / "note.md"
    path.write_text("---\nname: tabs\nmetadata:\n  originSessionId: s-1\n---\n\nIndent with tabs.\n")
    assert cli("inspect", path, "--json").json["signals"]["derived_from"]["given"] == 1
    assert cli("health", path, "--json").json["findings"] == []
