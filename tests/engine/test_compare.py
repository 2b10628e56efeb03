import itertools
import json
import random

import pytest

from builders import POLICY_NAMES, exam_of, jsonl, memory, store_of
from whyforget import Policy, Study, sweep

NIGHTLY_IMPORT = [memory(f"used{n}", 30, access_count=3) for n in range(2)]
NIGHTLY_IMPORT += [memory(f"new{n}") for n in range(5)]


def test_recency_lets_a_nightly_import_push_out_what_is_in_use():
    exam = exam_of({"id": "q", "needs": ["used0", "used1"]})
    study = Study.open(store_of(*NIGHTLY_IMPORT), policy="recency", cap=5, exam=exam)
    result = study.compare()
    memories = result.memories.rows
    assert memories.filter(kept_by="default", otherwise="evicted")["id"].to_list() == ["used0", "used1"]
    assert memories.filter(kept_by="recency")["id"].to_list() == ["new3", "new4"]
    assert result.questions.rows.select("id", "kept_by").rows() == [("q", "default")]
    assert result.sentence == "At a cap of 5 memories, default passes 1 of 1 question; recency passes 0."
    assert study.replace(cap=7).compare().sentence == (
        "default passes the exam from 2 memories; recency needs 7 memories."
    )
    settled = study.switch_to("default").compare()
    assert settled.better == []
    assert settled.sentence.endswith(
        "no policy beats default, which passes 1 of 1 question, and the exam from 2 memories."
    )


def test_one_critical_question_outweighs_many_others():
    others = ({"id": id, "needs": [id], "critical": False} for id in ("new2", "new3", "new4"))
    exam = exam_of({"id": "q", "needs": ["used0", "used1"]}, *others)
    study = Study.open(store_of(*NIGHTLY_IMPORT), cap=5, exam=exam)
    assert [study.replace(policy=name).check().failures.height for name in ("recency", "default")] == [1, 2]
    assert "recency" not in study.compare().better
    theirs = study.replace(policy="recency").compare()
    assert "default" in theirs.better
    assert theirs.sentence.endswith("passes 1 of 1 critical question; recency passes 0.")


@pytest.mark.slow
def test_headline_table_rival_and_command_follow_one_rule(cli):
    command = ("compare", "support-fleet", "--cap", 66, "--time-limit", 0)
    printed = cli(*command, "--json").json
    assert printed["better"] == ["informative"]
    assert printed["between"]["names"] == ["default", "informative"]
    assert [one["name"] for one in printed["policies"][:2]] == ["informative", "default"]
    assert printed["answer"].startswith("At a cap of 66 memories, informative ")


@pytest.fixture
def compared(cli, tmp_path):
    """The command's JSON for the nightly import, and in it each policy by name."""

    def run(questions, *options):
        (store := tmp_path / "store.jsonl").write_text(jsonl(NIGHTLY_IMPORT))
        (exam := tmp_path / "exam.json").write_text(json.dumps(questions))
        found = cli("compare", store, "--exam", exam, "--time-limit", 0, *options, "--json").json
        return found | {one["name"]: one for one in found["policies"]}

    return run


def sampled(needs):
    return [{"id": n, "needs": [id], "critical": False} for n, id in enumerate(needs)]


@pytest.mark.parametrize(("before", "certified"), [(1, 1), (40, 2)])
def test_the_certified_cap_in_a_comparison_is_the_one_after_switching(compared, before, certified):
    questions = sampled(["used0"] * 79 + ["used1"])
    study = Study.open(store_of(*NIGHTLY_IMPORT), exam=exam_of(*questions), changes={"compared": before})
    switched = study.switch_to("lfu")
    assert switched.policy.compared == max(before, len(POLICY_NAMES))
    found = compared(questions, "--set", f"compared={before}")["lfu"]["certified_cap"]
    assert found == sweep(switched.grading).certified_cap == certified


def test_protection_carries_over_to_every_policy(compared):
    found = compared([{"id": "q", "needs": ["new3"]}], "--set", "protect.contains=[new3]")
    assert {one["name"]: one["minimum_cap"] for one in found["policies"]} == dict.fromkeys(POLICY_NAMES, 1)


def test_the_confidence_is_corrected_for_the_number_compared(compared):
    questions = sampled(["used0"] * 29)
    study = Study.open(store_of(*NIGHTLY_IMPORT), exam=exam_of(*questions))
    assert study.cap_by_exam().certified_cap == 1
    assert compared(questions)["default"]["certified_cap"] is None
    note = study.replace(changes={"compared": 13}).cap_by_exam().correction
    assert "about 99.61% (Bonferroni). That takes at least 53 sampled questions, 24 more" in note


def tiny_case(seed):
    draw, ids = random.Random(seed), list("abcdefg")
    records = [
        memory(id, draw.randrange(900), content="x" * draw.randint(1, 6), pinned=draw.random() < 0.15)
        for id in ids
    ]
    records[-1]["deleted_at"] = records[-1]["created_at"]
    questions = [
        {
            "id": n,
            "needs": [draw.sample([*ids, "absent"], draw.randint(1, 2)) for _ in range(draw.randint(1, 2))],
            "forbids": draw.sample(ids, draw.random() < 0.3),
        }
        for n in range(8)
    ]
    return records, questions


def brute_force(live, questions, cap):
    pins = {record["id"] for record in live if record["pinned"]}
    best = 0
    for choice in itertools.product((False, True), repeat=len(live)):
        kept = pins | {record["id"] for record in itertools.compress(live, choice)}
        if kept == pins or sum(len(record["content"]) for record in live if record["id"] in kept) <= cap:
            passes = (
                all(kept & set(group) for group in one["needs"]) and not kept & set(one["forbids"])
                for one in questions
            )
            best = max(best, sum(passes))
    return best


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_ceiling_is_the_best_possible_and_no_policy_exceeds_it(seed):
    records, questions = tiny_case(seed)
    study = Study.open(store_of(*records), policy=Policy(unit="characters", cap=8), exam=exam_of(*questions))
    for best, bound in zip(study.ceiling(600).points, study.ceiling(0).points, strict=True):
        assert (best.passed, best.exact) == (brute_force(records[:-1], questions, best.cap), True)
        assert len(questions) - study.grading.failures(best.cap).height <= best.passed <= bound.passed


def test_each_scope_has_its_own_cap_and_a_ceiling_cut_short_says_so():
    store = store_of(*(memory(id, scope=scope) for scope in "xy" for id in "ab"))
    exam = exam_of(*({"id": id, "scope": scope, "needs": [id]} for scope in "xy" for id in "ab"))
    study = Study.open(store, cap=1, exam=exam)
    assert [(best.cap, best.passed) for best in study.ceiling(600).points] == [(1, 2), (2, 4)]
    assert "at most 4 questions: a bound" in study.ceiling(0).sentence


@pytest.mark.slow
def test_the_command(cli, tmp_path):
    result = cli("compare", "priya", "--cap", 10, "--json").json
    assert {one["name"] for one in result["policies"]} == set(POLICY_NAMES)
    assert result["policies"][0]["passed"] <= next(p["passed"] for p in result["ceiling"] if p["cap"] == 10)
    assert cli("compare", "priya").out.startswith(Study.open("priya").compare().sentence)
    assert cli("compare", "priya", "--between", "default", "nope").code == 2
    (path := tmp_path / "store.jsonl").write_text(jsonl(NIGHTLY_IMPORT))
    out = cli("compare", path, "--cap", 5, "--between", "default", "recency").out
    assert out.startswith("The default and recency policies differ on 4 memories")
    assert "need an exam" in out
