import pytest

from builders import exam_of, memory, store_of
from whyforget import grade, rank
from whyforget.analysis.cap_frames import CapFrames
from whyforget.exam.verdict import Verdicts
from whyforget.model.text import quote

RANKING = rank(store_of(memory("a", 1), memory("b", 2), memory("c", 3), memory("old", 900)))


@pytest.mark.parametrize(
    ("questions", "cap", "headline"),
    [
        ([], 5, "Cap 5 does not bind: nothing is evicted, and there is room for 2 more memories."),
        ([], 3, "Cap 3 does not bind: nothing is evicted, and there is no room left."),
        ([], 1, "At cap 1, 2 more memories are forgotten, starting with “Fact b”."),
        ([{"id": "x", "needs": ["a"]}], 2, "At cap 2, 1 more memory is forgotten, but the question passes."),
        ([{"id": "x", "needs": ["c"]}], 2, "and the x question breaks, because “Fact c” is evicted."),
        ([{"id": "x", "needs": ["old"]}], 9, "Still, the x question fails, because “Fact old” has faded."),
        ([{"id": "x", "forbids": ["b"]}], 9, "because the forbidden “Fact b” is retrievable."),
    ],
)
def test_the_verdict_names_what_decided_it(questions, cap, headline):
    grading = grade(RANKING, exam_of(*questions)) if questions else None
    assert Verdicts(RANKING, grading).at(cap).headline.endswith(headline)


def test_faded_and_evicted_are_counted_apart():
    verdict = Verdicts(RANKING).at(2)
    assert (verdict.kept, verdict.evicted, verdict.faded) == (2, 1, 1)
    assert "cap 100% full" in verdict.detail


def test_a_frame_shows_the_memories_either_side_of_the_cut():
    shown = CapFrames(RANKING, None).at(2)["memories"]
    assert [row["status"] for row in shown] == ["kept", "kept", "evicted", "faded"]


def test_a_quotation_leaves_the_full_stop_to_the_sentence_around_it():
    assert [quote(text) for text in ("Eats fish.", "Eats fish...", "Fish?", ".")] == [
        "“Eats fish”",
        "“Eats fish...”",
        "“Fish?”",
        "“.”",
    ]
