import math
from fractions import Fraction

import polars as pl
import pytest

from builders import FADING, exam_of, memory, store_of
from whyforget import Exam, grade, rank, sweep
from whyforget.caps.sweep import certify, order_statistic, with_margin


@pytest.fixture(scope="module")
def ranking():
    texts = {"a": "No MEAT", "b": "Allergic to nuts", "c": "Likes C++"}
    live = [memory(id, age, content=text) for age, (id, text) in enumerate(texts.items())]
    return rank(store_of(*live, memory("faded", 900), memory("gone", retired_as="deleted")), FADING)


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ([["a"], ["c"]], (3, None)),
        ([["c", "b", "nobody"]], (2, None)),
        ([[{"contains": "allerg"}]], (2, None)),
        ([[{"contains": "c++"}]], (3, None)),
        ([[{"contains": "eat"}]], (None, "missing")),
        ([["a"], ["nobody"]], (None, "missing")),
        ([["faded"]], (None, "faded")),
        ([["gone"]], (None, "retired")),
    ],
)
def test_needs(ranking, needs, expected):
    graded = grade(ranking, exam_of({"id": "q", "needs": needs}))
    assert graded.questions.select("needs_cap", "reason").row(0) == expected


def test_a_forbid_closes_the_range_and_lowers_the_recommendation(ranking):
    swept = sweep(grade(ranking, exam_of({"id": "q", "needs": "b", "forbids": "c"})))
    assert [swept.meets(cap) for cap in (1, 2, 3)] == [False, True, False]
    assert swept.recommended_cap == 2
    assert "Lowered from 3" in swept.recommended_note


def test_a_rule_is_a_question_for_each_live_match_in_every_scope():
    records = [memory(id, scope=scope, topic="diet") for scope, id in ("xa", "xb", "ya")]
    store = store_of(*records, memory("old", topic="diet", retired_as="deleted"))
    rules = [{"id": "food", "topics": "diet"}, {"id": "idle", "types": "rule"}]
    graded = grade(rank(store), Exam(must_keep=rules))
    assert graded.questions.select("scope", "needs_cap").rows() == [("x", 1), ("x", 2), ("y", 1)]
    assert [notice.kind for notice in graded.notices] == ["unmatched-rule"]


def test_margins_are_exact():
    assert with_margin(100, 0.1) == 110  # floats give 110.00000000000001


@pytest.mark.parametrize("target", [Fraction(1, 2), Fraction(9, 10), Fraction(19, 20)])
def test_the_order_statistic_follows_the_binomial(target):
    confidence = Fraction(19, 20)
    for n in range(70):
        mass = [math.comb(n, hits) * target**hits * (1 - target) ** (n - hits) for hits in range(n)]
        least = next((k for k in range(1, n + 1) if sum(mass[:k]) >= confidence), None)
        assert order_statistic(n, target, confidence) == least


def test_a_certificate_takes_29_questions_that_can_pass():
    usual = Fraction(9, 10), Fraction(19, 20)
    assert certify(pl.Series(range(1, 30)), *usual).cap == 29
    assert "add 1 more" in certify(pl.Series(range(1, 29)), *usual).reason
    assert certify(pl.Series([None, *range(1, 29)]), *usual).cap is None


def test_a_phrase_is_found_across_any_spacing_and_only_at_the_start_of_a_word():
    store = store_of(memory("a", content="Does  not\neat meat"), memory("b", content="Cannot eat"))
    needs = [
        {"id": phrase, "needs": [[{"contains": phrase}]]} for phrase in ("not eat", "ot eat", "not  EAT m")
    ]
    graded = grade(rank(store), Exam(questions=needs)).questions
    assert graded["needs_cap"].is_not_null().to_list() == [True, False, True]
