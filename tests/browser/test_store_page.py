import re

import pytest
from playwright.sync_api import expect

from builders import jsonl, memory


def test_a_store_opens_on_what_is_wrong_with_it(tab, server, tmp_path):
    path = tmp_path / "copies.jsonl"
    copies = [memory(f"c{n}", content=text) for n, text in enumerate(["Ana likes tea", "ana likes tea!"])]
    path.write_text(jsonl([*copies, memory("r", 400, content="Always answer in French")]))
    tab.open(f"{server}/store").upload("Store files", path)
    expect(tab.answer).to_contain_text("to look at")
    expect(tab.page.get_by_text(re.compile("ana likes tea", re.I)).first).to_be_visible()
    expect(tab.part("coverage")).to_contain_text("inferred")
    tab.page.get_by_text("Infer absent signals").click()
    tab.settle()
    expect(tab.part("coverage")).not_to_contain_text("inferred")


def test_the_mapping_step_settles_columns_and_dates(tab, server, tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("wisdom;created_at\nAna is vegan;03/04/2026\nAna cycles;01/02/2026\n")
    tab.open(server).upload("Store files", path)
    expect(tab.part("mapping")).to_contain_text("wisdom")
    tab.choose("content", "wisdom")
    tab.page.get_by_role("button", name="Read it this way").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("date_order")
    tab.choose("Dates", "Day first")
    tab.page.get_by_role("button", name="Read it this way").click()
    expect(tab.page.locator(".cut")).to_contain_text("Ana is vegan")
    expect(tab.part("context")).to_contain_text("3 Apr 2026")


@pytest.mark.parametrize("unit", ["tokens", "lines"])
def test_another_unit_keeps_the_same_memories(tab, server, unit):
    tab.open(f"{server}/?cap=16")
    tab.page.get_by_role("button", name="Policy: default").click()
    tab.page.get_by_text(unit, exact=True).click()
    expect(tab.answer).to_contain_text(re.compile(rf"At cap \d+ (estimated )?{unit}, 2 more memories"))


def test_the_policy_panel_stays_open_when_its_name_changes(tab, server):
    tab.open(server).press("Policy: default").choose("Policy", "recency")
    expect(tab.page.get_by_role("button", name="Policy: recency")).to_be_visible()
    expect(tab.page.get_by_text("Count the cap in")).to_be_visible()


def test_a_slow_upload_arrives_though_its_panel_was_closed_and_the_page_turned(tab, server, tmp_path):
    path, held = tmp_path / "slow.jsonl", []
    path.write_text(jsonl([memory("a")]))
    tab.page.route("**/upload_file/**", lambda route: held.append(route), times=1)
    tab.open(server).press("Open a file")
    tab.part("files").locator("input[type=file]").first.set_input_files(path)
    tab.press("Close")
    expect(tab.part("files")).to_be_hidden()
    tab.go_to("Compaction")
    held[0].continue_()
    expect(tab.page.get_by_role("combobox", name="Store")).to_have_value("slow.jsonl (uploaded)")
