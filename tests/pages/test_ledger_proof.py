"""What the Ledger section and Defend say of content, withdrawals, reasons and sign-offs."""

import sqlite3
from contextlib import closing

import pytest

from builders import TODAY, memory, store_of
from seams.dashboard import verify_at_once_up_to
from whyforget import Policy, Workspace

LEDGER = "/audit?store=s&section=Ledger"
LONG = "Agreed at length. " * 20 + "The end."


@pytest.fixture
def ws(serve, tmp_path):
    serve("--workspace", location := tmp_path / "workspace.db")
    workspace = Workspace(location)
    for id in "bz":
        workspace.import_store(store_of(memory("a"), memory(id)), "s", actor="ann", taken_at=TODAY)
    return workspace


def test_large_content_is_checked_on_request(ws, visit, monkeypatch):
    assert "Every snapshot, policy and exam is as recorded" in visit(LEDGER).text
    with closing(sqlite3.connect(ws.place)) as database, database:
        database.execute("UPDATE snapshots SET format = 'x' WHERE number = 1")
    assert "saved content was changed" in visit(LEDGER).headline
    for most, said in [(2, "were not checked"), (1, "not yet verified")]:
        verify_at_once_up_to(monkeypatch, most)
        page = visit(LEDGER)
        assert said in page.text
        assert "snapshot 1 of s was altered" in page.press("Verify everything now").text


def test_a_snapshot_is_withdrawn_and_brought_back(ws, visit):
    page = visit(LEDGER).choose("Action", "Withdraw a snapshot")
    assert "none is chosen" in page.submit("Withdraw it", Reason=LONG).errors[0]
    page.choose("Snapshot", "2: ").submit("Withdraw it", Reason=LONG)
    assert "The store is snapshot 1" in page.text
    assert LONG in page.text
    page.choose("Action", "Undo").submit("Undo the entry", Reason="It was right")
    assert ws.load("s").records["id"].to_list() == ["a", "z"]


def test_defend_shows_the_last_sign_off_that_stands(ws, visit):
    assert "Press Save to the workspace" in visit("/choose?store=priya&section=Defend").text
    defend = "/choose?store=s&section=Defend"
    assert "No sign-off stands" in visit(defend).text
    ws.sign_off("s", Policy(cap=70, unit="tokens"), actor="beatrix", reason="March review")
    ws.undo("s", ws.sign_off("s", Policy(cap=3), actor="cho"), actor="cho")
    for mask in (False, True):
        text = visit(defend).set("Mask", mask).text
        assert "cap 70 tokens, policy default, no exam" in text
        assert ("beatrix" in text, "March review" in text) == (not mask, not mask)


def test_a_pruned_pass_says_why_it_cannot_be_replayed(ws, visit):
    ws.apply("s", Policy(cap=1), actor="ann")
    ws.import_store(store_of(memory("a")), "s", actor="ann")
    ws.prune("s", older_than=0, actor="pat", reason="Retention")
    page = visit(LEDGER).choose("Action", "Replay").submit("Replay the decision")
    assert "the chain verifies" in page.headline
    assert ws.replay(page.control("Entry").value).pruned
    assert "pruned" in page.part("ledger-form")
