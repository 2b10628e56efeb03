import re
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from builders import jsonl, memory


def test_from_a_store_with_no_exam_to_a_downloaded_report(tab, server, tmp_path):
    path = tmp_path / "store.jsonl"
    facts = [memory(f"{user}{n}", n, scope=user) for user in ("ana", "bo") for n in range(29)]
    path.write_text(jsonl([*facts, memory("x", 60, scope="ana", content="Ana is allergic to penicillin")]))
    tab.open(f"{server}/choose").upload("Store files", path)
    expect(tab.page.get_by_role("status").first).to_contain_text("capacity", ignore_case=True)
    tab.section("Exam").press("Add the starter rules")
    expect(tab.page.locator(".wf-answer").first).to_contain_text("Set the cap to 35 memories")
    tab.press("Use a cap of 35 memories").section("Defend").press("Download…")
    with tab.page.expect_download() as download:
        tab.press("Download the report")
    report = Path(download.value.path()).read_text()
    assert "Set the cap to 35 memories" in report
    assert "Ana is allergic to penicillin" in report


def test_the_fleet_sample_has_a_certified_cap_with_its_assumptions(tab, server):
    tab.open(f"{server}/choose?store=support-fleet")
    expect(tab.page.get_by_text(re.compile(r"The certified cap is \d+"))).to_be_in_viewport()
    tab.page.get_by_text("What this assumes").click()
    expect(tab.page.get_by_text("not each user, and not new users")).to_be_in_viewport()


def test_the_terms_are_in_view_with_the_cap_that_they_move_and_the_new_chart_hovers(tab, server):
    tab.open(f"{server}/choose")
    expect(tab.page.locator(".wf-answer").first).to_contain_text("Set the cap to 20 memories")
    tab.part("grounds").get_by_text("Target, margin and confidence").click()
    margin = tab.settle().slider("Margin")
    margin.press("End")
    expect(tab.page.locator(".wf-answer").first).to_contain_text("Set the cap to 34 memories")
    expect(tab.answer).to_be_in_viewport()
    expect(tab.part("margin")).to_be_in_viewport(ratio=1)

    point = tab.settle().part("sweep").locator(".js-line").bounding_box()
    tab.page.mouse.move(point["x"] + 2, point["y"] + point["height"] - 2, steps=3)
    expect(tab.part("sweep").locator(".hovertext")).to_have_text("cap of 1 memories: 0 of 2 critical")

    expect(tab.open(tab.page.url).part("margin")).to_contain_text("100%")


@pytest.mark.parametrize("held_ms", [0, 700])
def test_a_cap_typed_without_enter_is_the_one_downloaded(tab, server, held_ms):
    tab.open(f"{server}/choose?section=Defend")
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


def test_a_double_click_on_a_section_opens_it(tab, server):
    tab.open(f"{server}/choose").page.get_by_text("Defend", exact=True).first.dblclick()
    expect(tab.page).to_have_url(re.compile("section=Defend"))
    expect(tab.settle().page.get_by_text("Keep it defended in CI")).to_be_visible()


def test_a_double_click_marks_only_the_memory_that_was_seen(tab, server):
    tab.open(f"{server}/choose?store=priya&section=Exam&part=Random+draw")
    seen = tab.part("drawn").inner_text()
    tab.page.get_by_role("button", name="Not needed").dblclick(delay=40)
    expect(tab.settle().part("drawn")).not_to_have_text(seen)
    expect(tab.press("Undo").part("drawn")).to_have_text(seen)


def test_wording_typed_without_enter_is_downloaded_and_then_counts_as_saved(tab, server):
    tab.open(f"{server}/choose?store=priya&section=Exam&part=Edit+or+remove")
    wording = tab.page.get_by_role("textbox", name="Wording")
    wording.fill("What is for lunch?")
    wording.press("Enter")
    expect(tab.settle().part("exam-summary")).to_contain_text("Not saved yet")
    wording.fill("What is for dinner?")
    with tab.page.expect_download() as download:
        tab.press("Download TOML")
    assert "What is for dinner?" in Path(download.value.path()).read_text()
    expect(tab.part("exam-summary")).not_to_contain_text("Not saved yet")


def test_policies_downloads_the_cap_just_typed(tab, server):
    tab.open(f"{server}/policies").part("compare-cap").locator("input").fill("12")
    with tab.page.expect_download() as download:
        tab.press("Download the policy")
    assert tomllib.loads(Path(download.value.path()).read_text())["cap"] == 12


def test_escape_closes_a_dialog_that_has_lost_the_focus(tab, server):
    tab.open(f"{server}/choose?section=Defend").press("Download…")
    with tab.page.expect_download():
        tab.press("Download the report")
    tab.page.keyboard.press("Escape")
    expect(tab.page.get_by_role("dialog")).to_have_count(0)
