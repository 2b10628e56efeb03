"""What a tab that was left open shows and gives after a memory is erased in another."""

import json

from playwright.sync_api import expect

from driving import serving

MEMORIES = {"a": "Ana is allergic to peanuts", "b": "Ana keeps bees"}


def test_an_open_tab_stops_showing_an_erased_memory_with_no_click(new_tab, cli, tmp_path):
    store, workspace = tmp_path / "store.json", str(tmp_path / "w.db")
    rows = [{"id": id, "content": text, "created_at": "2026-03-01"} for id, text in MEMORIES.items()]
    store.write_text(json.dumps(rows))
    assert cli("import", str(store), "--name", "bot", "--workspace", workspace).code == 0
    with serving("bot", environment={"WHYFORGET_WORKSPACE": workspace}) as address:
        asking = new_tab().open(f"{address}/audit")
        box = asking.page.get_by_role("textbox", name="What was forgotten?")
        box.fill("allergy")
        box.press("Enter")
        with asking.settle().page.expect_download() as download:
            asking.press("Download the dossier")
        assert "peanuts" in download.value.path().read_text()

        exploring, erasing = (
            new_tab().open(f"{address}/?memory=a"),
            new_tab().open(f"{address}/audit").section("Ledger"),
        )
        expect(exploring.page.get_by_text("peanuts").first).to_be_visible()
        erasing.part("ledger-action").get_by_text("Erase", exact=True).click()
        erasing.settle().choose("Memory to erase", "peanuts")
        erasing.page.get_by_role("textbox", name="Reason").last.fill("Asked to")
        erasing.page.get_by_text("I understand that this is permanent").click()
        erasing.press("Erase for good")

        for tab in (asking, exploring, erasing):
            expect(tab.page.get_by_text("peanuts")).to_have_count(0)
            assert "peanuts" not in tab.settle().page.content()
