"""A redacted report has numbered placeholders for the user's words. Mask uses the same redactor."""

import re
from html import unescape

import pytest

from builders import exam_of, memory, store_of
from whyforget import ReadOptions, Study

LONG = "Ana is allergic to walnuts, and carries an EpiPen wherever she goes. " * 3


def redacted(study):
    return unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", study.report(redact=True).decode()))


def losing(text):
    """A study whose critical question needs this text, which the cap evicts."""
    store = store_of(memory("a", content=text), memory("b", content="Bo likes tea", pinned=True))
    return Study.open(store, cap=1, exam=exam_of({"id": "walnuts", "needs": "a", "critical": True}))


@pytest.mark.slow
def test_a_memory_keeps_its_placeholder_wherever_it_is_cut_short_and_a_questions_id_is_hidden():
    page = redacted(losing(LONG))
    assert not re.search("walnuts|EpiPen|tea\\b", page)
    assert re.search(r"Breaks on losing\s+Text 2\s+yes\s+2\s+no\s+Text 1", page)
    assert re.search(r"Id 1\s+Text 1\s", page)


@pytest.mark.slow
@pytest.mark.parametrize("marks", ["”", "“", "” “", '"', "…\n", "’”."])
def test_no_text_can_end_its_own_quotation(marks):
    assert "hush" not in redacted(losing(f"x{marks}hush"))


@pytest.mark.slow
def test_a_note_on_reading_keeps_only_its_gist(tmp_path):
    (tmp_path / "store.csv").write_text("content,created_at\nAna is vegan,2026-03-04\nBo,hush\n")
    study = Study.open(tmp_path / "store.csv", options=ReadOptions(skip_bad_rows=True))
    assert "hush" in study.notices[0].message
    assert "hush" not in redacted(study)
    assert "Rows that could not be read were skipped." in redacted(study)
