"""Asking about a store of many snapshots reads what changed, and answers as if it had loaded them all."""

import resource
import time
from datetime import timedelta

import pytest

from benchmarks import nightly
from benchmarks.nightly import QUESTIONS, build
from benchmarks.processes import Run
from builders import memory, store_of
from nights import START, USERS, fill
from whyforget import InputError, Study, Workspace
from whyforget.history.case import Case
from whyforget.model.record import RECORD
from whyforget.sources.saved import Saved
from whyforget.workspace import contents

pytestmark = pytest.mark.slow


class LoadingAll(Saved):
    def case(self, ledger, prepare):
        return Case(self.exports(), ledger, prepare)


def both(ws, name="s"):
    return Study.open(Saved(ws, name)), Study.open(LoadingAll(ws, name))


def said(study, words, user):
    answer = study.ask(words, user=user)
    return (
        answer.match,
        answer.reply,
        answer.candidates,
        answer.events().rows(),
        answer.why and vars(answer.why),
    )


@pytest.mark.parametrize(
    ("location", "seed"),
    [("sqlite", 2), ("sqlite", 3), ("sqlite", 4), ("postgresql", 2)],
    ids=["withdrawn", "history", "late and erased", "postgresql"],
    indirect=["location"],
)
def test_the_answers_are_those_of_loading_every_snapshot(location, seed):
    fill(ws := Workspace(location), seed, nights=8)
    quick, whole = both(ws)
    shown = [*RECORD, "export", "last_seen", "next_export", "unowned", "vanished"]
    assert quick.audit().case.memories.select(shown).equals(whole.audit().case.memories.select(shown))
    assert quick.audit().case.wordings.equals(whole.audit().case.wordings)
    assert whole.audit().case.wordings.height
    for user in USERS:
        assert quick.dossier(user).memories.equals(whole.dossier(user).memories)
    left = (
        whole.audit()
        .case.memories.filter("vanished", ~whole.audit().case.memories["unowned"])
        .row(0, named=True)
    )
    its = left["scope"]
    for words, user in [(left["id"], its), ("m0", None), ("Wants peanuts in May", its), ("zeppelin", None)]:
        assert repr(said(quick, words, user)) == repr(said(whole, words, user))


def test_a_memory_that_went_and_returned_unchanged_is_seen_to_have_done_so(location):
    ws = Workspace(location)
    for night, ids in enumerate(["ab", "ab", "a", "a", "ab", "ab"]):
        store = store_of(*(memory(id, 100) for id in ids))
        ws.import_store(store, "s", actor="ann", taken_at=START + timedelta(days=night))
    assert Study.open("workspace:s").ask("b").events().select("When", "What").rows()[1:] == [
        ("between 2 May 2026 and 3 May 2026", "vanished"),
        ("between 4 May 2026 and 5 May 2026", "reappeared"),
    ]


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
    """Six nights of 1,000 memories and four users."""
    return build(tmp_path_factory.mktemp("nightly"), 1000, 6)[1]


@pytest.fixture
def loaded(monkeypatch):
    ids, records = [], contents.records
    monkeypatch.setattr(contents, "records", lambda *args: ids.append(args[1]) or records(*args))
    return ids


@pytest.mark.parametrize("scope", [None, "user-0"])
@pytest.mark.parametrize("question", QUESTIONS)
def test_no_question_loads_more_than_the_snapshots_around_a_loss(aged, loaded, question, scope):
    study, words = Study.open("workspace:nightly", workspace=aged, scope=scope), QUESTIONS[question]
    answer = study.ask(words)
    assert answer.sentence.startswith(
        {"hit": "Still stored", "lon": "Vanished", "mis": "Not found"}[question[:3]]
    )
    if question == "miss":
        with pytest.raises(InputError, match="no memory has"):
            study.why(words)
    else:
        assert study.why(words).id == answer.id
    assert len(set(loaded)) == (3 if answer.status == "vanished" else 1)


def test_a_user_or_an_id_spares_the_other_users_versions(aged, rows_read):
    def read(words, user=None):
        study = Study.open("workspace:nightly", workspace=aged)
        assert study.audit().case.exports[-1].store  # which any question may load
        with rows_read("versions") as counted:
            study.ask(words, user=user)
        return counted.rows

    everyone = read("allergic penicillin")
    assert 0 < read("allergic penicillin", "user-0") < everyone / 3
    assert 0 < read("stays") < everyone / 3


def test_changes_load_only_the_two_snapshots_compared(aged, loaded):
    study = Study.open("workspace:nightly", workspace=aged)
    loaded.clear()
    assert len(study.export_dates()) == 6
    assert "leaves" in study.changes(1).gone["id"]
    assert len(loaded) == 2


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
