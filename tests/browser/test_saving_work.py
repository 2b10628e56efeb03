from playwright.sync_api import expect

from driving import serving
from whyforget import Policy, Workspace, load_store


def test_a_built_exam_outlives_a_change_of_store_and_a_double_click_saves_it_once(tab, tmp_path):
    with serving("--workspace", str(tmp_path / "w.db")) as address:
        tab.open(f"{address}/choose?store=priya&section=Exam").press("Add the starter rules")
        tab.choose("Store", "support-fleet").choose("Store", "priya")
        expect(tab.part("exam-summary")).to_contain_text("3 rules")
        tab.press("Save to the workspace")
        tab.page.get_by_role("textbox", name="Name").fill("live")
        tab.page.get_by_role("button", name="Save", exact=True).dblclick(delay=40)
        expect(tab.page.get_by_text("Saved 1 snapshot as live.")).to_be_visible()
        tab.settle()
    space = Workspace(tmp_path / "w.db")
    assert (len(space.snapshots("live")), len(space.load("live").exam.rules)) == (1, 3)


def test_save_asks_before_it_replaces_a_signed_off_policy(tab, tmp_path):
    space = Workspace(tmp_path / "w.db")
    space.import_store(load_store("sample:priya"), "live", actor="ann")
    space.sign_off("live", Policy(cap=30), actor="ann")
    with serving("--workspace", str(tmp_path / "w.db")) as address:
        tab.open(f"{address}/choose?store=live&cap=7").press("Save to the workspace")
        tab.page.get_by_role("button", name="Save", exact=True).click()
        expect(tab.settle().part("question-first")).to_be_in_viewport()
        assert space.saved_policy("live").cap == 30
        expect(tab.press("Save with my policy").page.get_by_text("Saved the policy")).to_be_visible()
        expect(tab.page.get_by_role("dialog")).to_have_count(0)
    assert space.saved_policy("live").cap == 7


def test_a_double_click_marks_only_the_memory_that_was_seen(tab, server):
    tab.open(f"{server}/choose?store=priya&section=Exam&part=Random+draw")
    seen = tab.part("drawn").inner_text()
    tab.page.get_by_role("button", name="Not needed").dblclick(delay=40)
    expect(tab.settle().part("drawn")).not_to_have_text(seen)
    expect(tab.press("Undo").part("drawn")).to_have_text(seen)
