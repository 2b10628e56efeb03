"""Asking about a store of many snapshots reads what changed, and answers as if it had loaded them all."""

import resource
import time
from datetime import timedelta
from itertools import cycle

import pytest

from back_ends import on_both
from benchmarks import nightly
from benchmarks.nightly import QUESTIONS, build
from benchmarks.processes import Run
from builders import memory, store_of
from nights import START, USERS, fill
from seams.history import loading_every_snapshot
from whyforget import InputError, Study, Workspace

pytestmark = pytest.mark.slow


def said():
    """All that each user has had, and the answers to some complaints."""
    study = Study.open("s")
    held = {user: study.dossier(user).memories for user in USERS}
    assert any("overwritten" in each["status"] for each in held.values())
    user, id = next((user, id) for user in USERS for id in held[user].filter(status="vanished")["id"])
    asked = [(id, user), ("m0", None), ("Wants peanuts in May", user)]
    answers = (study.ask(words, user=user) for words, user in asked)
    return [each.rows() for each in held.values()], [
        repr((each.reply, each.candidates, each.events().rows(), each.why and vars(each.why)))
        for each in answers
    ]


@pytest.mark.parametrize(
    ("location", "seed"),
    [("sqlite", 2), ("sqlite", 3), ("sqlite", 4)],
    ids=["withdrawn", "history", "late and erased"],
    indirect=["location"],
)
def test_the_answers_are_those_of_loading_every_snapshot(location, seed, monkeypatch):
    fill(Workspace(location), seed, nights=8)
    quick = said()
    loading_every_snapshot(monkeypatch)
    assert said() == quick


def test_a_memory_that_went_and_returned_unchanged_is_seen_to_have_done_so(location):
    ws = Workspace(location)
    for night, ids in enumerate(["ab", "ab", "a", "a", "ab", "ab"]):
        store = store_of(*(memory(id, 100) for id in ids))
        ws.import_store(store, "s", actor="ann", taken_at=START + timedelta(days=night))
    assert Study.open("workspace:s").ask("b").events().select("When", "What").rows()[1:] == [
        ("between 2 May 2026 and 3 May 2026", "vanished"),
        ("between 4 May 2026 and 5 May 2026", "reappeared"),
    ]


@on_both
def test_one_user_is_told_what_everyone_s_memories_cover_but_not_a_withdrawn_snapshot_s(location):
    ws = Workspace(location)
    for night, age in enumerate([100, 200, 300, 100]):
        store = store_of(memory("a", 100, scope="ana"), memory(f"b{age}", age, scope="bo"))
        ws.import_store(store, "s", actor="ann", taken_at=START + timedelta(days=night))
    assert "cover 3 Sep 2025 to" in Study.open("workspace:s").ask("zeppelin", user="ana").sentence
    ws.withdraw("s", 3, actor="ann", reason="Wrong file")
    assert "cover 12 Dec 2025 to" in Study.open("workspace:s").ask("zeppelin", user="ana").sentence


@pytest.fixture(scope="module")
def aged(tmp_path_factory):
    """Four nights of 1,000 memories and four users."""
    return build(tmp_path_factory.mktemp("nightly"), 1000, 4)[1]


@pytest.mark.parametrize(("question", "scope"), list(zip(QUESTIONS, cycle([None, "user-0"]))))
def test_no_question_loads_more_than_the_snapshots_around_a_loss(aged, rows_read, question, scope):
    study, words = Study.open("workspace:nightly", workspace=aged, scope=scope), QUESTIONS[question]
    with rows_read("uses") as loads:  # each load of a snapshot reads its uses, and nothing else does
        answer = study.ask(words)
        if question == "miss":
            with pytest.raises(InputError, match="no memory has"):
                study.why(words)
        else:
            assert study.why(words).id == answer.id
    assert answer.status == {"hit": "kept", "lon": "vanished", "mis": None}[question[:3]]
    assert loads.queries <= (3 if answer.status == "vanished" else 1)


def test_a_user_or_an_id_spares_the_other_users_versions(aged, rows_read):
    def read(words, user=None):
        study = Study.open("workspace:nightly", workspace=aged)
        assert study.exports()[-1].store  # which any question may load
        with rows_read("versions") as counted:
            study.ask(words, user=user)
        return counted.rows

    everyone = read("allergic penicillin")
    assert 0 < read("allergic penicillin", "user-0") < everyone / 3
    assert 0 < read("stays") < everyone / 3


def test_changes_load_only_the_two_snapshots_compared(aged, rows_read):
    study = Study.open("workspace:nightly", workspace=aged)
    with rows_read("uses") as loads:
        assert len(study.export_dates()) == 4
        assert "leaves" in study.changes(1).gone["id"]
    assert loads.queries == 2


def test_the_benchmark_gives_each_cost_beside_its_yardstick(cli, monkeypatch):
    def run_here(workspace, *arguments):
        """Starting thirty processes would take a minute."""
        start, run = time.process_time(), cli(*arguments, "--workspace", workspace)
        assert run.code == 0, run.err
        seconds = time.process_time() - start
        return Run(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, seconds)

    monkeypatch.setattr(nightly, "_run", run_here)
    monkeypatch.setattr(nightly, "QUESTIONS", {"hit": QUESTIONS["hit by id"]})
    asking, recording = nightly.measure_asking(20, 2, 1), nightly.measure_recording(20)
    assert asking["command", "scope"].rows() == [("why", True), ("why", False), ("ask", True), ("ask", False)]
    assert list(asking["ratio"] * asking["first_night"]) == pytest.approx(list(asking["last_night"]))
    assert list(recording["yardstick"]) == ["plan", "plan", "one entry", "one entry"]
