"""A slider draws only its own section again. What stands above it must still be true."""

import re

from playwright.sync_api import expect

from builders import jsonl, memory
from driving import serving


def test_the_bar_says_that_a_weight_was_edited_and_that_it_was_reset(tab, server):
    tab.open(server).slider("Weight of use").press("ArrowRight")
    expect(tab.part("policy")).to_contain_text("(edited)")
    tab.settle().press("Reset")
    expect(tab.part("policy")).not_to_contain_text("(edited)")


def test_a_new_unit_converts_the_cap_that_the_slider_last_set(new_tab, server):
    def in_tokens(tab):
        tab.press("Policy: default").page.get_by_text("tokens", exact=True).click()
        expect(tab.page).to_have_url(re.compile("unit=tokens"))
        return tab.page.url

    dragged = new_tab().open(server)
    dragged.drag("Cap", 5)
    assert in_tokens(dragged.release()) == in_tokens(new_tab().open(f"{server}/?cap=5"))


def test_an_error_goes_with_the_next_move(tab, server):
    tab.open(f"{server}/compaction?rounds=many")
    expect(tab.page.get_by_role("alert")).to_contain_text("rounds=many cannot be used")
    tab.slider("Rounds").press("ArrowRight")
    expect(tab.answer).to_contain_text("After 5 rounds")
    expect(tab.page.get_by_role("alert")).to_have_count(0)


def test_the_mask_holds_while_a_slider_moves(tab, server):
    tab.open(f"{server}/compaction?mask=True").slider("Rounds").press("ArrowRight")
    expect(tab.answer).to_contain_text("After 5 rounds")
    expect(tab.settle().page.locator("body")).to_contain_text("Text ")
    expect(tab.page.locator("body")).not_to_contain_text("Priya")


def test_an_erasure_elsewhere_takes_effect_with_the_next_move(tab, cli, tmp_path):
    workspace, path = ("--workspace", tmp_path / "workspace.db"), tmp_path / "store.jsonl"
    path.write_text(jsonl([memory("a"), memory("b", content="The locker code is 4711")]))
    assert cli("import", path, "--name", "bot", *workspace).code == 0
    with serving(*workspace) as address:
        tab.open(address).upload("Store files", path)
        expect(tab.part("cap")).to_contain_text("locker")
        assert cli("erase", "bot", "b", "--reason", "Asked to", "--yes", *workspace).code == 0
        tab.slider("Cap").press("ArrowLeft")
        expect(tab.page.get_by_text("A memory was erased")).to_be_visible()
        expect(tab.part("cap")).not_to_contain_text("locker")


def test_the_bar_and_the_date_slider_follow_each_other(tab, server):
    tab.open(f"{server}/policies?section=Time&as_of=2026-01-01").slider("As-of date").press("ArrowRight")
    expect(tab.answer).to_contain_text("On 2 Jan 2026")
    expect(tab.part("as-of")).to_contain_text("As of 2 Jan 2026")
    expect(tab.page).to_have_url(re.compile("as_of=2026-01-02"))

    tab.settle().press("As of 2 Jan 2026").page.get_by_text("Latest", exact=True).click()
    expect(tab.page.get_by_role("button", name="Reset the date")).to_be_disabled()
    expect(tab.answer).not_to_contain_text("2 Jan 2026")


def test_the_date_slider_works_in_the_tour_which_has_no_bar(tab, server):
    tab.open(server).press("Tour").go_to("Policies").section("Time").slider("As-of date").press("ArrowLeft")
    expect(tab.page).to_have_url(re.compile("as_of="))
    tab.settle().press("Reset the date")
    expect(tab.page).not_to_have_url(re.compile("as_of="))
    expect(tab.page.get_by_test_id("stException")).to_have_count(0)
