from mem0_files import write_files
from whyforget import Workspace


def test_exports_are_compared_saved_decided_on_and_erased(serve, visit, tmp_path):
    serve("--workspace", location := tmp_path / "workspace.db")
    page = visit("/audit?section=Changes")
    assert "only one export" in page.headline
    page.upload("Store files", *write_files(tmp_path))
    assert "2 memories are gone, 1 changed and 1 added." in page.text
    assert not location.exists()

    assert "Saved 2 snapshots as bot." in page.unfold("Save to the workspace").submit("Save", Name="bot").text
    page = visit(page.address)
    assert "store=bot" in page.address
    assert "2 memories are gone, 1 changed and 1 added." in page.text
    assert "records 1 deletion" in page.text

    assert page.section("Ledger").headline == "This store has 2 entries, and the chain verifies."
    assert "part=Apply" in page.choose("Action", "Apply the policy").address
    page = visit(page.address).submit("Apply and record", Reason="First pass")
    page.choose("Action", "Record").choose("Memory", "Likes tea")
    assert "nothing was recorded" in page.submit("Record it", Reason="").errors[0]
    page.submit("Record it", Reason="Asked for tea")
    page.choose("Action", "Undo").submit("Undo the entry", Reason="Wrong user")
    page.choose("Action", "Replay").press("Replay the decision")
    assert "to the recorded status, rank and terms" in page.part("ledger-form")

    page.choose("Action", "Erase").choose("Memory to erase", "locker 9")
    assert "not confirmed" in page.submit("Erase for good", Reason="Asked to").errors[0]
    (understood,) = (box for box in page.app.checkbox if box.label.startswith("I understand"))
    understood.check()
    assert "the chain verifies" in page.submit("Erase for good", Reason="Asked to").headline
    assert "1 memory is gone, 1 changed and 1 added." in page.section("Changes").text

    page = visit("/choose?store=bot&section=Defend&cap=7")
    page.press("Sign off…").submit("Sign off a cap of 7 memories", **{"sign-off-reason": "Agreed in review"})
    assert "Sign off a cap of 7 memories" in visit("/choose?store=bot&section=Defend").press("Sign off…").text
    assert Workspace(location).log("bot")["kind"].to_list()[-4:] == ["use", "undo", "erase", "sign-off"]
