import json
from datetime import timedelta

import polars as pl
import pytest

from back_ends import on_both
from builders import FADE, TODAY, memory, store_of
from whyforget import InputError, Policy, Study, cut, rank

CAP_2 = Policy(cap=2, **FADE)
AT_FIRST = {"a": "kept", "b": "kept", "c": "evicted", "d": "faded"}


def statuses(ws):
    return dict(cut(rank(ws.load("s"), CAP_2)).memories.select("id", "status").iter_rows())


@on_both
def test_a_decision_is_recorded_with_what_decided_it(ws):
    assert ws.apply("s", CAP_2, actor="bob").changes == {"kept": 2, "evicted": 1, "faded": 1}
    entry = ws.log("s", id="c").row(-1, named=True)
    assert (entry["kind"], entry["actor"], entry["rank"], entry["cap"]) == ("evicted", "bob", 3, 2)
    assert (entry["effective_at"], entry["policy"]) == (TODAY, "default")
    assert entry["strength"] == pytest.approx(0.5 * 0.5 ** (20 / 720))
    assert sum(term["value"] for term in json.loads(entry["terms"])) == entry["salience"] == 0.5
    assert ws.saved_policy("s") == CAP_2


def test_applying_again_records_nothing(ws, dump):
    ws.apply("s", CAP_2, actor="ann")
    before = dump()
    again = ws.apply("s", CAP_2, actor="ann")
    assert (again.seq, again.changes) == (None, {})
    assert dump() == before


def test_only_changes_are_recorded(ws):
    ws.apply("s", CAP_2, actor="ann")
    assert ws.apply("s", Policy(cap=3, **FADE), actor="ann").changes == {"kept": 1}
    assert ws.log("s").select("id", "was", "status").row(-1) == ("c", "evicted", "kept")


def test_an_earlier_as_of_is_refused(ws, dump):
    ws.apply("s", CAP_2, actor="ann")
    before = dump()
    with pytest.raises(InputError):
        ws.apply("s", Policy(cap=1), actor="ann", as_of="2026-06-29")
    assert dump() == before


def test_applying_to_one_scope_leaves_the_others(ws):
    ws.import_store(store_of(memory("a", scope="x"), memory("a", scope="y")), "two", actor="ann")
    assert ws.apply("two", CAP_2, actor="ann", scope="x").changes == {"kept": 1}
    assert ws.log("two", scope="y", id="a").is_empty()
    assert ws.apply("two", CAP_2, actor="ann").changes == {"kept": 1}
    with pytest.raises(InputError, match="scope"):
        ws.record("two", "pin", "a", actor="ann")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "id", "value", "changed", "at"),
    [
        ("use", "c", None, {"c": "kept", "b": "evicted"}, TODAY),
        ("confirm", "d", None, {"d": "kept", "b": "evicted"}, None),
        ("pin", "d", None, {"d": "kept", "b": "evicted"}, None),
        ("retype", "d", "rule", {"d": "kept", "b": "evicted"}, TODAY),
        ("supersede", "b", "a", {"b": "superseded", "c": "kept"}, None),
    ],
)
def test_an_action_takes_effect_and_a_later_entry_undoes_it(ws, sql, kind, id, value, changed, at):
    seq = ws.record("s", kind, id, actor="bob", reason="Asked", value=value, at=at)
    assert statuses(ws) == AT_FIRST | changed
    before = sql("SELECT * FROM ledger ORDER BY seq")
    assert ws.undo("s", seq, actor="ann") == seq + 1
    assert statuses(ws) == AT_FIRST
    assert sql("SELECT * FROM ledger ORDER BY seq")[:-1] == before
    entry = ws.log("s").filter(seq=seq).select("kind", "id", "actor", "reason", "undone")
    assert entry.row(0) == (kind, id, "bob", "Asked", True)
    with pytest.raises(InputError):
        ws.undo("s", seq, actor="ann")
    assert ws.verify().ok


def test_unpin_and_its_undo(ws):
    ws.record("s", "pin", "d", actor="ann")
    seq = ws.record("s", "unpin", "d", actor="ann")
    assert statuses(ws)["d"] == "faded"
    ws.undo("s", seq, actor="ann")
    assert statuses(ws)["d"] == "kept"


def test_sign_off_and_its_undo(ws):
    ws.sign_off("s", Policy(cap=7), actor="ann")
    seq = ws.sign_off("s", Policy(cap=9), actor="ann")
    assert ws.saved_policy("s").cap == 9
    ws.undo("s", seq, actor="ann")
    assert ws.saved_policy("s").cap == 7


def test_a_bad_action_records_nothing(ws, dump):
    ws.import_store(store_of(memory("a")), "other", actor="ann")
    elsewhere = ws.record("other", "pin", "a", actor="ann")
    before = dump()
    bad = [("pin", "zz", None), ("retype", "a", " "), ("supersede", "a", "a"), ("supersede", "a", "zz")]
    for kind, id, value in bad:
        with pytest.raises(InputError):
            ws.record("s", kind, id, actor="ann", value=value)
    for seq in (1, elsewhere, 99):
        with pytest.raises(InputError):
            ws.undo("s", seq, actor="ann")
    assert dump() == before


@on_both
def test_a_decision_replays_whatever_came_after(ws):
    pin = ws.record("s", "pin", "d", actor="ann", at=TODAY)
    ws.apply("s", CAP_2, actor="ann")
    ws.undo("s", pin, actor="ann")
    ws.record("s", "use", "c", actor="ann", at=TODAY - timedelta(days=1))
    ws.import_store(store_of(memory("a"), memory("e")), "s", actor="ann", taken_at=TODAY + timedelta(days=1))
    ws.apply("s", Policy(cap=1), actor="ann")
    decisions = ws.log("s").filter(pl.col("kind").is_in(["apply", "kept", "evicted"]))["seq"]
    assert len(decisions) > 6
    assert all(ws.replay(seq).same for seq in decisions)


def test_replay_notices_an_altered_snapshot(ws, sql):
    seq = ws.apply("s", CAP_2, actor="ann").seq
    assert sql("UPDATE versions SET record = replace(record, '2024-', '2026-') WHERE memory_id = 'd'") == 1
    assert not ws.replay(seq).same


def test_a_pin_past_the_cap_is_not_said_to_be_within_it(ws):
    for id in "ab":
        ws.record("s", "pin", id, actor="ann", at=TODAY)
    ws.apply("s", Policy(cap=1), actor="ann")
    assert "ranked 1, within" in Study.open("s").why("a").sentence
    assert "ranked 2, past" in Study.open("s").why("b").sentence
    assert "but was pinned" in Study.open("s").why("b").sentence


def test_flapping_takes_two_crossings_that_still_stand(ws):
    for policy in (Policy(cap=4), Policy(cap=2), Policy(cap=3, **FADE)):
        ws.apply("s", policy, actor="ann")
    assert Study.open("s").flapping().select("id", "crossings").rows() == [("c", 2)]  # d only sank
    ws.import_store(ws.load("s"), "s", actor="ann", taken_at=TODAY + timedelta(days=1))
    ws.apply("s", Policy(cap=4), actor="ann")
    assert Study.open("s").flapping()["id"].to_list() == ["c", "d"]
    ws.withdraw("s", 2, actor="ann", reason="Wrong file")
    assert Study.open("s").flapping()["id"].to_list() == ["c"]
