"""A choice made within a section is still made in a new tab at the same address."""

import re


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
    assert "After 5 rounds" in page.set("Rounds", 5).headline
    assert not page.errors
