import polars as pl
import pytest

from builders import FADING, exam_of, memory, store_of
from whyforget import Study, grade, rank
from whyforget.caps.capacity import Capacity, Fleet
from whyforget.caps.verdict import Verdicts
from whyforget.model.text import quote
from whyforget_dashboard.views.explore.memories import simulated_why

RANKING = rank(store_of(memory("a", 1), memory("b", 2), memory("c", 3), memory("old", 900)), FADING)


@pytest.mark.parametrize(
    ("questions", "cap", "headline"),
    [
        ([], 5, "A cap of 5 memories does not bind: nothing is evicted, and there is room for 2 more."),
        ([], 3, "A cap of 3 memories does not bind: nothing is evicted, and there is no room left."),
        ([], 1, "At 1, “Fact b” and 1 other are evicted."),
        ([{"id": "x", "needs": ["a"]}], 2, "At 2, “Fact c” is evicted."),
        ([{"id": "x", "needs": ["c"]}], 2, "At 2, the x question breaks: “Fact c” is evicted."),
        ([{"id": "x", "needs": ["old"]}], 9, "At 9, the x question fails: “Fact old” has faded."),
        (
            [{"id": "x", "needs": ["c"]}, {"id": "y", "needs": ["old"]}],
            2,
            "At 2, the x question and 1 other fail: “Fact c” is evicted.",
        ),
        (
            [{"id": "x", "forbids": ["b"]}],
            9,
            "At 9, the x question fails: the forbidden “Fact b” is retrievable.",
        ),
    ],
)
def test_the_verdict_names_what_decided_it(questions, cap, headline):
    grading = grade(RANKING, exam_of(*questions)) if questions else None
    assert Verdicts(RANKING, grading).at(cap).headline == headline


def test_faded_and_evicted_are_counted_apart():
    verdict = Verdicts(RANKING).at(2)
    assert (verdict.kept, verdict.evicted, verdict.faded) == (2, 1, 1)
    assert "cap 100% full" in verdict.detail


@pytest.mark.parametrize("cap", [1, 9])
def test_the_count_of_the_faded_goes_under_the_headline(cap):
    for verdict in (Verdicts(RANKING).at(cap), Fleet(RANKING).at(cap)):
        assert ("faded" in verdict.headline, "1 faded" in verdict.detail, verdict.tone) == (
            False,
            True,
            "loss",
        )
    assert Capacity(RANKING).fading == "1 of 4 memories has faded, whatever the cap."


@pytest.mark.parametrize(("age", "fate"), [(3, "is evicted"), (900, "has faded")])
def test_a_lost_safety_fact_outranks_other_losses_and_a_passing_exam(age, fate):
    nuts = memory("nuts", age, content="Ana is allergic to nuts")
    ranking = rank(store_of(memory("a", 1), memory("b", 2), nuts), FADING)
    verdicts = Verdicts(ranking, grade(ranking, exam_of({"id": "x", "needs": ["a"]})))
    assert verdicts.at(1).headline == f"At 1, a safety fact is lost: “Ana is allergic to nuts” {fate}."
    assert verdicts.blamed(1) == "nuts"
    assert Fleet(ranking).at(1).headline == "At 1, 1 safety fact is lost."


def test_only_a_store_that_loses_nothing_is_good():
    ranking = rank(store_of(memory("a")))
    assert (Verdicts(ranking).at(1).tone, Fleet(ranking).at(1).tone) == ("good", "good")


@pytest.mark.slow
def test_commands_and_the_report_say_what_has_faded(cli, tmp_path):
    lead, report = "8 of 26 memories have faded", tmp_path / "report.html"
    for command in (["sweep"], ["report", "-o", report]):
        assert lead in cli(*command, "priya").out
    assert lead in report.read_text()


def test_long_words_give_way_to_keep_the_headline_to_two_lines():
    old = (memory(f"old{number}", 900) for number in range(9))
    ranking = rank(store_of(memory("a"), memory("b", 1, content="Long " * 40), *old))
    exam = exam_of(*({"id": id, "text": "Why " * 40, "needs": ["b"]} for id in ("q1", "q2")))
    headline = Verdicts(ranking, grade(ranking, exam)).at(1).headline
    assert "and 1 other break: “Long Long" in headline
    assert len(headline) <= 160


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
