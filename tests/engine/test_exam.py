import pytest

from builders import FADING, exam_of, memory, store_of
from whyforget import Exam, grade, rank, sweep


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


def test_a_phrase_is_found_across_any_spacing_and_only_at_the_start_of_a_word():
    store = store_of(memory("a", content="Does  not\neat meat"), memory("b", content="Cannot eat"))
    needs = [
        {"id": phrase, "needs": [[{"contains": phrase}]]} for phrase in ("not eat", "ot eat", "not  EAT m")
    ]
    graded = grade(rank(store), Exam(questions=needs)).questions
    assert graded["needs_cap"].is_not_null().to_list() == [True, False, True]
