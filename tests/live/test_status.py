"""Whether a cap in effect is holding, by the record alone."""

import json
import random
import sys
from datetime import UTC, datetime, timedelta

import pytest

import whyforget
from live_sql import LangGraphSqlite
from live_stores import TEXTS, dated_store
from seams.live import with_passes
from whyforget import Study

DAY = timedelta(days=1)


@pytest.fixture
def bot(tmp_path):
    store = LangGraphSqlite(tmp_path / "store.db", [("ana", f"m{n}", f"Note {n}") for n in range(4)])
    (log := tmp_path / "log.jsonl").touch()
    whyforget.sync(store.name, name="bot", cap=3, log=log, yes=True)
    return store, log


def search(log, times, *, missed=False, scope="ana", id="m0", ahead=0):
    at = (datetime.now(UTC) + ahead * DAY).isoformat()
    line = {"time": at, "scope": scope, "memory_ids": [id], "hidden_ids": [id] * missed}
    with log.open("a") as file:
        file.write((json.dumps(line) + "\n") * times)


def kinds(status=None):
    return [problem.kind for problem in (status or whyforget.status("bot")).problems]


@pytest.mark.slow
def test_it_counts_new_memories_and_never_opens_the_store(bot, cli, tmp_path):
    store, log = bot
    [hidden] = store.marked()
    (tmp_path / "store.db").unlink()
    assert (cli("status", "bot").code, kinds()) == (1, ["no-searches"])
    search(log, 19, id="made-today")
    search(log, 1, missed=True, id=hidden)
    done = cli("status", "bot", "--json")
    figures = [done.json[name] for name in ("in_effect", "cap", "hidden", "searches", "served", "problems")]
    assert (done.code, figures) == (0, [True, 3, 1, 20, 0.95, []])
    assert done.json["most_missed"][0]["why"].endswith("at rank 4.")
    assert cli("status", "bot", "--target", 1).code == 1


@pytest.mark.slow
def test_a_thousand_users_at_the_target_raise_no_alarm_but_one_far_under_it_does(bot):
    draw = random.Random(1)
    for user in range(1000):
        missed = sum(draw.random() < 0.1 for _ in range(10))
        search(bot[1], missed, missed=True, scope=f"u{user}")
        search(bot[1], 10 - missed, scope=f"u{user}")
    assert kinds() == []
    search(bot[1], 8, missed=True)
    assert (kinds(), whyforget.status("bot").worst_user["scope"]) == (["user-under-target"], "ana")


def test_a_good_past_does_not_drown_a_bad_week(bot):
    search(bot[1], 1000)
    search(bot[1], 10, missed=True, ahead=10)
    assert kinds() == ["under-target"]


@pytest.mark.slow
def test_rotating_the_log_changes_no_total(bot):
    search(bot[1], 10)
    search(bot[1], 10, missed=True)
    for _ in range(2):
        whyforget.sync(name="bot", yes=True)
    assert whyforget.status("bot").searches == 20
    bot[1].write_text("")
    assert (whyforget.status("bot").served, kinds()) == (0.5, ["under-target"])
    search(bot[1], 5)
    assert whyforget.status("bot").searches == 25


def test_overdue_goes_by_the_rhythm_of_passes(bot):
    status = whyforget.status("bot")
    for gap, wait, overdue in [(1, 1.5, False), (1, 3, True), (7, 8, False), (0.05, 1, True)]:
        ages = [(wait + n * gap) * DAY for n in (3, 2, 1, 0)]
        assert ("overdue" in kinds(with_passes(status, ages))) == overdue


def test_a_cap_that_was_taken_back_is_a_problem(bot):
    whyforget.restore(name="bot", yes=True)
    assert (whyforget.status("bot").in_effect, kinds()) == (False, ["paused"])


@pytest.mark.slow
def test_the_gate_fails_on_real_misses_and_a_raised_cap_can_be_signed(bot, cli, tmp_path):
    store, log = bot
    search(log, 10, missed=True)
    done = cli("check", store.name, "--junit", tmp_path / "gate.xml")
    assert (done.code, "Recorded" in done.out) == (1, True)
    assert "Recorded" in (tmp_path / "gate.xml").read_text()
    raised = Study.open(store.name, cap=4)
    assert raised.check().passed
    assert raised.sign_off()


def test_a_log_that_does_not_say_what_was_hidden_is_no_evidence(bot):
    bot[1].write_text(
        json.dumps({"time": datetime.now(UTC).isoformat(), "scope": "ana", "memory_ids": ["m1"]})
    )
    whyforget.sync(name="bot", yes=True)
    assert kinds() == ["no-searches"]


@pytest.mark.slow
def test_a_redacted_report_does_not_name_the_user_who_was_missed(bot):
    search(bot[1], 200)
    search(bot[1], 8, missed=True, scope="zebedee")
    study = Study.open(bot[0].name)
    assert b"zebedee" in study.report()
    assert b"Recorded: " in study.report(redact=True)
    assert b"zebedee" not in study.report(redact=True)


@pytest.mark.slow
def test_what_cron_would_mail_holds_ids_but_no_memory_text(tmp_path, cli, monkeypatch):
    store, log = dated_store(tmp_path, ["Ana is allergic to peanuts", *TEXTS]), tmp_path / "log.jsonl"
    store.sql("update store set created_at = '2099-01-01' where key = 'm4'")  # which a note quotes
    log.touch()
    sync = ("sync", store.name, "--name", "bot", "--cap", 3, "--log", log, "--resume", "--force")
    assert "Ana " in cli(*sync).out
    mail = cli(*sync, "--yes")
    [hidden, *_] = sorted(store.marked())
    search(log, 10, missed=True, id=hidden)
    for run in (mail, cli("status", "bot"), cli("restore", "--name", "bot", "--yes")):
        assert (hidden in run.out, "Ana " in run.out + run.err) == (True, False), run.out
    assert "Ana " in cli(*sync, "--yes", "--details").out
    search(log, 10, missed=True, id=hidden)
    assert "Ana " in cli("status", "bot", "--details").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "Ana " in cli("restore", "--name", "bot", "--yes").out
