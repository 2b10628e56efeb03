"""The cap that is shown is the cap that is saved, signed and printed."""

import html
import json
import re
import shlex
import tomllib
from dataclasses import replace

import pytest

from back_ends import on_both
from builders import memory, store_of
from whyforget import Event, Exam, InputError, Policy, Question, Study, Workspace


def exam_needing(**ids):
    questions = [Question(id=id, scope=scope, needs=[id], critical=True) for scope, id in ids.items()]
    return Exam(questions=questions)


@pytest.fixture
def live(location):
    """Ana needs cap 2, and Zbigniew cap 5."""
    store = store_of(*(memory(f"{who}{n}", n, scope=who) for who in ("ana", "zbigniew") for n in range(1, 7)))
    workspace = Workspace(location)
    workspace.import_store(
        replace(store, exam=exam_needing(ana="ana2", zbigniew="zbigniew5")), "live", actor="a"
    )
    return workspace


def last(workspace, *columns):
    return workspace.log("live").select(columns).row(-1)


def test_a_sign_off_is_judged_on_every_user_and_no_what_if(live, sql):
    study = Study.open("live", cap=2, scope="ana")
    assert study.check().passed
    assert study.choose_cap().cap == 3
    assert "“ana” alone" in study.choose_cap().sentence
    pinned = study.replace(scope=None, what_ifs=[Event("zbigniew", "zbigniew5", "pin")])
    assert pinned.check().passed
    for each in (study, pinned):
        with pytest.raises(InputError, match="Give a `reason`"):
            each.sign_off(reason=" ")
    assert last(live, "kind") == ("import",)

    seq = study.sign_off(reason="Cost", actor="cho")
    columns = ("seq", "actor", "cap", "unit", "policy", "users", "exam_version", "verdict", "reason")
    assert last(live, *columns) == (seq, "cho", 2, "memories", "default", 2, 1, "fails", "Cost")
    assert not re.search("ana|zbigniew", sql(f"SELECT facts FROM ledger WHERE seq = {seq}")[0][0])
    assert live.verify().ok


@on_both
def test_the_exam_in_view_is_saved_in_the_same_entry(live):
    assert Study.open("live", cap=3, exam=exam_needing(ana="ana3")).sign_off() == 2
    assert last(live, "seq", "exam_version", "verdict") == (2, 2, "passes")
    again = Study.open("live")
    assert (again.cap, again.choose_cap().minimum_cap) == (3, 3)


def test_terms_that_have_changed_since_they_were_shown_are_not_signed(live):
    study = Study.open("live", cap=4)
    with pytest.raises(InputError, match="Give a `reason`"):  # which shows them
        study.sign_off()
    live.save("live", exam=exam_needing(ana="ana6"), actor="bo")
    with pytest.raises(InputError, match="has changed"):
        study.sign_off(reason="Cost")
    assert last(live, "kind") == ("save",)


def test_a_failing_cap_needs_a_reason_by_every_way(live, cli):
    with pytest.raises(InputError, match="fails the exam"):
        live.sign_off("live", Policy(cap=4), actor="a")
    assert cli("sign-off", "live", "--cap", 4).code == 2
    assert last(live, "kind") == ("import",)
    run = cli("sign-off", "live", "--cap", 4, "--reason", "Cost", "--json")
    assert (run.code, run.json["verdict"]) == (0, "fails")
    assert cli("sign-off", "live", "--cap", 5).err == ""

    live.save("live", exam=Exam(questions=[Question(id="whose", needs=["nobody's"])]), actor="a")
    assert cli("sign-off", "live", "--cap", 5, "--reason", "The exam is broken").code == 0
    assert last(live, "verdict") == ("not graded",)


@pytest.mark.slow
def test_the_saved_policy_applies_everywhere(live, cli, tmp_path):
    cli("apply", "live", "--cap", 40)
    assert Study.open("live").cap == 40
    for command in ("plan", "check"):
        assert json.loads(cli(command, "live", "--json").out)["cap"] == 40
    cli("export", "live", "-o", policy := tmp_path / "policy.toml")
    assert tomllib.loads(policy.read_text())["cap"] == 40
    assert "examines a cap of 40 memories" in cli("report", "live", "-o", tmp_path / "report.html").out


@pytest.mark.slow
@pytest.mark.parametrize("policy", [Policy(cap=3), Policy(name="lru", compared=13)])
def test_a_printed_command_is_not_swayed_by_the_saved_policy(live, cli, tmp_path, monkeypatch, policy):
    monkeypatch.chdir(tmp_path)
    live.save("live", policy=Policy(name="random", cap=9), actor="a")
    study = Study.open("live", policy=policy)
    page = study.report()
    command = html.unescape(re.search(r'<pre id="command">(.*?)</pre>', page.decode(), re.S)[1])
    assert cli(*shlex.split(command)[1:]).code == 0
    same = (tmp_path / "report.html").read_bytes() == page
    assert same
    assert study.check().sentence in cli(*shlex.split(study.check_command())[1:]).out


@pytest.mark.slow
def test_the_correction_follows_the_policy(cli, tmp_path):
    alone = Study.open("support-fleet", policy="informative")
    picked = alone.replace(changes={"compared": 13})
    assert (alone.choose_cap().cap, picked.choose_cap().cap) == (422, 484)
    assert b"Bonferroni" in picked.report()
    (path := tmp_path / "policy.toml").write_bytes(picked.export(path))
    said = cli("sweep", "support-fleet", "--policy", path).out
    assert picked.choose_cap().sentence in said
    assert "Bonferroni" in said


def test_the_library_gives_the_cap_that_the_command_does(cli):
    decision = Study.open("support-fleet").choose_cap()
    assert decision.cap == 87
    assert decision.sentence in cli("sweep", "support-fleet").out
