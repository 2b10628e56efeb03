from playwright.sync_api import expect

from driving import serving
from live_sql import LangGraphSqlite

TEXTS = ["Ana plays the oboe", "Ana has a red bike", "Ana lives in Leeds", "Ana likes tea", "Ana runs"]


def test_from_a_live_store_to_a_cap_in_effect_and_back(tab, tmp_path):
    live = LangGraphSqlite(
        tmp_path / "store.db", [("ana", f"m{n}", text) for n, text in enumerate(TEXTS[:4])]
    )
    live.sql("update store set created_at = datetime('now', '-9 days'), updated_at = null where key = 'm0'")
    with serving(live.name, "--cap", 4) as address:
        tab.open(f"{address}/choose?section=Defend")
        expect(tab.answer).to_contain_text("A cap of 4 memories is the smallest")
        live.rewrite("ana", "m4", TEXTS[4])
        tab.press("Reread")
        expect(tab.answer).to_contain_text("A cap of 5 memories is the smallest")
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
