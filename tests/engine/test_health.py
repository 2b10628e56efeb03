from datetime import timedelta

import pytest

from builders import FADE, FADING, TODAY, exam_of, health_of, jsonl, memory, store_of
from whyforget import Event, Policy, Study, cut, explain, rank, store_from_records
from whyforget.health.inspection import weight_is_idle
from whyforget.health.ranking import ranking_basis
from whyforget.policy.plan import fade_sentence, fades_at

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


def plan_of(*records, cap=20, **settings):
    return cut(rank(store_from_records(records), Policy(**FADE | settings), as_of=TODAY), cap)


def found(plan, kind):
    return [finding for finding in health_of(plan) if finding.kind == kind]


def study_of_copies(*questions, **settings):
    return Study.open(store_of(*COPIES, *FACTS), exam=exam_of(*questions), cap=5, as_of=TODAY, **settings)


def test_copies_waste_slots_and_merging_lowers_the_minimum_cap():
    study = study_of_copies(*({"id": id, "needs": id} for id in ["c4", "f0", "f1", "f2", "f3"]))
    (finding,) = found(study.plan(), "duplicate")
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


@pytest.mark.parametrize(
    "pair",
    [
        ("1.5 mg", "15 mg"),
        ("Uses C++", "Uses C"),
        ("Uses C#", "Uses C"),
        ("At -5", "At 5"),
        ("1 5", "15"),
        ("?", "!"),
    ],
)
def test_punctuation_with_meaning_keeps_memories_apart(pair):
    plan = plan_of(memory("a", content=pair[0]), memory("b", content=pair[1]))
    assert found(plan, "duplicate") == []


def test_duplicates_are_live_and_in_one_scope():
    same = {"content": "Same"}
    plan = plan_of(
        memory("a", **same), memory("b", scope="x", **same), memory("c", superseded_by="a", **same)
    )
    assert found(plan, "duplicate") == []


@pytest.mark.parametrize(("uses", "unrecorded"), [({}, True), ({"access_count": 0}, False)])
def test_case_5_a_mostly_faded_store(uses, unrecorded):
    (finding,) = found(
        plan_of(*(memory(f"m{n}", 400 * (n < 89), **uses) for n in range(100))), "mostly-faded"
    )
    assert finding.message.startswith("Most of the store has faded: 89 of 100")
    assert ("Use is not recorded" in finding.message) == unrecorded


def test_one_faded_scope_is_found_in_a_healthy_store():
    plan = plan_of(*FACTS, *(memory(id, 400, scope="old") for id in "abc"))
    assert [finding.scope for finding in found(plan, "mostly-faded")] == ["old"]


def test_case_10_the_use_weight_is_idle_without_access_counts():
    before, after = plan_of(*FACTS).memories, plan_of(*FACTS, salience={"use": 0.5}).memories
    assert weight_is_idle(before, "use")
    assert before["strength"].equals(after["strength"])
    assert not weight_is_idle(plan_of(memory("a", access_count=0)).memories, "use")


def test_case_11_the_day_on_which_it_fades():
    policy = {"half_life_days": {"semantic": 90}, "tiers": {"long_term": 0.3}}
    ranking = plan_of(
        memory("a", explicit=True), memory("b", type="rule"), memory("c", pinned=True), **policy
    ).ranking
    assert fades_at(ranking).to_list() == [TODAY + timedelta(128), None, None]
    assert fade_sentence(ranking, 0) == "Fades on 5 Nov 2026 unless used."
    on_day = [rank(ranking.store, ranking.policy, as_of=TODAY + timedelta(day)) for day in (127, 128)]
    assert [later.memories["faded"][0] for later in on_day] == [False, True]
    assert fades_at(plan_of(memory("a"), name="file-order").ranking).to_list() == [None]


def test_case_12_a_rule_filed_as_a_preference():
    plan = plan_of(memory("r", 300, content="Never deploy on Fridays", type="preference"), memory("a"))
    (finding,) = found(plan, "fading-rule")
    assert finding.ids == ("r",)
    assert "“Never deploy on Fridays” is worded as a rule, but it fades" in finding.message
    assert plan.memories["status", "explicit"].row(0) == ("faded", False)
    study = Study.open(plan.ranking.store, policy=FADING)
    retyped = study.replace(what_ifs=[Event("", "r", "retype", value="rule")])
    assert retyped.plan().memories["status"][0] == "kept"
    assert "fading-rule" not in [finding.kind for finding in retyped.health().findings]


@pytest.mark.parametrize(
    ("kind", "fields"), [("safety", {"content": "Allergic to nuts"}), ("important", {"importance": 0.9})]
)
def test_memories_that_matter_are_flagged_when_faded_evicted_or_about_to_fade(kind, fields):
    ages = {"faded": 400, "evicted": 225, "soon": 220, "fine": 0}
    plan = plan_of(*(memory(id, age, **fields) for id, age in ages.items()), memory("other", 400), cap=2)
    assert [finding.ids for finding in found(plan, kind)] == [("faded",), ("evicted",), ("soon",)]
    assert health_of(plan)[0].kind == kind


def test_ties_count_only_across_the_cut():
    records = [memory("top", explicit=True), memory("a"), memory("b"), memory("old", 50)]
    assert [finding.ids for finding in found(plan_of(*records, cap=2), "tie")] == [("a", "b")]
    assert found(plan_of(*records, cap=3), "tie") == []


def test_missing_sources_but_not_citations_of_something_else():
    plan = plan_of(*FACTS, memory("s", derived_from=["f0", "gone"]), memory("whole", derived_from=["f1"]))
    assert [finding.ids for finding in found(plan, "missing-sources")] == [("s",)]
    assert found(plan_of(*(memory(id, derived_from=[f"turn-{id}"]) for id in "abc")), "missing-sources") == []


def test_a_ranking_that_is_only_age_or_ties():
    assert ranking_basis(plan_of(*FACTS).ranking).kind == "only-age"
    assert ranking_basis(plan_of({"content": "a"}, {"content": "b"}).ranking).kind == "only-ties"
    assert health_of(plan_of(*FACTS, memory("e", explicit=True))) == []


def test_a_store_with_nothing_live_has_no_findings():
    assert health_of(plan_of(memory("a", age=-5))) == []


def test_file_order_keeps_the_top_whatever_its_age():
    plan = plan_of(memory("z", 9000), memory("y"), memory("x"), cap=2, name="file-order")
    assert plan.memories["status"].to_list() == ["kept", "kept", "evicted"]
    assert [remedy.kind for remedy in explain(plan, "x").remedies] == ["cap", "pin"]


def test_case_2_a_memory_file_cut_at_a_byte_limit(cli, tmp_path):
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
    assert "Merging the duplicates frees 5 slots" in run.out


def test_a_markdown_note_that_cites_its_session_misses_no_source(cli, tmp_path):
    path = tmp_path / "note.md"
    path.write_text("---\nname: tabs\nmetadata:\n  originSessionId: s-1\n---\n\nIndent with tabs.\n")
    assert cli("inspect", path, "--json").json["signals"]["derived_from"]["given"] == 1
    assert cli("health", path, "--json").json["findings"] == []
