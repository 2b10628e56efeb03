import re

import pytest

from complaint import write_files
from whyforget import Study


def test_audit_opens_on_what_was_lost_at_the_cap_in_use(visit):
    page = visit("/audit?cap=16")
    assert page.headline == "“Priya does not eat meat” would be evicted."
    assert page.control("ask-cap").value == 16
    assert "kept |" not in page.text
    assert "kept |" in page.set("Show what is kept too", True).text


def test_a_weak_match_shows_candidates_and_no_verdict_until_one_is_chosen(visit):
    page = visit("/audit").set("What was forgotten?", "I'm allergic to milk")
    assert page.headline == "No sure match, so no verdict."
    assert "Cause:" not in page.text
    assert "The memory that you chose: “Priya takes her coffee" in page.choose("ask-match", "oat milk").text


def test_one_click_searches_by_meaning_from_then_on(visit):
    if "meaning" not in Study.open("priya").ask("vegetarian", hybrid=True).searched:
        pytest.skip("the model is not here")
    page = visit("/audit").set("What was forgotten?", "it forgot I'm vegetarian")
    assert "The closest is" not in page.text
    assert re.search("The closest is .*meat", page.press("ask-model").text)
    assert "found by meaning" in visit("/audit").set("What was forgotten?", "it forgot I'm vegetarian").text


def test_each_complaint_and_each_user_gets_an_answer_of_their_own(visit, tmp_path):
    page = visit("/audit").upload("Store files", *write_files(tmp_path))
    assert "Stored throughout March 2026" in page.set("What was forgotten?", "green tea in March").headline
    assert "Not found" in page.set("What was forgotten?", "shellfish").headline
    assert "Deleted on 2 Mar 2026" in page.choose("ask-user", "ben").headline
