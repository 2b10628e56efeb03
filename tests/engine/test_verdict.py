import pytest

from builders import FADING, exam_of, memory, store_of
from whyforget import Study

RECORDS = (memory("a", 1), memory("b", 2), memory("c", 3), memory("old", 900))


def verdict_on(records, cap, *questions):
    exam = exam_of(*questions) if questions else None
    return Study.open(store_of(*records), policy=FADING, cap=cap, exam=exam).verdict()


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
    assert verdict_on(RECORDS, cap, *questions).headline == headline


def test_faded_and_evicted_are_counted_apart():
    verdict = verdict_on(RECORDS, 2)
    assert (verdict.kept, verdict.evicted, verdict.faded) == (2, 1, 1)
    assert "cap 100% full" in verdict.detail


@pytest.mark.parametrize("cap", [1, 9])
def test_the_count_of_the_faded_goes_under_the_headline(cap):
    verdict = verdict_on(RECORDS, cap)
    assert ("faded" in verdict.headline, "1 faded" in verdict.detail, verdict.tone) == (False, True, "loss")


@pytest.mark.parametrize(("age", "fate"), [(3, "is evicted"), (900, "has faded")])
def test_a_lost_safety_fact_outranks_other_losses_and_a_passing_exam(age, fate):
    nuts = memory("nuts", age, content="Ana is allergic to nuts")
    verdict = verdict_on([*RECORDS[:2], nuts], 1, {"id": "x", "needs": ["a"]})
    assert verdict.headline == f"At 1, a safety fact is lost: “Ana is allergic to nuts” {fate}."


def test_only_a_store_that_loses_nothing_is_good():
    assert verdict_on([memory("a")], 1).tone == "good"


@pytest.mark.slow
def test_commands_and_the_report_say_what_has_faded(cli, tmp_path):
    lead, report = "8 of 26 memories have faded", tmp_path / "report.html"
    for command in (["sweep"], ["report", "-o", report]):
        assert lead in cli(*command, "priya").out
    assert lead in report.read_text()


def test_long_words_give_way_to_keep_the_headline_to_two_lines():
    old = (memory(f"old{number}", 900) for number in range(9))
    questions = ({"id": id, "text": "Why " * 40, "needs": ["b"]} for id in ("q1", "q2"))
    headline = verdict_on([memory("a"), memory("b", 1, content="Long " * 40), *old], 1, *questions).headline
    assert "and 1 other break: “Long Long" in headline
    assert len(headline) <= 160


@pytest.mark.parametrize(
    ("text", "quoted"),
    [("Eats fish.", "Eats fish"), ("Eats fish...", "Eats fish..."), ("Fish?", "Fish?"), (".", ".")],
)
def test_a_quotation_leaves_the_full_stop_to_the_sentence_around_it(text, quoted):
    assert f"“{quoted}”" in verdict_on([memory("a"), memory("b", 1, content=text)], 1).headline


def test_a_reworded_memory_is_a_safety_fact_only_on_the_dates_that_it_says_so():
    versions = [{"content": "Ana is allergic to nuts", "replaced_at": "2025-03-01T00:00:00Z"}]
    reworded = {"id": "b", "content": "Ana likes tea", "created_at": "2025-01-01", "rewordings": versions}
    newer = {"id": "a", "content": "Ana has a bike", "created_at": "2025-01-20"}
    study = Study.open(store_of(newer, reworded), policy="recency", cap=1)
    assert study.replace(as_of="2025-04-01").harm() is None
    assert study.replace(as_of="2025-02-01").harm().what == "At 1, a safety fact is lost"
