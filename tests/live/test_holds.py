"""What a pass keeps visible beyond the cap, on a real LangGraph store."""

import polars as pl
import pytest

import whyforget
from live_sql import LangGraphSqlite
from live_stores import TEXTS, dated_store
from whyforget import Exam, Question, ReadOptions, Study, Workspace

pytestmark = pytest.mark.slow


def reasons(done):
    return {each["id"]: each["reason"] for each in done.held}


def test_a_safety_fact_is_held_even_by_a_forced_pass(tmp_path, cli):
    live = dated_store(tmp_path, ["Ana is allergic to peanuts", *TEXTS])
    line = ("sync", live.name, "--name", "bot", "--policy", "recency", "--cap", 3, "--yes")
    done = cli(*line, "--json", "--force")
    assert (done.code, done.json["held"]) == (0, [{"scope": "ana", "id": "m0", "reason": "safety"}])
    assert live.marked() == {"m1"}
    assert "ana" in cli(*line).out
    assert Workspace().log("bot", id="m0")["kind"].to_list() == ["evicted", "held"]
    why = Study.open(live.name).why("m0")
    assert (why.status, why.mark, why.enforced) == ("evicted", "held", False)
    assert "held visible" in Study.open("bot").ask("it forgot the peanuts").sentence


def test_a_hold_ends_once_the_cap_keeps_the_memory(tmp_path):
    live = dated_store(tmp_path, ["Ana is allergic to peanuts", *TEXTS])
    for cap, mark in ((4, "held"), (5, None), (4, "held")):
        whyforget.sync(live.name, name="bot", policy="recency", cap=cap, yes=True)
        assert Study.open("bot").why("m0").mark == mark


def test_one_memory_is_held_for_what_a_critical_question_needs(tmp_path):
    live = dated_store(tmp_path, [*TEXTS, "Ana sings", "Ana swims"])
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


CORRECTED = [
    ("Lives in Boston", "Moved to Denver"),
    ("Ana lives in Boston", "Ana moved to Denver"),
    ("User lives in Boston", "User moved to Denver last month"),
    ("Works at Acme", "No longer works at Acme"),
]


def test_a_correction_is_never_hidden_while_what_it_corrects_shows(tmp_path):
    def of_each(memories):
        return sorted(each["id"] for each in memories)

    users = {f"u{n}": [*pair, *TEXTS] for n, pair in enumerate(CORRECTED)}
    live = dated_store(tmp_path, **users)
    first = whyforget.sync(live.name, name="bot", policy="recency", cap=4, yes=True)
    assert of_each(first.hidden) == ["m0"] * 4 + ["m1"] * 4
    for user in users:
        Workspace().record("bot", "pin", "m0", scope=user, actor="ann")
    done = whyforget.sync(live.name, name="bot", yes=True)
    assert (reasons(done), of_each(done.held), live.marked()) == ({"m1": "correction"}, ["m1"] * 4, {"m2"})


def test_a_namespace_keeps_its_last_memory(tmp_path):
    live = LangGraphSqlite(tmp_path / "store.db", [])
    with live.agent() as store:
        store.put(("users", "ana", "profile"), "default", {"text": "Ana is a nurse"})
        for n, text in enumerate(TEXTS):
            store.put(("users", "ana", "episodes"), f"m{n}", {"text": text})
    live.sql("update store set created_at = '2026-01-01 10:00:00', updated_at = null where key = 'default'")
    options = ReadOptions(group_namespaces=True)
    done = whyforget.sync(live.name, name="bot", policy="recency", cap=3, options=options, yes=True)
    assert (reasons(done), len(live.marked())) == ({"profile/default": "last"}, 1)


def test_a_mark_that_waits_for_the_next_pass_is_not_called_unexplained(tmp_path, cli):
    live = dated_store(tmp_path, TEXTS)
    whyforget.sync(live.name, name="bot", cap=3, yes=True)
    cli("apply", "bot", "--cap", 4)
    answer = Study.open(live.name).ask("it forgot the oboe")
    assert (answer.status, answer.why.mark) == ("kept", "hidden")
    assert "no record" not in " ".join([*answer.why.notes, answer.reply.why])


def test_a_setting_given_to_a_pass_keeps_what_the_saved_policy_protects(tmp_path, cli):
    live, line = dated_store(tmp_path, TEXTS), ("sync", "--name", "bot", "--yes")
    cli(*line, live.name, "--cap", 3, "--set", 'protect.contains=["oboe"]')
    assert (cli(*line, "--set", "salience.use=0.1").code, live.marked()) == (0, {"m1"})
    assert (cli(*line, "--unit", "tokens").code, live.marked()) == (2, {"m1"})


def test_remedies_name_their_cap_where_the_decision_had_another(tmp_path):
    live = dated_store(tmp_path, TEXTS)
    whyforget.sync(live.name, name="bot", policy="recency", cap=3, yes=True)
    assert "at a cap of" not in Study.open(live.name).why("m0").remedy_sentence
    assert "recency at a cap of 3" in Study.open(live.name, cap=1).why("m0").remedy_sentence
    whyforget.sync(name="bot", cap=2, yes=True)
    why = Study.open(live.name).why("m0")
    assert "cap of 3" in why.sentence
    assert "under the policy now saved, recency at a cap of 2" in why.remedy_sentence


def test_an_exported_plan_marks_what_a_pass_holds(tmp_path, cli):
    live = dated_store(tmp_path, ["Ana is allergic to peanuts", *TEXTS])
    (exam := tmp_path / "exam.toml").write_text('[[question]]\nid = "q"\nneeds = ["m1"]\ncritical = true')
    options = (live.name, "--policy", "recency", "--cap", 2, "--exam", exam)
    cli("export", *options, "-o", tmp_path / "plan.csv")
    held = dict(pl.read_csv(tmp_path / "plan.csv")["id", "held"].rows())
    assert held == {"m0": "safety", "m1": "critical", "m2": None}
    cli("sync", *options, "--name", "bot", "--yes")
    assert live.marked() == {"m2"}
