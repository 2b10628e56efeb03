"""Withdrawing a snapshot, and actions that leave the store's date alone."""

from dataclasses import replace
from datetime import timedelta

import pytest

from back_ends import on_both
from builders import FADE, FADING, TODAY, exam_in, memory, store_of
from seams.history import before_dates_were_doubted
from whyforget import InputError, Policy, Study

LATER = TODAY + timedelta(days=900)


def exam(id):
    return exam_in(f'[[question]]\nid = "{id}"\ntext = "Which?"\nneeds = [["a"]]', "e.toml")


@pytest.fixture
def mistaken(ws):
    """Snapshot 2 is 900 days newer, holds z, and brings its own exam."""
    ws.save("s", exam=exam("right"), actor="ann")
    wrong = replace(store_of(memory("a", 900), memory("z", -1)), exam=exam("wrong"))
    ws.import_store(wrong, "s", actor="ann", taken_at=LATER)
    return ws


def held(ws):
    store = ws.load("s")
    return "".join(store.records["id"]), store.exam.questions[0].id


@on_both
def test_a_withdrawn_snapshot_and_its_exam_are_set_aside_until_undone(mistaken):
    ws = mistaken
    seq = ws.withdraw("s", 2, actor="ann", reason="Wrong file")
    assert held(ws) == ("abcd", "right")
    assert len(Study.open("s").exports()) == 1
    assert [each.withdrawn for each in ws.snapshots("s", withdrawn=True)] == [False, True]
    with pytest.raises(InputError, match="snapshot 2 was withdrawn"):
        Study.open("s@2").plan()
    assert ws.verify().ok
    ws.undo("s", seq, actor="ann")
    assert held(ws) == ("az", "wrong")


def test_numbers_are_not_reused_and_an_exam_that_came_again_stays(mistaken):
    ws, again = mistaken, replace(store_of(memory("a")), exam=exam("wrong"))
    ws.import_store(again, "s", actor="ann", taken_at=LATER)
    ws.withdraw("s", 2, actor="ann", reason="Wrong file")
    assert held(ws) == ("a", "wrong")
    ws.withdraw("s", 3, actor="ann", reason="Wrong file")
    assert held(ws) == ("abcd", "right")
    assert ws.import_store(again, "s", actor="ann", taken_at=LATER).snapshot == 4
    assert held(ws) == ("a", "wrong")
    assert ws.verify().ok


def test_a_pass_on_it_replays_but_neither_stands_nor_bars_the_next(mistaken):
    ws = mistaken
    seq = ws.apply("s", Policy(cap=2, **FADE), actor="ann").seq
    ws.withdraw("s", 2, actor="ann", reason="Wrong file")
    assert ws.replay(seq).same
    assert ws.apply("s", Policy(cap=2, **FADE), actor="ann").changes == {"evicted": 1, "faded": 1, "kept": 2}
    assert ws.log("s", id="a").select("kind", "was", "undone").rows() == [
        ("faded", None, True),
        ("kept", None, False),
    ]


def test_erasure_still_reaches_it(mistaken, sql):
    mistaken.withdraw("s", 2, actor="ann", reason="Wrong file")
    for id in "za":
        mistaken.erase("s", id, actor="ann", reason="Asked")
    assert sql("SELECT memory_id FROM versions ORDER BY 1") == [("b",), ("c",), ("d",)]
    assert mistaken.verify().ok


def test_what_cannot_be_withdrawn_is_refused(mistaken):
    mistaken.withdraw("s", 2, actor="ann", reason="Wrong file")
    for number, reason, said in [
        (1, "x", "Import the right"),
        (2, "x", "already"),
        (3, "x", "not exist"),
        (1, " ", "reason"),
    ]:
        with pytest.raises(InputError, match=said):
            mistaken.withdraw("s", number, actor="ann", reason=reason)


@pytest.mark.parametrize("kind", ["use", "confirm"])
def test_an_action_counts_on_the_stores_date_and_ages_nothing(ws, kind):
    ws.apply("s", FADING, actor="ann")
    ws.record("s", kind, "d", actor="ann", at=LATER)
    assert ws.load("s").latest == TODAY
    done = ws.apply("s", FADING, actor="ann")
    assert (done.as_of, done.changes) == (TODAY, {"kept": 1})
    assert ws.replay(done.seq).same


def test_a_pass_that_an_action_dated_replays_and_does_not_bar_the_next(ws, monkeypatch):
    ws.record("s", "confirm", "d", actor="ann", at=LATER)
    with monkeypatch.context() as release:
        before_dates_were_doubted(release)
        old = ws.apply("s", FADING, actor="ann")
    assert (old.as_of, old.changes) == (LATER, {"faded": 3, "kept": 1})
    assert ws.replay(old.seq).same
    new = ws.apply("s", FADING, actor="ann")
    assert (new.as_of, new.changes) == (TODAY, {"kept": 3})
    assert ws.apply("s", FADING, actor="ann").seq is None
