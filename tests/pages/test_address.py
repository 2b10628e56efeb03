"""A choice made within a section is still made in a new tab at the same address."""

import re

from builders import jsonl, memory


def test_the_list_of_dormant_users(visit):
    page = visit("/?store=support-fleet")
    lists = page.offering("5 dormant")
    assert "part=dormant" in page.choose(lists, "5 dormant").address
    assert visit(page.address).control(lists).value == "dormant"


def test_the_way_of_building_the_exam_until_the_section_changes(visit):
    page = visit("/choose?section=Exam").choose("exam-way", "Random draw")
    assert "part=Random" in page.address
    again = visit(page.address)
    assert "Would the agent need this memory?" in again.part("exam-work")
    assert "part=" not in again.section("Time").address


def test_the_summary_that_is_traced(visit):
    page = visit("/compaction?store=support-fleet&section=Lineage")
    assert page.control("Summary").index == 0
    assert "memory=" in page.choose("Summary", page.control("Summary").options[1]).address
    assert visit(page.address).control("Summary").index == 1


def test_the_topics_of_a_recall(visit):
    page = visit("/policies?section=Recall")
    assert "Halden Freight" in page.headline
    assert "topic=diet" in page.choose("Only these topics", "diet").address
    again = visit(page.address)
    assert "Filter (on)" in again.text
    assert re.search("First comes .*eat", again.headline)


def test_the_date_of_a_users_store(visit):
    assert "nothing of this user by that date" in visit("/audit?as_of=2020-01-01").text


def test_an_error_in_the_address_goes_with_the_next_move(visit):
    page = visit("/compaction?rounds=many")
    assert "rounds=many cannot be used" in page.errors[0]
    assert "3 of 26" in page.set("Rounds", 5).text
    assert not page.errors


def test_the_terms_of_the_answer(visit):
    page = visit("/choose").choose("grounds", "Target").set("margin", 1.0)
    assert visit(page.address).control("margin").value == 1


def test_a_refresh_under_mask_says_that_the_protected_topics_are_gone(visit):
    page = visit('/?cap=10&set=protect.topics=["diet"]').set("Mask", True)
    assert ("diet" in page.address, page.part("lost")) == (False, "")
    page = visit(page.address)
    assert "protected topics" in page.part("lost")
    page = visit(page.go_to("choose").set("current-cap", 12).address)
    assert "protected topics" in page.part("lost")
    assert not visit(page.press("Go on without").address).part("lost")


def test_a_refresh_shows_no_other_store_in_place_of_an_upload(visit, tmp_path):
    (path := tmp_path / "mine.jsonl").write_text(jsonl([memory(name) for name in "abcde"]))
    page = visit("/?cap=2").upload("Store files", path)
    again = visit(visit(page.address).address)
    assert "not open in this tab" in again.headline
    assert again.upload("Store files", path).headline == page.headline
    assert visit(page.address).press("Open priya (sample) instead").headline == visit().headline
