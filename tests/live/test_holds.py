"""What a pass keeps visible beyond the cap, on a real LangGraph store."""

import pytest

import whyforget
from live_sql import LangGraphSqlite
from whyforget import Exam, Question, ReadOptions, Study, Workspace

pytestmark = pytest.mark.slow

FILLER = ["Ana plays the oboe", "Ana has a red bike", "Ana likes tea", "Ana runs"]


def store_of(path, texts):
    """Oldest first."""
    live = LangGraphSqlite(path / "store.db", [("ana", f"m{n}", text) for n, text in enumerate(texts)])
    live.sql("update store set created_at = '2026-05-0' || (substr(key, 2) + 1) || ' 10:00:00'")
    live.sql("update store set updated_at = created_at")
    return live


def reasons(done):
    return {each["id"]: each["reason"] for each in done.held}


@pytest.mark.parametrize("force", [False, True])
def test_a_safety_fact_is_held_and_the_pass_finishes(force, tmp_path, cli):
    live = store_of(tmp_path, ["Ana is allergic to peanuts", *FILLER])
    line = ("sync", live.name, "--name", "bot", "--policy", "recency", "--cap", 3, "--yes")
    done = cli(*line, "--json", *["--force"] * force)
    assert (done.code, done.json["held"]) == (0, [{"scope": "ana", "id": "m0", "reason": "safety"}])
    assert live.marked() == {"m1"}
    assert "ana" in cli(*line).out
    assert Workspace().log("bot", id="m0")["kind"].to_list() == ["evicted", "held"]
    why = Study.open(live.name).why("m0")
    assert (why.status, why.mark, why.enforced) == ("evicted", "held", False)
    assert "held visible" in Study.open("bot").ask("it forgot the peanuts").sentence


def test_a_hold_ends_once_the_cap_keeps_the_memory(tmp_path):
    live = store_of(tmp_path, ["Ana is allergic to peanuts", *FILLER])
    for cap, mark in ((4, "held"), (5, None), (4, "held")):
        whyforget.sync(live.name, name="bot", policy="recency", cap=cap, yes=True)
        assert Study.open("bot").why("m0").mark == mark


def test_one_memory_is_held_for_what_a_critical_question_needs(tmp_path):
    live = store_of(tmp_path, [*FILLER, "Ana sings", "Ana swims"])
    live.put([("ben", "b0", "Ben plays the oboe")])
    questions = [
        Question(id="either", needs=[["m0", "m1"]]),
        Question(id="sampled", needs=[["m2"]], critical=False),
        Question(id="deleted", needs=[["gone"]]),
    ]
    done = whyforget.sync(
        live.name, name="bot", policy="recency", cap=3, exam=Exam(questions=questions), yes=True
    )
    assert (reasons(done), live.marked()) == ({"m1": "critical"}, {"m0", "m2"})
    assert reasons(whyforget.sync(live.name, name="bot")) == {"m1": "critical"}


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Lives in Boston", "Moved to Denver"),
        ("Ana lives in Boston", "Ana moved to Denver"),
        ("User lives in Boston", "User moved to Denver last month"),
        ("Works at Acme", "No longer works at Acme"),
    ],
)
def test_a_correction_is_never_hidden_while_what_it_corrects_shows(older, newer, tmp_path):
    live = store_of(tmp_path, [older, newer, *FILLER])
    whyforget.sync(live.name, name="bot", policy="recency", cap=4, yes=True)
    assert live.marked() == {"m0", "m1"}
    Workspace().record("bot", "pin", "m0", actor="ann")
    done = whyforget.sync(live.name, name="bot", yes=True)
    assert (reasons(done), live.marked()) == ({"m1": "correction"}, {"m2"})


def test_a_namespace_keeps_its_last_memory(tmp_path):
    live = LangGraphSqlite(tmp_path / "store.db", [])
    with live.agent() as store:
        store.put(("users", "ana", "profile"), "default", {"text": "Ana is a nurse"})
        for n, text in enumerate(FILLER):
            store.put(("users", "ana", "episodes"), f"m{n}", {"text": text})
    live.sql("update store set created_at = '2026-01-01 10:00:00', updated_at = null where key = 'default'")
    options = ReadOptions(group_namespaces=True)
    done = whyforget.sync(live.name, name="bot", policy="recency", cap=3, options=options, yes=True)
    assert (reasons(done), len(live.marked())) == ({"profile/default": "last"}, 1)


def test_a_mark_that_waits_for_the_next_pass_is_not_called_unexplained(tmp_path, cli):
    live = store_of(tmp_path, FILLER)
    whyforget.sync(live.name, name="bot", cap=3, yes=True)
    cli("apply", "bot", "--cap", 4)
    answer = Study.open(live.name).ask("it forgot the oboe")
    assert (answer.status, answer.why.mark) == ("kept", "hidden")
    assert "no record" not in " ".join([*answer.why.notes, answer.reply.why])


def test_a_setting_given_to_a_pass_keeps_what_the_saved_policy_protects(tmp_path, cli):
    live, line = store_of(tmp_path, FILLER), ("sync", "--name", "bot", "--yes")
    cli(*line, live.name, "--cap", 3, "--set", 'protect.contains=["oboe"]')
    assert (cli(*line, "--set", "salience.use=0.1").code, live.marked()) == (0, {"m1"})
    assert (cli(*line, "--unit", "tokens").code, live.marked()) == (2, {"m1"})


def test_remedies_name_their_cap_where_the_decision_had_another(tmp_path):
    live = store_of(tmp_path, FILLER)
    whyforget.sync(live.name, name="bot", policy="recency", cap=3, yes=True)
    assert "What would save it:" in Study.open(live.name).why("m0").remedy_sentence
    assert "recency at a cap of 3" in Study.open(live.name, cap=1).why("m0").remedy_sentence
    whyforget.sync(name="bot", cap=2, yes=True)
    why = Study.open(live.name).why("m0")
    assert "past a cap of 3" in why.sentence
    assert "under the policy now saved, recency at a cap of 2" in why.remedy_sentence
