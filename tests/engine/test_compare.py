import itertools
import random
from fractions import Fraction

import pytest

from builders import POLICY_NAMES, exam_of, jsonl, memory, store_of
from whyforget import Policy, Study, grade, rank, sweep
from whyforget.caps.ceiling import Best, Ceiling, ceiling
from whyforget.caps.sweep import corrected, corrected_decimal, correction_note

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
    assert [result.leaderboard.by_name[name].minimum_cap for name in ("default", "recency")] == [2, 7]
    assert result.sentence == "At a cap of 5 memories, default passes 1 of 1 question; recency passes 0."
    assert study.replace(cap=7).compare().sentence == (
        "At a cap of 7 memories, default ties on critical questions, "
        "and passes the exam from 2 memories; recency needs 7 memories."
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
    leaderboard = study.compare().leaderboard.by_name
    assert (leaderboard["recency"].at(5), leaderboard["default"].at(5)) == (3, 2)
    assert "recency" not in study.compare().better
    theirs = study.replace(policy="recency").compare()
    assert "default" in theirs.better
    assert theirs.sentence.endswith("passes 1 of 1 critical question; recency passes 0.")


@pytest.mark.slow
@pytest.mark.parametrize("cap", [20, 66])
def test_headline_table_rival_and_command_follow_one_rule(cli, cap):
    result = Study.open("sample:support-fleet", cap=cap).compare()
    printed = cli("compare", "support-fleet", "--cap", cap, "--time-limit", 0, "--json").json
    assert result.better == printed["better"] == ["informative"]
    assert result.names == tuple(printed["between"]["names"]) == ("default", "informative")
    assert result.sentence == printed["answer"]
    assert result.sentence.startswith(f"At a cap of {cap} memories, informative ")
    assert result.leaderboard.table(cap)["policy"].to_list() == [one["name"] for one in printed["policies"]]


@pytest.mark.parametrize("compared", [1, 40])
def test_the_certified_cap_in_a_comparison_is_the_one_after_switching(compared):
    study = Study.open("sample:support-fleet", changes={"compared": compared})
    for name in ("informative", "lfu"):
        switched = study.switch_to(name)
        assert switched.policy.compared == max(compared, len(POLICY_NAMES))
        assert study.compare().leaderboard.by_name[name].certificate == sweep(switched.grading).certificate


def test_protection_carries_over_to_every_policy():
    policy, exam = Policy(protect={"contains": ["new3"]}), exam_of({"id": "q", "needs": ["new3"]})
    leaderboard = (
        Study.open(store_of(*NIGHTLY_IMPORT), policy=policy, exam=exam).compare().leaderboard.by_name
    )
    assert {name: one.minimum_cap for name, one in leaderboard.items()} == dict.fromkeys(POLICY_NAMES, 1)


def test_the_confidence_is_corrected_for_the_number_compared():
    assert corrected(0.95, 13) == Fraction(259, 260)
    assert corrected_decimal(0.95, 13) == 0.996154
    assert "at least 53 sampled questions, 24 more" in correction_note(0.9, 0.95, 13)
    ranking = rank(store_of(*NIGHTLY_IMPORT))
    exam = exam_of(*({"id": n, "needs": ["used0"], "critical": False} for n in range(29)))
    assert sweep(grade(ranking, exam)).certified_cap == 1
    assert (
        Study.open(ranking.store, exam=exam).compare().leaderboard.by_name["default"].certificate.cap is None
    )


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


@pytest.mark.parametrize("seed", range(8))
def test_the_ceiling_is_the_best_possible_and_no_policy_exceeds_it(seed):
    records, questions = tiny_case(seed)
    ranking, exam = rank(store_of(*records), Policy(unit="characters")), exam_of(*questions)
    caps, grading = (1, 4, 8, 13, 40), grade(ranking, exam)
    best = [Best(cap, brute_force(records[:-1], questions, cap), True) for cap in caps]
    assert ceiling(grading, caps, 600) == best
    leaderboard = (
        Study.open(ranking.store, policy=ranking.policy, exam=exam).compare().leaderboard.by_name.values()
    )
    for point, bound in zip(best, ceiling(grading, caps, 0), strict=True):
        assert max(one.at(point.cap) for one in leaderboard) <= point.passed <= bound.passed


def test_each_scope_has_its_own_cap_and_a_ceiling_cut_short_says_so():
    store = store_of(*(memory(id, scope=scope) for scope in "xy" for id in "ab"))
    exam = exam_of(*({"id": id, "scope": scope, "needs": [id]} for scope in "xy" for id in "ab"))
    grading = grade(rank(store), exam)
    assert ceiling(grading, [1], 600) == [Best(1, 2, True)]
    assert "at most 4 questions: a bound" in Ceiling(ceiling(grading, [1], 0), 1).sentence


def test_the_command(cli, tmp_path):
    result = cli("compare", "priya", "--cap", 10, "--json").json
    assert {one["name"] for one in result["policies"]} == set(POLICY_NAMES)
    assert result["policies"][0]["passed"] <= next(p["passed"] for p in result["ceiling"] if p["cap"] == 10)
    assert cli("compare", "priya").out.startswith("At a cap of 20 memories, ")
    assert cli("compare", "priya", "--between", "default", "nope").code == 2
    (path := tmp_path / "store.jsonl").write_text(jsonl(NIGHTLY_IMPORT))
    out = cli("compare", path, "--cap", 5, "--between", "default", "recency").out
    assert out.startswith("default and recency differ on 4 memories")
    assert "need an exam" in out
