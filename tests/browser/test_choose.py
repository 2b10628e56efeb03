import re
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect


def test_the_fleet_sample_has_a_certified_cap_with_its_assumptions(at):
    tab = at("/choose?store=support-fleet")
    expect(tab.page.get_by_text(re.compile(r"The certified cap is \d+"))).to_be_in_viewport()
    tab.page.get_by_text("What this assumes").click()
    expect(tab.page.get_by_text("not each user, and not new users")).to_be_in_viewport()


def test_the_terms_are_in_view_with_the_cap_that_they_move_and_the_new_chart_hovers(at):
    tab = at("/choose")
    tab.part("grounds").get_by_text("Target, margin and confidence").click()
    margin = tab.settle().slider("Margin")
    margin.press("End")
    expect(tab.page.locator(".wf-answer").first).to_contain_text("34 memories")
    expect(tab.answer).to_be_in_viewport()
    expect(tab.part("margin")).to_be_in_viewport(ratio=1)

    point = tab.settle().part("sweep").locator(".js-line").bounding_box()
    tab.page.mouse.move(point["x"] + 2, point["y"] + point["height"] - 2, steps=3)
    expect(tab.part("sweep").locator(".hovertext")).to_have_text("cap of 1 memories: 0 of 2 critical")
    assert "margin=1" in tab.page.url


@pytest.mark.parametrize("held_ms", [0, 700])
def test_a_cap_typed_without_enter_is_the_one_downloaded(at, held_ms):
    tab = at("/choose?section=Defend")
    tab.part("current-cap").locator("input").fill("12")
    tab.page.get_by_role("button", name="Download…").click(delay=held_ms)
    expect(tab.settle().page.get_by_role("dialog")).to_contain_text("These are for a cap of 12 memories")
    files = []
    for label in ("Download the policy", "Download the report"):
        with tab.page.expect_download() as download:
            tab.press(label)
        files.append(Path(download.value.path()).read_text())
    assert tomllib.loads(files[0])["cap"] == 12
    assert "This report examines a cap of 12 memories" in files[1]
    tab.page.keyboard.press("Escape")  # though the dialog has lost the focus
    expect(tab.page.get_by_role("dialog")).to_have_count(0)


def test_a_double_click_on_a_section_opens_it(at):
    tab = at("/choose")
    tab.page.get_by_text("Defend", exact=True).first.dblclick()
    expect(tab.page).to_have_url(re.compile("section=Defend"))
    expect(tab.settle().page.get_by_text("Keep it defended in CI")).to_be_visible()


def test_a_double_click_marks_one_memory_and_wording_typed_without_enter_is_downloaded(at):
    tab = at("/choose?store=priya&section=Exam&part=Random+draw")
    seen = tab.part("drawn").inner_text()
    tab.page.get_by_role("button", name="Not needed").dblclick(delay=40)
    expect(tab.settle().part("drawn")).not_to_have_text(seen)
    expect(tab.press("Undo").part("drawn")).to_have_text(seen)

    tab.part("exam-way").get_by_text("Edit or remove").click()
    wording = tab.settle().page.get_by_role("textbox", name="Wording")
    wording.fill("What is for lunch?")
    wording.press("Enter")
    expect(tab.settle().part("exam-summary")).to_contain_text("Not saved yet")
    wording.fill("What is for dinner?")
    with tab.page.expect_download() as download:
        tab.press("Download TOML")
    assert "What is for dinner?" in Path(download.value.path()).read_text()
    expect(tab.part("exam-summary")).not_to_contain_text("Not saved yet")


def test_policies_downloads_the_cap_just_typed(at):
    tab = at("/policies")
    tab.part("compare-cap").locator("input").fill("12")
    with tab.page.expect_download() as download:
        tab.press("Download the policy")
    assert tomllib.loads(Path(download.value.path()).read_text())["cap"] == 12
