import math
from fractions import Fraction

import numpy as np
import pytest

from builders import FADING, exam_of, memory, store_of
from whyforget import Event, Study

# m1 is the newest and so ranks first: memory mN needs cap N.
LADDER = store_of(*(memory(f"m{n}", n / 10) for n in range(1, 101)))


def sampled(*caps):
    return [{"id": f"q{at}", "needs": [f"m{cap}"], "critical": False} for at, cap in enumerate(caps)]


def decided(*questions, store=LADDER):
    return Study.open(store, policy=FADING, exam=exam_of(*questions)).cap_by_exam()


def test_hand_picked_questions_certify_nothing():
    decision = decided({"id": "a", "needs": ["m20"]}, *sampled(1, 2))
    assert decision.cap == 23
    assert "add 27 more" in decision.certificate_sentence


def test_the_headline_rises_to_the_certified_cap():
    decision = decided(*sampled(*[10] * 28, 60))
    assert (decision.recommended_cap, decision.certified_cap, decision.cap) == (12, 60, 60)
    assert any("pooled" in assumption for assumption in decision.assumptions)


def test_the_headline_stays_under_a_certified_cap_that_reaches_a_forbidden_memory():
    decision = decided({"id": "no", "forbids": ["m30"]}, *sampled(*[10] * 28, 60))
    assert decision.cap == 12
    assert "fails 1 critical question" in decision.warnings[0]


def test_a_certified_cap_that_fails_a_critical_question_is_warned_of():
    decision = decided({"id": "allergy", "needs": ["m80"]}, *sampled(*[10] * 29))
    assert (decision.certified_cap, decision.cap) == (10, 92)
    assert decision.warnings == ("The certified cap alone, 10 memories, fails 1 critical question.",)


def test_critical_questions_lead_the_breaking_points():
    decision = decided(*sampled(5, 90), {"id": "allergy", "needs": ["m3", "m7"]})
    assert decision.breaking_points().select("id", "memory_id").rows() == [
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


def test_margins_are_exact():
    study = Study.open(LADDER, exam=exam_of(*sampled(100))).replace(margin=0.1)
    assert study.cap_by_exam().recommended_cap == 110  # floats give 110.00000000000001


@pytest.mark.parametrize(
    ("target", "sizes"), [("0.5", (4, 5, 8, 69)), ("0.9", (28, 29, 45, 46)), ("0.95", (58, 59, 93))]
)
def test_the_certified_cap_follows_the_binomial(target, sizes):
    study, share = Study.open(LADDER).replace(target=float(target)), Fraction(target)
    for n in sizes:
        mass = [math.comb(n, hits) * share**hits * (1 - share) ** (n - hits) for hits in range(n)]
        least = next((k for k in range(1, n + 1) if sum(mass[:k]) >= Fraction(19, 20)), None)
        assert study.replace(exam=exam_of(*sampled(*range(1, n + 1)))).cap_by_exam().certified_cap == least


def test_a_question_that_no_cap_saves_counts_against_the_certificate():
    assert decided(*sampled(*range(1, 29), "issing")).certified_cap is None


@pytest.mark.parametrize("questions", [29, 60, 100])
def test_the_certified_cap_holds_as_often_as_it_claims(questions):
    """Needs are uniform on 1 to 10,000, so a cap holds for 90% of all questions from 9,000 up."""
    place = decided(*sampled(*range(1, questions + 1))).certified_cap
    trials = np.sort(np.random.default_rng(questions).integers(1, 10_001, size=(2000, questions)))
    held, just_passing = (np.mean(trials[:, at - 1] >= 9000) for at in (place, -(-questions * 9 // 10)))
    assert 0.935 <= held <= 0.995  # 95% less three standard errors, and not a cap that merely keeps all
    assert just_passing < 0.65


def test_pruning_by_age_loses_the_allergy_unless_it_is_pinned():
    store = store_of(
        memory("allergy", 50, content="Allergic to penicillin"), *(memory(f"m{n}", n) for n in range(1, 50))
    )
    study = Study.open(store, policy="recency", cap=10, exam=exam_of({"id": "allergy", "needs": ["allergy"]}))
    assert (study.check().failures["id"].to_list(), study.check().minimum_cap) == (["allergy"], 50)
    pinned = study.replace(what_ifs=[Event("", "allergy", "pin")])
    before, after = (set(each.memories().filter(status="kept")["id"]) for each in (study, pinned))
    assert (after - before, before - after) == ({"allergy"}, {"m10"})
