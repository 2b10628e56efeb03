"""Saving, enforcing and erasing from the page."""

from playwright.sync_api import expect

from builders import jsonl, memory
from whyforget import Policy, Workspace, load_store


def saved(writable, tmp_path, name, *memories):
    (path := tmp_path / f"{name}.jsonl").write_text(jsonl(memories))
    workspace = Workspace(writable.workspace)
    workspace.import_store(load_store(path), name, actor="ann")
    return workspace, path


def test_from_a_live_store_to_a_cap_in_effect_and_back(at, writable):
    live = writable.live
    tab = at("/choose?section=Defend&cap=4", writable.address)
    expect(tab.answer).to_contain_text("A cap of 4 memories evicts nothing")
    live.rewrite("ana", "m4", "Ana runs")
    tab.press("Reread")
    expect(tab.answer).to_contain_text("A cap of 4 memories evicts 1 memory")
    tab.press("Save to the workspace").page.get_by_role("textbox", name="Name").fill("bot")
    tab.page.get_by_role("button", name="Save", exact=True).click()
    tab.settle().press("Sign off…").press("Sign off a cap of 4 memories").press("Preview the pass")
    expect(tab.page.get_by_role("dialog")).to_contain_text("This would hide 1 memory.")
    assert live.marked() == set()
    button = tab.page.get_by_role("button", name="Put it into effect")
    tab.page.get_by_role("dialog").get_by_test_id("stDataFrame").first.hover()
    toolbar = tab.page.get_by_role("dialog").get_by_test_id("stElementToolbar").first
    box = button.bounding_box()
    assert toolbar.bounding_box()["y"] + 8 >= box["y"] + box["height"]  # 8 pixels are its clear padding
    button.dblclick()
    expect(tab.settle().page.get_by_text("Hid 1 memory.")).to_be_visible()
    assert live.marked() == {"m0"}

    tab.go_to("Audit").page.get_by_role("textbox", name="What was forgotten?").fill("it forgot the oboe")
    tab.page.keyboard.press("Enter")
    expect(tab.answer).to_contain_text("and enforced on")
    expect(tab.settle().press("Restore and pin it").answer).to_contain_text("but restored on")
    assert live.marked() == set()
    tab.page.get_by_role("textbox", name="What was forgotten?").fill("")
    tab.page.keyboard.press("Enter")
    expect(tab.answer).to_contain_text("This user has lost nothing.")


def test_a_built_exam_outlives_a_change_of_store_and_a_double_click_saves_it_once(at, writable):
    tab = at("/choose?store=coding-agent&section=Exam", writable.address).press("Add the starter rules")
    built = tab.part("exam-summary").inner_text()
    assert "3 rules" in built
    tab.choose("Store", "support-fleet").choose("Store", "coding-agent")
    expect(tab.part("exam-summary")).to_have_text(built, use_inner_text=True)
    tab.press("Save to the workspace").page.get_by_role("textbox", name="Name").fill("built")
    tab.page.get_by_role("button", name="Save", exact=True).dblclick(delay=40)
    expect(tab.page.get_by_text("Saved 1 snapshot as built.")).to_be_visible()
    tab.settle()
    workspace = Workspace(writable.workspace)
    assert (len(workspace.snapshots("built")), len(workspace.load("built").exam.rules)) == (1, 3)


def test_the_question_before_a_signed_off_policy_is_replaced_is_in_view(at, writable, tmp_path):
    workspace, _ = saved(writable, tmp_path, "signed", memory("a"), memory("b"))
    workspace.sign_off("signed", Policy(cap=30), actor="ann")
    tab = at("/choose?store=signed&cap=7", writable.address).press("Save to the workspace")
    tab.page.get_by_role("button", name="Save", exact=True).click()
    expect(tab.settle().part("question-first")).to_be_in_viewport()
    expect(tab.press("Save with my policy").page.get_by_text("Saved the policy")).to_be_visible()
    expect(tab.page.get_by_role("dialog")).to_have_count(0)


def test_a_form_writes_once_when_two_clicks_come_before_the_answer(at, writable, tmp_path):
    workspace, _ = saved(writable, tmp_path, "twice", *map(memory, "abcde"))
    tab = at("/audit?store=twice&section=Ledger&cap=3&part=Apply+the+policy", writable.address)
    button = tab.page.locator("[class*=st-key-once-apply] button")
    button.evaluate("(button) => { button.click(); setTimeout(() => button.click()); }")
    expect(tab.settle().page.get_by_text("No status changed")).to_have_count(0)  # a second pass's news
    assert workspace.saved_policy("twice").cap == 3


def test_an_open_tab_stops_showing_an_erased_memory_with_no_click(at, tab, writable, tmp_path):
    nuts = memory("nuts", scope="eve", content="Eve is allergic to peanuts")
    _, path = saved(writable, tmp_path, "erased", nuts, memory("bees", scope="eve"))
    uploading = tab.open(f"{writable.address}/?store=coding-agent").upload("Store files", path)
    expect(uploading.part("map")).to_contain_text("peanuts")

    erasing = at("/audit?store=erased&section=Ledger&part=Erase", writable.address)
    erasing.choose("Memory to erase", "peanuts")
    erasing.page.get_by_role("textbox", name="Reason").last.fill("Asked to")
    erasing.page.get_by_text("I understand that this is permanent").click()
    erasing.press("Erase for good")

    expect(uploading.page.get_by_text("A memory was erased")).to_be_visible()
    for tab in (uploading, erasing):
        expect(tab.page.get_by_text("peanuts")).to_have_count(0)
        assert "peanuts" not in tab.settle().page.content()
