"""What is recorded about a Letta block stays with that block, though each export numbers them afresh."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from back_ends import on_both
from seams.history import before_ids_were_followed, before_seals
from whyforget import Exam, Policy, Study, load_store

LETTA = Path(__file__).parents[1] / "exports" / "letta"
ALLERGY, ADDRESS = "Ana is allergic to peanuts.", "Ana lives at 12 Elm Street, Leeds."
PERSONA = "I am a friendly cooking assistant."
EXAM = Exam(questions=[{"id": "allergy", "needs": ["block-0"]}])


@pytest.fixture
def add(ws):
    def add(name, month, **fields):
        store = replace(load_store(LETTA / f"{name}.af"), **fields)
        ws.import_store(store, "bot", actor="kim", taken_at=datetime(2026, month, 28, tzinfo=UTC))

    return add


def pinned(store):
    return store.at().filter("pinned")["content"].to_list()


@on_both
def test_a_pin_follows_its_memory_forwards_and_back(ws, add):
    add("january", 1)
    pin = ws.record("bot", "pin", "block-0", actor="kim")
    add("february", 2)
    assert pinned(ws.load("bot")) == pinned(ws.load("bot", 1)) == [ALLERGY]
    ws.record("bot", "pin", "block-0", actor="kim")
    undo = ws.undo("bot", pin, actor="kim")
    assert (pinned(ws.load("bot")), pinned(ws.load("bot", 1))) == ([ADDRESS], [])
    assert ws.log("bot", id="block-1")["seq"].to_list() == [pin, undo]
    assert Study.open("bot@1").ledger(id="block-0")["seq"].to_list() == [pin, undo]
    assert ws.log("bot", id="block-0")["kind"].to_list() == ["pin"]


def test_an_earlier_snapshot_is_explained_by_its_own_memory_s_decision(ws, add):
    add("january", 1)
    ws.record("bot", "pin", "block-1", actor="kim")
    ws.apply("bot", Policy(cap=1), actor="kim")
    add("february", 2)
    said = [Study.open("bot@1").why(id) for id in ("block-0", "block-1")]
    assert [(why.content, why.status, why.cause) for why in said] == [
        (ALLERGY, "evicted", "recorded"),
        (PERSONA, "kept", "recorded"),
    ]


def test_an_older_export_imported_later_moves_nothing(ws, add):
    add("february", 2)
    add("january", 1)
    ws.record("bot", "pin", "block-0", actor="kim")
    assert (pinned(ws.load("bot")), pinned(ws.load("bot", 2))) == ([ADDRESS], [])


def test_a_supersession_follows_both_memories(ws, add):
    add("january", 1)
    ws.record("bot", "supersede", "block-0", value="block-1", actor="kim")
    add("february", 2)
    assert ws.load("bot").events.select("id", "value").rows() == [("block-1", "block-2")]


def test_nothing_passes_to_another_person(ws, add):
    add("january", 1)
    ws.record("bot", "pin", "block-0", actor="kim")
    add("other-user", 2)
    assert pinned(ws.load("bot")) == []
    assert ws.log("bot").filter(kind="pin")["id"].to_list() == ["block-0@1"]


def test_a_pass_records_only_the_memory_that_is_new(ws, add):
    add("january", 1)
    first = ws.apply("bot", Policy(cap=5), actor="kim")
    add("february", 2)
    second = ws.apply("bot", Policy(cap=5), actor="kim")
    assert ws.log("bot").filter(kind="kept")["id"].sort().to_list() == [
        "block-0",
        "block-1",
        "block-2",
    ]
    assert second.changes == {"kept": 1}
    assert ws.replay(first.seq).same
    assert ws.replay(second.seq).same


def test_a_pass_that_went_by_ids_still_replays_and_the_next_corrects_it(ws, add, monkeypatch):
    add("january", 1)
    ws.record("bot", "pin", "block-0", actor="kim")
    add("february", 2)
    with monkeypatch.context() as release:
        before_ids_were_followed(release)
        old = ws.apply("bot", Policy(cap=1), actor="kim")
    new = ws.apply("bot", Policy(cap=1), actor="kim")
    assert ws.log("bot").filter(kind="kept")["id"].to_list() == ["block-0", "block-1"]
    assert ws.replay(old.seq).same
    assert ws.replay(new.seq).same


@pytest.mark.parametrize("with_import", [True, False])
def test_a_saved_exam_follows_its_memory(ws, add, with_import):
    add("january", 1, exam=EXAM if with_import else None)
    ws.save("bot", exam=EXAM, actor="kim")
    add("february", 2)
    assert [ws.load("bot", n).exam.questions[0].ids for n in (1, 2)] == [["block-0"], ["block-1"]]


def test_an_exam_of_unknown_age_says_that_it_cannot_follow(ws, add, monkeypatch):
    before_seals(monkeypatch)
    add("january", 1, exam=EXAM)
    add("february", 2)
    assert "exam-ids" in [notice.kind for notice in ws.load("bot").notices]


def test_snapshots_differ_by_what_was_added_alone(location, add):
    add("january", 1)
    add("february", 2)
    study = Study.open("workspace:bot", workspace=location)
    assert study.exports()[0].present.select("id", "content").rows() == [
        ("block-1", ALLERGY),
        ("block-2", PERSONA),
    ]
    found = study.changes()
    assert (found.gone.height, found.changed.height, found.added.height) == (0, 0, 1)


def test_an_action_means_the_snapshot_that_stood_at_the_time(ws, add):
    add("january", 1)
    add("february", 2)
    withdrawal = ws.withdraw("bot", 2, actor="kim", reason="wrong file")
    ws.record("bot", "pin", "block-0", actor="kim")
    assert pinned(ws.load("bot")) == [ALLERGY]
    ws.undo("bot", withdrawal, actor="kim")
    assert pinned(ws.load("bot")) == [ALLERGY]
    ws.record("bot", "pin", "block-0", actor="kim")
    assert pinned(ws.load("bot")) == [ADDRESS, ALLERGY]
