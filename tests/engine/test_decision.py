from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from builders import FADING, exam_of, memory, store_of
from whyforget import Event, Policy, cut, grade, rank, sweep
from whyforget.caps.decision import decide
from whyforget.caps.sweep import certify
from whyforget.policy.plan import moves

# m1 is the newest and so ranks first: memory mN needs cap N.
LADDER = store_of(*(memory(f"m{n}", n / 10) for n in range(1, 101)))


def sampled(*caps):
    return [{"id": f"q{at}", "needs": [f"m{cap}"], "critical": False} for at, cap in enumerate(caps)]


def decided(*questions, store=LADDER):
    return decide(sweep(grade(rank(store, FADING), exam_of(*questions))))


def test_hand_picked_questions_certify_nothing():
    decision = decided({"id": "a", "needs": ["m20"]}, *sampled(1, 2))
    assert decision.cap == 23
    assert "add 27 more" in decision.certificate_sentence


def test_the_headline_rises_to_the_certified_cap():
    decision = decided(*sampled(*[10] * 28, 60))
    assert (decision.sweep.recommended_cap, decision.sweep.certified_cap, decision.cap) == (12, 60, 60)
    assert any("pooled" in assumption for assumption in decision.assumptions)


def test_the_headline_stays_under_a_certified_cap_that_reaches_a_forbidden_memory():
    decision = decided({"id": "no", "forbids": ["m30"]}, *sampled(*[10] * 28, 60))
    assert decision.cap == 12
    assert "fails 1 critical question" in decision.warnings[0]


def test_a_certified_cap_that_fails_a_critical_question_is_warned_of():
    decision = decided({"id": "allergy", "needs": ["m80"]}, *sampled(*[10] * 29))
    assert (decision.sweep.certified_cap, decision.cap) == (10, 92)
    assert decision.warnings == ("The certified cap alone, 10 memories, fails 1 critical question.",)


def test_critical_questions_lead_the_breaking_points():
    grading = decided(*sampled(5, 90), {"id": "allergy", "needs": ["m3", "m7"]}).sweep.grading
    assert decide(sweep(grading)).breaking_points().select("id", "memory_id").rows() == [
        ("allergy", "m7"),
        ("q1", "m90"),
        ("q0", "m5"),
    ]


def test_questions_that_no_cap_can_save_are_set_apart_with_a_reason():
    store = store_of(memory("new"), memory("ok", 1), memory("old", 900), memory("was", superseded_by="new"))
    questions = [{"id": need, "needs": [need]} for need in ("old", "was", "typo", "ok")]
    decision = decided(*questions, {"id": "both", "needs": ["ok"], "forbids": ["new"]}, store=store)
    reasons = dict(decision.unsavable().select("id", "reason").rows())
    assert reasons == {"old": "faded", "was": "retired", "typo": "missing", "both": "conflict"}
    assert decision.cap is None
    assert "4 questions" in decision.sentence


def test_a_cap_costs_the_tokens_that_it_keeps():
    assert decided(*sampled(2, 9)).costs().filter(name="minimum").rows() == [("minimum", 9, 2, 18)]


@pytest.mark.parametrize("questions", [29, 60, 200])
def test_the_certified_cap_holds_as_often_as_it_claims(questions):
    """Needs are uniform on 1 to 10,000, so a cap holds for 90% of all questions from 9,000 up."""
    trials = np.random.default_rng(questions).integers(1, 10_001, size=(2000, questions))
    caps = [certify(pl.Series(trial), Fraction(9, 10), Fraction(95, 100)).cap for trial in trials]
    held = np.mean(np.array(caps) >= 9000)
    just_passing = np.mean(np.sort(trials)[:, -(-questions * 9 // 10) - 1] >= 9000)
    assert 0.935 <= held <= 0.995  # 95% less three standard errors, and not a cap that merely keeps all
    assert just_passing < 0.65


def test_pruning_by_age_loses_the_allergy_unless_it_is_pinned():
    store = store_of(
        memory("allergy", 50, content="Allergic to penicillin"), *(memory(f"m{n}", n) for n in range(1, 50))
    )
    policy = Policy(name="recency", cap=10)
    before = rank(store, policy)
    grading = grade(before, exam_of({"id": "allergy", "needs": ["allergy"]}))
    assert grading.failures(10)["memory"].to_list() == ["Allergic to penicillin"]
    assert sweep(grading).minimum_cap == 50
    moved = moves(cut(before), cut(rank(store, policy, events=[Event("", "allergy", "pin")])))
    assert (moved.came_in["id"].to_list(), moved.went_out["id"].to_list()) == (["allergy"], ["m10"])
