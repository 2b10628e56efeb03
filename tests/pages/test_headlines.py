"""What every page opens with."""

import pytest

from builders import jsonl, memory
from whyforget import Study

COUNTING = [
    "/store?",
    "/choose?section=Time",
    "/policies?section=Lifespans",
    "/choose?section=Defend",
    "/compaction?section=Summary",
]
DATED = [*COUNTING, "/choose?", "/audit?", "/policies?", "/policies?section=Recall", "/compaction?"]


@pytest.mark.parametrize("address", COUNTING)
def test_a_broken_question_outranks_a_count(visit, address):
    harm = Study.open("priya", cap=16).harm()
    assert harm.sentence == Study.open("priya", cap=16).verdict().headline
    assert visit(f"{address}&store=priya&cap=16").headline == harm.sentence
    assert "Priya does not eat meat" not in visit(f"{address}&store=priya&cap=20").headline


def test_the_cap_to_set_follows_what_the_current_one_breaks(visit):
    assert (
        visit("/choose?store=priya&cap=16").headline
        == "At 16, the diet question breaks. Set the cap to 20 memories."
    )
    assert visit("/choose?store=priya&cap=20").headline == Study.open("priya").benefit().headline


def test_a_comparison_names_the_question(visit):
    assert "the diet question fails under default, but not" in visit("/policies?store=priya&cap=16").headline


def test_with_no_exam_a_lost_safety_fact_leads(visit, tmp_path):
    rows = [memory("a", content="Ana is allergic to nuts"), memory("b", content="Ana likes tea", pinned=True)]
    (path := tmp_path / "ana.jsonl").write_text(jsonl(rows))
    page = visit("/choose?cap=1").upload("Store files", path)
    assert page.headline == "At 1, a safety fact is lost: “Ana is allergic to nuts” is evicted."
    assert Study.open(path, cap=2).harm() is None


@pytest.mark.parametrize("address", DATED)
def test_a_date_past_the_record_is_headlined_as_a_forecast(visit, address):
    assert visit(f"{address}&store=priya&as_of=2026-09-01").headline.startswith("Forecast for 1 Sep 2026: ")


def test_defend_speaks_of_the_cap_that_its_buttons_act_on(visit):
    page = visit("/choose?store=priya&cap=18&section=Defend")
    assert page.headline == "The current cap, 18 memories, passes the exam."


def test_a_safety_fact_that_is_gone_or_compacted_away_leads(serve, visit, tmp_path):
    rows = [memory(f"m{n}", 9 - n) for n in range(4)]
    (old := tmp_path / "old.jsonl").write_text(
        jsonl([*rows, memory("x", 1, content="Ana is allergic to nuts")])
    )
    (new := tmp_path / "new.jsonl").write_text(jsonl([*rows, memory("y", 0)]))
    page = visit("/audit?section=Changes").upload("Store files", old, new)
    assert page.headline == "A safety fact is gone: “Ana is allergic to nuts”."
    page = visit("/compaction").upload("Store files", old)
    assert page.headline == "Compaction loses a safety fact: “Ana is allergic to nuts”."
