"""Pruning removes old snapshots as a recorded act, and everything else says so."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from back_ends import on_both
from builders import TODAY, exam_of, memory, store_of
from whyforget import InputError, Policy, Workspace

RELEASED = Path(__file__).parents[1] / "compatibility/v1/workspace.db"
WHO = {"actor": "pat", "reason": "Retention"}
CUT = TODAY + timedelta(2)
PRUNE = ("prune", "s", "--before", CUT.date(), "--reason", "Retention", "--actor", "pat")


@pytest.fixture
def nightly(filled):
    """Three nights with passes 2, 7 and 9. `old` is gone by the third, and `a` is reworded on it."""

    def fill(workspace):
        old = memory("old", 30, content="Takes quetiapine " + "daily " * 9000)
        first = [memory("a", content="Lives in Porto"), memory("b", 10), old]
        for night, held in enumerate(
            [first, first, [memory("a", content="Lives in Braga"), memory("b", 10)]]
        ):
            workspace.import_store(store_of(*held), "s", actor="ann", taken_at=TODAY + timedelta(night))
            workspace.apply("s", Policy(cap=2), actor="ann")
        assert workspace.log("s", kinds=["apply"])["seq"].to_list() == [2, 7, 9]

    return filled(fill)


def said(run):
    return " ".join((run.out + run.err).split())


@pytest.mark.slow
@on_both
def test_it_does_what_the_preview_said_and_the_chain_still_verifies(nightly, dump, sql):
    head, tables, newest = nightly.head(), dump(), nightly.load("s").records
    preview = nightly.pruning_effects("s", before=CUT)
    assert (preview.snapshots, preview.passes, preview.memories, preview.versions) == ([1, 2], [2, 7], 1, 2)
    assert dump() == tables
    done = nightly.prune("s", before=CUT, shown=preview, **WHO)
    assert (done, done.seq, done.freed) == (preview, 10, True)
    facts = json.loads(sql("SELECT facts FROM ledger WHERE seq = 10")[0][0])
    assert (facts["snapshots"], facts["passes"]) == ([1, 2], [2, 7])
    assert (nightly.verify(head).ok, nightly.verify().unsealed) == (True, ())
    assert nightly.load("s").records.equals(newest)
    assert [each.number for each in nightly.snapshots("s")] == [3]
    assert "quetiapine" not in repr(dump())


def test_it_frees_the_space(nightly, location):
    before = Path(location).stat().st_size
    nightly.prune("s", before=CUT, **WHO)
    assert Path(location).stat().st_size < before - 45_000
    assert b"quetiapine" not in Path(location).read_bytes()


@pytest.mark.slow
def test_the_newest_stays_however_old_and_a_second_run_records_nothing(nightly):
    nightly.withdraw("s", 3, **WHO)
    assert nightly.prune("s", before=datetime.now(UTC) + timedelta(9999), **WHO).snapshots == [1, 3]
    head = nightly.head()
    assert (nightly.prune("s", older_than=0, **WHO).seq, nightly.head()) == (None, head)
    assert len(nightly.load("s")) == 3
    for act in (
        lambda: nightly.undo("s", 10, **WHO),
        lambda: nightly.withdraw("s", 1, **WHO),
        lambda: nightly.load("s", 3),
    ):
        with pytest.raises(InputError, match="was pruned on"):
            act()
    with pytest.raises(InputError, match="cannot be undone"):
        nightly.undo("s", 11, **WHO)


def test_age_is_counted_from_now(location):
    workspace = Workspace(location)
    for age in (31, 29, 0):
        when = datetime.now(UTC) - timedelta(age)
        workspace.import_store(store_of({"content": f"{age} days"}), "s", actor="ann", taken_at=when)
    preview = workspace.pruning_effects("s", older_than=30)
    assert workspace.prune("s", older_than=30, shown=preview, **WHO).snapshots == [1]


def test_a_stale_preview_prunes_nothing(nightly):
    preview = nightly.pruning_effects("s", before=CUT)
    nightly.import_store(store_of(memory("z", 50)), "s", actor="ann", taken_at=TODAY - timedelta(5))
    with pytest.raises(InputError, match="nothing was pruned"):
        nightly.prune("s", before=CUT, shown=preview, **WHO)
    assert len(nightly.snapshots("s")) == 4


def test_the_command_previews_and_needs_yes(nightly, cli):
    head, run = nightly.head(), cli(*PRUNE)
    assert run.code == 2
    assert "2 passes can no longer be replayed" in said(run)
    assert "Only these snapshots hold 1 memory" in said(run)
    assert json.loads(cli(*PRUNE, "--json").out).items() >= {"pruned": False, "snapshots": [1, 2]}.items()
    for wrong in (PRUNE[:4], (*PRUNE, "--older-than", 3), (*PRUNE[:2], *PRUNE[4:])):
        assert cli(*wrong, "--yes").code == 2
    assert nightly.head() == head
    assert json.loads(cli(*PRUNE, "--json", "--yes").out).items() >= {"pruned": True, "seq": 10}.items()
    assert (run := cli(*PRUNE)).code == 0
    assert "no snapshot to prune" in said(run)


@pytest.mark.slow
def test_the_other_commands_say_what_was_pruned(nightly, cli):
    assert cli(*PRUNE, "--yes").code == 0
    for seq in (2, 3):
        assert (run := cli("replay", seq)).code == 2
        assert "cannot be replayed: snapshot 1 was pruned on" in said(run)
        assert "by “pat”" in said(run)
    assert (nightly.replay(7).pruned, nightly.replay(7).same, nightly.replay(9).same) == (True, False, True)
    assert "snapshot 1 was pruned on" in said(cli("diff", "s@1", "s@3"))
    assert "2 (pruned)" in said(cli("stores"))
    log = nightly.log("s")
    assert log.filter("pruned")["seq"].to_list() == [1, 2, 6, 7]
    assert log.select("kind", "actor", "reason", "value").row(-1) == ("prune", "pat", "Retention", "1 and 2")
    assert cli("log", "s").code == cli("verify").code == 0
    assert json.loads(cli("why", "s", "a", "--json").out)["cause"] == "recorded"


@pytest.mark.slow
def test_why_and_ask_own_up_to_what_was_pruned(nightly, cli):
    assert "pruned" not in said(cli("ask", "s", "zeppelin")) + said(cli("why", "s", "old"))
    nightly.prune("s", before=CUT, **WHO)
    for command in ("why", "ask"):
        assert "The last decision on it, entry 5, left it evicted" in said(cli(command, "s", "old"))
        assert "Earlier snapshots were pruned on" in said(cli(command, "s", "quetiapine"))
    assert cli("ask", "s", "old", "--json").json["match"] == "none"
    assert "were pruned on" in said(cli("ask", "s", f"it forgot Braga on {TODAY.date()}"))
    assert "pruned" not in said(cli("ask", "s", "it forgot Braga"))


def test_later_imports_take_new_numbers_and_their_places(nightly):
    nightly.prune("s", before=CUT, **WHO)
    for night in (3, 1):
        nightly.import_store(store_of(memory("a", 50)), "s", actor="ann", taken_at=TODAY + timedelta(night))
    assert [each.number for each in nightly.snapshots("s")] == [5, 3, 4]
    nightly.erase("s", "a", **WHO)
    assert nightly.verify().ok


@pytest.mark.slow
@on_both
def test_what_the_ledger_says_of_a_pruned_memory_can_still_be_erased(nightly, dump):
    nightly.withdraw("s", 3, **WHO)
    nightly.record("s", "pin", "old", actor="ann", reason="Her antipsychotic")
    nightly.undo("s", 10, **WHO)
    nightly.save(
        "s", exam=exam_of({"id": "antipsychotic", "needs": ["old"]}, {"id": "q", "needs": ["a"]}), actor="ann"
    )
    nightly.prune("s", before=CUT, **WHO)
    assert nightly.erase("s", "old", **WHO).questions == ["antipsychotic"]
    assert "antipsychotic" not in repr(dump())
    assert nightly.verify().ok
    assert nightly.import_store(store_of(memory("old"), memory("a")), "s", actor="ann").left_out == 1
    with pytest.raises(InputError, match="already erased"):
        nightly.erase("s", "old", **WHO)


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM listings",
        "DELETE FROM snapshots WHERE number = 1",
        "UPDATE snapshots SET format = 'x' WHERE id = 1",
    ],
)
def test_a_change_after_pruning_is_caught(nightly, sql, change):
    nightly.prune("s", before=CUT, **WHO)
    sql(change)
    assert not nightly.verify().ok


def test_pruning_does_not_mend_a_broken_seal(nightly, sql):
    sql("UPDATE versions SET record = record || ' ' WHERE memory_id = 'old'")
    nightly.prune("s", before=CUT, **WHO)
    assert (nightly.verify().ok, nightly.verify().first_bad) == (False, 1)


def test_a_snapshot_from_before_seals_goes_only_by_pruning(location, sql):
    Path(location).parent.mkdir()
    Path(location).write_bytes(RELEASED.read_bytes())
    workspace = Workspace(location)
    assert workspace.prune("demo", older_than=0, **WHO).passes == [2]
    assert (workspace.verify().ok, workspace.replay(20).same) == (True, True)
    assert [each.pruned for each in workspace.snapshots("demo", pruned=True)] == [True, False]
    for table in ("listings", "versions"):
        sql(f"DELETE FROM {table}")
    assert "no pruning accounts for that" in workspace.verify().message


def test_snapshots_that_passing_ids_are_followed_through_stay(location):
    workspace = Workspace(location)
    for night, labels in enumerate(["xy", "xy", "yx", "yx"]):
        blocks = (
            memory(f"block-{n}", content=f"About {label}", topic=label) for n, label in enumerate(labels)
        )
        store = replace(store_of(*blocks), format="letta-af")
        workspace.import_store(store, "s", actor="ann", taken_at=TODAY + timedelta(night))
        if night == 1:
            workspace.record("s", "pin", "block-0", actor="ann")
    done = workspace.prune("s", before=TODAY + timedelta(9), **WHO)
    assert (done.snapshots, done.spared) == ([1], [2, 3])
    assert workspace.load("s").events["id"].to_list() == ["block-1"]
    assert workspace.verify().ok
