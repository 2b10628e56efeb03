from pathlib import Path

import pytest

from builders import memory, store_of
from whyforget import Workspace, load_store

EXPORTS = Path(__file__).parents[1] / "exports" / "single-memory"
ERASE = "/audit?store=s&section=Ledger&part=Erase"


@pytest.mark.parametrize("months", [["february", "april"], ["april", "february"], ["february"]])
def test_a_snapshots_only_memory_is_erased_and_audit_still_opens(serve, visit, tmp_path, months):
    workspace = Workspace(location := tmp_path / "workspace.db")
    for month in months:
        workspace.import_store(load_store(EXPORTS / f"{month}.json"), "s", actor="ann")
    serve("--workspace", location)
    page = visit(ERASE).choose("Memory to erase", "latex")
    assert "1 wording, in 1 store (s)" in page.text
    (understood,) = (box for box in page.app.checkbox if box.label.startswith("I understand"))
    understood.check()
    assert "The memory was erased" in page.submit("Erase for good", Reason="Asked to").text
    for section in ("Ledger", "Changes", "Ask"):
        assert not page.section(section).errors
        assert "latex" not in page.text
    assert ("nothing to rank" in str(visit("/choose?store=s").errors)) == (months[-1] == "february")


def test_a_whole_user_is_erased_or_a_quotation_spared(serve, visit, tmp_path):
    texts = {"a": "Kim has a car", "b": "Kim has a car loan"}
    records = [memory(id, scope="kim", content=text) for id, text in texts.items()]
    workspace = Workspace(location := tmp_path / "workspace.db")
    workspace.import_store(store_of(*records, memory("a", scope="lee")), "s", actor="ann")
    serve("--workspace", location)

    def confirm(page):
        next(box for box in page.app.checkbox if box.label.startswith("I understand")).check()
        return page.submit("Erase for good", Reason="Asked to")

    page = visit(ERASE).choose("Memory to erase", "(kim, a)")
    confirm(page.set("Memories that keep their quotation", ["b"]))
    assert workspace.load("s").records.filter(scope="kim")["content"].to_list() == [texts["b"]]
    page = visit(ERASE).set("What to erase", "All of one user").set("User to erase", "kim")
    assert "The user was erased" in confirm(page).text
    assert list(workspace.load("s").scopes) == ["lee"]


def test_other_tabs_drop_an_erased_memory_at_their_next_run(serve, visit):
    nuts = memory("nuts", scope="eve", content="Eve is allergic to peanuts")
    Workspace().import_store(store_of(nuts, memory("bees", scope="eve")), "s", actor="ann")
    serve("s")
    tabs = [visit("/?memory=nuts"), visit("/audit").set("What was forgotten?", "allergic to peanuts")]
    assert all(b"Eve is allergic" in page.sent for page in tabs)
    Workspace().erase("s", "nuts", scope="eve", actor="ann", reason="Asked to")
    assert not any(b"peanuts" in page.run().sent for page in tabs)
