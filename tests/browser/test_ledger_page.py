from playwright.sync_api import expect

from driving import serving
from mem0_files import write_files
from whyforget.audit.workspace import Workspace


def test_exports_are_compared_saved_decided_on_and_erased(tab, tmp_path):
    location, page = tmp_path / "workspace.db", tab.page

    def act(action):
        tab.part("ledger-action").get_by_text(action, exact=True).click()
        tab.settle()

    def submit(button, reason):
        page.get_by_role("textbox", name="Reason").fill(reason)
        tab.press(button)

    with serving(environment={"WHYFORGET_WORKSPACE": str(location)}) as address:
        tab.open(f"{address}/audit?section=Changes")
        expect(tab.answer).to_contain_text("only one export")
        tab.upload("Store files", *write_files(tmp_path))
        expect(tab.answer).to_have_text("2 memories are gone, 1 changed and 1 added.")
        assert not location.exists()

        tab.press("Save to the workspace")
        page.get_by_role("textbox", name="Name").fill("bot")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_text("Saved 2 snapshots as bot.")).to_be_visible()
        tab.settle().open(page.url)
        assert "store=bot" in page.url
        expect(tab.answer).to_have_text("2 memories are gone, 1 changed and 1 added.")
        expect(page.get_by_text("records 1 deletion")).to_be_visible()

        tab.section("Ledger")
        expect(tab.answer).to_have_text("This store has 2 entries, and the chain verifies.")
        act("Apply the policy")
        assert "part=Apply" in page.url
        tab.open(page.url)
        submit("Apply and record", "First pass")
        act("Record")
        tab.choose("Memory", "Likes tea")
        submit("Record it", "")
        expect(page.get_by_role("alert")).to_contain_text("nothing was recorded")
        submit("Record it", "Asked for tea")
        act("Undo")
        submit("Undo the entry", "Wrong user")
        act("Replay")
        tab.press("Replay the decision")
        expect(tab.part("ledger-form")).to_contain_text("to the recorded status, rank and terms")

        act("Erase")
        tab.choose("Memory to erase", "locker 9")
        submit("Erase for good", "Asked to")
        expect(page.get_by_role("alert")).to_contain_text("not confirmed")
        page.get_by_text("I understand").click()
        submit("Erase for good", "Asked to")
        expect(tab.answer).to_contain_text("the chain verifies")
        tab.section("Changes")
        expect(tab.answer).to_have_text("1 memory is gone, 1 changed and 1 added.")

        tab.open(f"{address}/choose?store=bot&section=Defend&cap=7")
        submit("Sign off cap 7", "Agreed in review")
        tab.open(f"{address}/choose?store=bot&section=Defend")
        expect(page.get_by_role("button", name="Sign off cap 7")).to_be_visible()

    kinds = Workspace(location).log("bot")["kind"].to_list()
    assert kinds[-4:] == ["use", "undo", "erase", "sign-off"]
