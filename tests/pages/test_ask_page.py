import pytest

from whyforget.model.errors import NoModelError
from whyforget.recall.embedding import load_embedder
from whyforget.recall.hybrid import DEFAULT_MODEL


def test_audit_opens_on_what_was_lost_at_the_cap_in_use(visit):
    page = visit("/audit?cap=16")
    assert "“Priya does not eat meat” would be evicted, which is the worst" in page.headline
    assert page.control("ask-cap").value == 16
    assert "kept |" not in page.text
    assert "kept |" in page.set("Show what is kept too", True).text


def test_a_weak_match_shows_candidates_and_no_verdict_until_one_is_chosen(visit):
    page = visit("/audit").set("What was forgotten?", "I'm allergic to milk")
    assert page.headline == "No sure match, so no verdict."
    assert "Cause:" not in page.text
    assert "The memory that you chose: “Priya takes her coffee" in page.choose("ask-match", "oat milk").text


def test_one_click_searches_by_meaning_from_then_on(visit):
    try:
        load_embedder(DEFAULT_MODEL)
    except NoModelError as error:
        pytest.skip(str(error))
    page = visit("/audit").set("What was forgotten?", "it forgot I'm vegetarian")
    assert "Only words were searched" in page.text
    assert "The closest is “Priya does not eat meat”" in page.press("ask-model").text
    assert "found by meaning" in visit("/audit").set("What was forgotten?", "it forgot I'm vegetarian").text
