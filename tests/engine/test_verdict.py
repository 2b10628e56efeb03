import polars as pl
import pytest

from builders import FADING, exam_of, memory, store_of
from whyforget import Study, grade, rank
from whyforget.caps.capacity import Capacity, Fleet
from whyforget.caps.verdict import TWO_LINES, Verdicts
from whyforget.model.text import quote
from whyforget_dashboard.views.explore.memories import simulated_why

RANKING = rank(store_of(memory("a", 1), memory("b", 2), memory("c", 3), memory("old", 900)), FADING)


@pytest.mark.parametrize(
    ("questions", "cap", "headline"),
    [
        ([], 5, "A cap of 5 memories does not bind: nothing is evicted, and there is room for 2 more."),
        ([], 3, "A cap of 3 memories does not bind: nothing is evicted, and there is no room left."),
        ([], 1, "At a cap of 1 memory, 2 are evicted, starting with “Fact b”."),
        ([{"id": "x", "needs": ["a"]}], 2, "2 memories, 1 is evicted, but the question passes."),
        ([{"id": "x", "needs": ["c"]}], 2, "and the x question breaks, because “Fact c” is evicted."),
        ([{"id": "x", "needs": ["old"]}], 9, "Still, the x question fails, because “Fact old” has faded."),
        (
            [{"id": "x", "needs": ["c"]}, {"id": "y", "needs": ["old"]}],
            2,
            "2 of 2 questions fail; the cap breaks the x question, because “Fact c” is evicted.",
        ),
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


@pytest.mark.parametrize(("cap", "leads"), [(9, True), (3, True), (2, False), (1, False)])
def test_the_larger_loss_comes_first(cap, leads):
    lead = "1 of 4 memories has faded, whatever the cap. "
    for verdict in (Verdicts(RANKING).at(cap), Fleet(RANKING).at(cap)):
        assert (verdict.headline.startswith(lead), verdict.tone) == (leads, "loss")
    assert Capacity(RANKING).faded_lead(cap) == lead * leads
    assert Capacity(RANKING).headline.startswith(lead)


def test_only_a_store_that_loses_nothing_is_good():
    ranking = rank(store_of(memory("a")))
    assert (Verdicts(ranking).at(1).tone, Fleet(ranking).at(1).tone) == ("good", "good")


@pytest.mark.slow
def test_commands_and_the_report_say_what_has_faded(cli, tmp_path):
    lead, report = "8 of 26 memories have faded", tmp_path / "report.html"
    for command in (["plan"], ["sweep"], ["report", "-o", report]):
        assert lead in cli(*command, "priya").out
    assert lead in report.read_text()


def test_long_words_give_way_to_keep_the_headline_to_two_lines():
    old = (memory(f"old{number}", 900) for number in range(9))
    ranking = rank(store_of(memory("a"), memory("b", 1, content="Long " * 40), *old))
    exam = exam_of(*({"id": id, "text": "Why " * 40, "needs": ["b"]} for id in ("q1", "q2")))
    headline = Verdicts(ranking, grade(ranking, exam)).at(1).headline
    assert "2 of 2 questions break, one of them because “Long Long" in headline
    assert len(headline) <= TWO_LINES


@pytest.mark.slow
@pytest.mark.parametrize("cap", [5, 20, 500])
def test_a_user_hit_worst_opens_on_the_memory_that_the_headline_names(cap):
    fleet = Study.open("sample:support-fleet", policy=FADING, cap=cap)
    worst = fleet.users().filter(pl.col("failing") > 0)["scope"][:3]
    assert len(worst)
    for user in worst:
        study = fleet.replace(scope=user)
        assert quote(simulated_why(study, None).content, 30)[:-2] in study.verdict().headline


def test_a_quotation_leaves_the_full_stop_to_the_sentence_around_it():
    assert [quote(text) for text in ("Eats fish.", "Eats fish...", "Fish?", ".")] == [
        "“Eats fish”",
        "“Eats fish...”",
        "“Fish?”",
        "“.”",
    ]
