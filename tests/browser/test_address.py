"""A choice made within a section is still made in a new tab at the same address."""

import re

from playwright.sync_api import expect


def copied(tab, new_tab, parameter):
    expect(tab.page).to_have_url(re.compile(parameter))
    return new_tab().open(tab.page.url)


def test_the_list_of_dormant_users(new_tab, server):
    tab = new_tab().open(f"{server}/?store=support-fleet")
    tab.page.get_by_text("5 dormant", exact=True).click()
    again = copied(tab, new_tab, "part=dormant")
    expect(again.page.get_by_role("radio", name="5 dormant")).to_be_checked()


def test_the_way_of_building_the_exam_until_the_section_changes(new_tab, server):
    tab = new_tab().open(f"{server}/choose?section=Exam")
    tab.page.get_by_text("Random draw").click()
    again = copied(tab, new_tab, "part=Random")
    expect(again.part("exam-work")).to_contain_text("Would the agent need this memory?")
    expect(again.section("Time").page).not_to_have_url(re.compile("part="))


def test_the_summary_that_is_traced(new_tab, server):
    tab = new_tab().open(f"{server}/compaction?store=support-fleet&section=Lineage")
    box = tab.page.get_by_role("combobox", name="Summary")
    first = box.input_value()
    box.click()
    tab.page.get_by_role("option").nth(1).click()
    again = copied(tab, new_tab, "memory=")
    assert again.page.get_by_role("combobox", name="Summary").input_value() == box.input_value() != first


def test_the_topics_of_a_recall(new_tab, server):
    tab = new_tab().open(f"{server}/policies?section=Recall")
    expect(tab.answer).to_contain_text("Halden Freight")
    tab.press("Filter").choose("Only these topics", "diet")
    again = copied(tab, new_tab, "topic=diet")
    expect(again.page.get_by_role("button", name="Filter (on)")).to_be_visible()
    expect(again.answer).to_contain_text(re.compile("First comes .*eat"))


def test_the_date_of_a_users_store(tab, server):
    tab.open(f"{server}/audit?part=2020-01-01")
    expect(tab.page.get_by_text("nothing of this user by that date")).to_be_visible()
