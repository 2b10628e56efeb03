"""sync and restore, on a real LangGraph store. test_every_store.py has the other systems."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import whyforget
from live_sql import LangGraphSqlite
from live_stores import dated_store
from seams.live import dying, rows_stored
from whyforget import InputError, Policy, Study, Workspace

pytestmark = pytest.mark.slow

TEXTS = [
    "Ana plays the oboe",
    "Ana has a red bike",
    "Ana lives in Leeds",
    "Ana likes tea",
    "Ana runs",
    "Ana sings",
]


@pytest.fixture
def live(tmp_path):
    """m0 is the oldest, so under `recency` at cap 4 it goes, with m1."""
    return dated_store(tmp_path, TEXTS)


@pytest.fixture
def sync(cli, live):
    return lambda *more: cli("sync", live.name, "--name", "bot", "--json", *more)


@pytest.fixture
def synced(sync):
    assert ids(sync("--policy", "recency", "--cap", 4, "--yes").json["hidden"]) == ["m0", "m1"]
    return Workspace()


def ids(memories):
    return [each["id"] for each in memories]


def kinds(id):
    return Workspace().log("bot", id=id)["kind"].to_list()


def log_of(path, *hits):
    lines = ({"time": f"2026-05-{day}T09:00:00Z", "scope": "ana", "memory_ids": [id]} for day, id in hits)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_a_preview_writes_nowhere(sync, live):
    before = live.dump()
    shown = sync("--policy", "recency", "--cap", 4).json
    assert (shown["hidden"][0], shown["written"]) == ({"scope": "ana", "id": "m0"}, False)
    assert (live.dump(), Path(os.environ["WHYFORGET_WORKSPACE"]).exists()) == (before, False)


def test_a_night_stores_only_what_changed(sync, synced, live, tmp_path):
    sync("--yes", "--log", log_of(tmp_path / "log.jsonl", (10, "m4"), (11, "m5")))
    assert rows_stored(synced) == (6, 2)
    live.sql("delete from store where key = 'm2'")
    live.sql("update store set value = ? where key = 'm3'", '{"text":"Ana likes coffee"}')
    sync("--yes", "--force", "--log", log_of(tmp_path / "log.jsonl", (11, "m5"), (12, "m5")))
    assert (rows_stored(synced), len(synced.snapshots("bot"))) == ((7, 3), 3)


def test_a_second_pass_changes_nothing_and_a_larger_cap_restores(sync, synced, live, cli):
    before, entries = live.dump(), synced.log_size("bot")
    assert (sync("--yes").json["hidden"], live.dump()) == ([], before)
    assert synced.log("bot")["kind"].to_list()[entries:] == ["sync"]
    assert ids(sync("--cap", 5, "--yes").json["restored"]) == ["m1"]
    assert (live.marked(), len(synced.snapshots("bot")), cli("verify").code) == ({"m0"}, 1, 0)
    assert kinds("m1") == ["evicted", "hidden", "kept", "restored"]


def test_why_ask_and_the_dossier_say_enforced_only_while_it_is(synced, cli, live, tmp_path):
    why = cli("why", "bot", "m0", "--json").json
    assert (why["cause"], why["enforced"], bool(why["enforced_at"])) == ("recorded", True, True)
    assert "and enforced on" in cli("ask", "bot", "it forgot the oboe", "-o", tmp_path / "d.html").out
    assert "enforced: hidden in the live store on" in (tmp_path / "d.html").read_text()
    assert cli("why", "bot", "m5", "--json").json["enforced"] is False
    live.rewrite("ana", "m9", "Ana is new here")
    assert cli("why", live.name, "m0", "--json").json["enforced"]
    assert cli("why", live.name, "new here", "--json").json["cause"] == "simulated"
    assert Study.open(live.name).ask("it forgot the oboe").why.enforced
    elsewhere = Study.open(live.name, workspace=tmp_path / "other.db").ask("it forgot the oboe")
    assert (elsewhere.why.mark, elsewhere.sentence) == ("hidden", "Hidden in the live store.")

    assert cli("restore", live.name, "--name", "bot", "--json").json["written"] is False
    assert ids(
        cli("restore", live.name, "--name", "bot", "--id", "m0", "--yes", "--json").json["restored"]
    ) == ["m0"]
    assert (live.marked(), cli("why", "bot", "m0", "--json").json["enforced"]) == ({"m1"}, False)


def test_a_restored_memory_stays_only_if_it_is_pinned(synced, sync, live):
    whyforget.restore(live.name, name="bot", id="m0", pin=True, yes=True)
    whyforget.restore(live.name, name="bot", id="m1", yes=True)
    sync("--yes")
    assert live.marked() == {"m1", "m2"}


def test_a_mark_that_someone_else_removed_shows_as_such(synced, sync, live, cli):
    live.sql("update store set value = json_remove(cast(value as text), '$.whyforget') where key = 'm0'")
    assert ids(sync().json["unmarked"]) == ["m0"]
    sync("--yes")
    assert kinds("m0") == ["evicted", "hidden", "unmarked", "hidden"]
    assert "other than whyforget had removed its mark" in cli("ask", "bot", "m0").out


def test_uses_are_remembered_and_never_counted_twice(sync, tmp_path):
    def counts():
        return dict(Study.open("workspace:bot").plan().memories.select("id", "access_count").rows())

    monday = log_of(tmp_path / "a.jsonl", (10, "m0"), (10, "m0"), (11, "m1"))
    for log in (monday, monday, log_of(tmp_path / "b.jsonl", (11, "m1"), (12, "m1"))):
        assert sync("--policy", "lru", "--cap", 4, "--log", log, "--yes").code == 0
    assert sync("--yes").json["hidden"] == []
    assert (counts()["m0"], counts()["m1"], len(Workspace().snapshots("bot"))) == (2, 2, 2)


@pytest.mark.parametrize("guard", ["too-many", "shrunk"])
def test_a_guard_stops_a_pass_on_the_record_until_it_is_forced(guard, sync, live):
    options = ["--policy", "recency", "--cap", 2 if guard == "too-many" else 5, "--yes"]
    if guard == "shrunk":
        sync(*options)
        live.sql("delete from store where key > 'm1'")
    before, stopped = live.dump(), sync(*options)
    assert (stopped.code, [each["kind"] for each in stopped.json["guards"]]) == (1, [guard])
    assert (stopped.json["written"], live.dump()) == (False, before)
    assert Workspace().log("bot", last=1).select("kind", "value").row(0) == ("stopped", guard)
    assert sync(*options, "--force").json["written"]
    assert (sync("--yes").code, sync().json["guards"]) == (0, [])


def test_no_cap_is_ever_assumed(sync, live, cli, tmp_path):
    (file := tmp_path / "policy.toml").write_text('name = "lru"')
    for options in ([], ["--policy", "lru"], ["--policy", file], ["--set", "salience.use=0.1"]):
        assert "no cap was given" in sync(*options, "--yes").err
    sync("--cap", 5, "--yes")
    sync("--policy", file, "--yes")
    assert Workspace().saved_policy("bot") == Policy(name="lru", cap=5)
    assert cli("apply", "bot", "--cap", 4, "--json").json["policy"] == "lru"
    assert cli("apply", "bot", "--policy", "lfu", "--json").json["cap"] == 4


def test_a_pass_is_never_dated_ahead_and_a_store_that_was_can_return(synced, sync, live):
    ahead = datetime.now(UTC) + timedelta(days=400)
    assert "has not come yet" in sync("--as-of", f"{ahead:%F}", "--yes").err
    synced.apply("bot", Policy(name="recency", cap=1), as_of=ahead, actor="ann")
    assert (sync("--cap", 4, "--as-of", "now", "--yes").code, live.marked()) == (0, {"m0", "m1"})
    assert Study.open("bot").why("m3").status == "kept"


def test_a_cap_for_one_user_never_changes_the_others(synced, sync, live, cli):
    live.put([("ben", f"b{n}", text) for n, text in enumerate(TEXTS[:4])])
    assert ids(sync("--scope", "ana", "--cap", 3, "--yes").json["hidden"]) == ["m2"]
    cli("apply", "bot", "--scope", "ana", "--cap", 2)
    sync("--yes")
    assert (live.marked(), synced.saved_policy("bot").cap) == ({"m0", "m1"}, 4)


def test_a_name_remembers_its_store_options_and_log(live, cli, tmp_path, monkeypatch):
    live.sql(
        "update store set value = json_set(cast(value as text), '$.keep', json('true')) where key = 'm0'"
    )
    monkeypatch.chdir(tmp_path)
    log = log_of(tmp_path / "log.jsonl", (10, "m1"))
    first = ("store.db", "--map", "pinned=keep", "--log", "log.jsonl", "--policy", "lru", "--cap", 4)
    cli("sync", *first, "--name", "bot", "--yes")
    assert live.marked() == {"m2", "m3"}
    monkeypatch.chdir(tmp_path.parent)
    log_of(log, (11, "m1"), (12, "m2"))
    Workspace().record("bot", "unpin", "m5", actor="ann")
    assert not cli("sync", live.name, "--name", "bot", "--json").json["guards"]
    live.sql("update store set value = json_remove(cast(value as text), '$.whyforget') where key = 'm2'")
    cli("sync", "--name", "bot", "--yes")
    assert live.marked() == {"m3", "m4"}
    plan = Study.open(live.name).plan().memories
    assert set(plan.filter(status="evicted")["id"]) == live.marked()
    assert "m0" in ids(cli("sync", "--name", "bot", "--afresh", "--json").json["hidden"])
    assert cli("verify").code == 0


def test_a_whole_restore_pauses_the_passes(synced, sync, live, cli):
    cli("restore", "--name", "bot", "--yes")
    before = live.dump(), synced.head()
    for more in ([], ["--force"], ["--cap", 3]):
        paused = sync("--yes", *more)
        assert (paused.code, paused.json["paused"], live.dump(), synced.head()) == (0, True, *before)
    assert ids(sync("--yes", "--resume").json["hidden"]) == ["m0", "m1"]
    assert sync("--yes").json["written"]


@pytest.mark.parametrize("fault", ["rotated", "deleted ids", "torn", "undated"])
def test_a_faulty_log_stops_neither_a_pass_nor_a_restore(fault, sync, live, cli, tmp_path):
    log = log_of(tmp_path / "log.jsonl", (10, "m0"), (10, "m1"))
    options = ("--policy", "lru", "--cap", 4, "--log", log, "--yes")
    assert sync(*options).code == 0
    if fault == "rotated":
        log.unlink()
    elif fault == "torn":
        log.write_text(log.read_text() + '{"time": "2026-05-1')
    elif fault == "undated":
        log.write_text(log.read_text() + '{"time": "soon", "memory_ids": ["m2"], "hidden_ids": []}\n')
    else:
        log_of(log, (11, "gone"))
    remembered = [["--yes"]] if fault == "rotated" else []
    for again in (options, *remembered):
        done = sync(*again)
        assert (done.code, live.marked()) == (0, {"m2", "m3"})
        assert any("log" in note["message"] for note in done.json["problems"])
    assert (cli("restore", live.name, "--name", "bot", "--log", log, "--yes").code, live.marked()) == (
        0,
        set(),
    )


def test_a_log_that_is_missing_at_the_first_pass_was_mistyped(sync, live):
    assert (sync("--cap", 4, "--log", "serches.jsonl", "--yes").code, live.marked()) == (2, set())


def test_a_restore_clears_the_mark_of_a_record_that_cannot_be_read(synced, live, cli):
    live.sql("update store set value = '{\"whyforget\":\"hidden\"}', created_at = 'never' where key = 'm0'")
    assert cli("restore", live.name, "--name", "bot", "--yes").code == 0
    assert live.sql("select count(*) from store where value like '%whyforget%'") == [(0,)]
    assert kinds("m0")[-1] == "restored"


def test_a_record_that_cannot_be_read_stops_no_pass_and_is_not_said_to_have_vanished(synced, sync, live):
    live.sql("update store set value = 'not JSON' where key = 'm5'")
    assert (sync("--yes").code, live.sql("select value from store where key = 'm5'")) == (0, [("not JSON",)])
    assert Study.open("bot").ask("m5").sentence.startswith("Gone or unreadable")


def refusing(workspace, condition="1"):
    """As a full disk does."""
    with closing(sqlite3.connect(workspace.place)) as link:
        link.execute(
            f"create trigger full before insert on ledger when {condition}"
            " begin select raise(fail, 'database or disk is full'); end"
        )


def test_a_full_workspace_does_not_bar_the_way_back(synced, live, cli):
    refusing(synced)
    done = cli("restore", live.name, "--name", "bot", "--yes")
    assert (done.code, live.marked()) == (1, set())
    assert "disk is full" in done.out


def test_a_failure_after_marks_were_written_says_so(synced, sync, live):
    refusing(synced, "new.kind = 'hidden'")
    failed = sync("--cap", 3, "--yes")
    assert live.marked() == {"m0", "m1", "m2"}
    assert ("1 mark had been changed" in failed.err, "Nothing was changed" in failed.err) == (True, False)


def test_a_mistyped_name_does_not_undo_the_cap(synced, live):
    done = whyforget.sync(live.name, name="bto", cap=9, yes=True)
    assert ([guard.kind for guard in done.guards], done.written) == (["another-name"], False)
    assert (live.marked(), synced.names()) == ({"m0", "m1"}, ["bot"])
    assert whyforget.sync(live.name, name="bto", cap=9, yes=True, force=True).written
    again = whyforget.sync(live.name, name="bto")
    assert (again.guards, "two-names" in [notice.kind for notice in again.notices]) == ((), True)


def test_marks_are_not_recorded_under_other_ids_when_a_reading_option_is_left_out(tmp_path, cli):
    live = LangGraphSqlite(tmp_path / "store.db", [("ben", "m0", "Ben sings")])
    with live.agent() as store:
        for n, text in enumerate(TEXTS):
            store.put(("users", "ana", ("facts", "likes")[n % 2]), f"m{n}", {"text": text})
    named = (live.name, "--name", "bot", "--yes", "--json")
    assert len(cli("sync", *named, "--cap", 4, "--group-namespaces").json["hidden"]) == 2
    marked, afresh = live.marked(), {"name": "bot", "afresh": True, "yes": True}
    assert "other-ids" in [guard.kind for guard in whyforget.sync(live.name, **afresh).guards]
    assert (cli("sync", *named).code, live.marked()) == (0, marked)
    assert len(cli("restore", *named).json["restored"]) == 2


def test_a_restore_is_not_recorded_under_a_name_that_hid_nothing(synced, live, cli):
    cli("import", live.name, "--name", "copy")
    with pytest.raises(InputError, match="not synced under that name"):
        whyforget.restore(live.name, name="copy", yes=True)
    assert live.marked() == {"m0", "m1"}


def test_an_emptied_store_stops_the_pass(synced, sync, live):
    live.sql("delete from store")
    assert (sync("--yes").code, sync().json["guards"][0]["kind"]) == (1, "shrunk")


def test_an_export_is_never_written_to(cli):
    assert "only be read" in cli("sync", "priya", "--name", "bot", "--yes", "--force").err


def test_deleting_the_newest_memory_does_not_bar_the_next_pass(synced, sync, live):
    live.delete("ana", "m5")
    assert "earlier than the last pass" in sync("--as-of", "2026-05-02").err
    assert ids(sync("--yes").json["restored"]) == ["m1"]


def test_what_the_ledger_supersedes_is_hidden_until_that_is_undone(sync, live):
    sync("--cap", 9, "--yes")
    seq = Workspace().record("bot", "supersede", "m2", value="m3", actor="ann")
    assert ids(sync("--yes").json["hidden"]) == ["m2"]
    Workspace().undo("bot", seq, actor="ann")
    assert ids(sync("--yes").json["restored"]) == ["m2"]


def test_restoring_and_pinning_a_superseded_memory_keeps_it(sync, live):
    sync("--cap", 9, "--yes")
    Workspace().record("bot", "supersede", "m2", value="m3", actor="ann")
    sync("--yes")
    whyforget.restore(live.name, name="bot", id="m2", pin=True, yes=True)
    assert (sync("--yes").json["hidden"], live.marked()) == ([], set())


def test_memories_cannot_supersede_each_other(sync):
    sync("--cap", 9, "--yes")
    for id, successor in (("m1", "m2"), ("m2", "m3")):
        Workspace().record("bot", "supersede", id, value=successor, actor="ann")
    with pytest.raises(InputError, match="already supersedes"):
        Workspace().record("bot", "supersede", "m3", value="m1", actor="ann")
    assert ids(sync().json["hidden"]) == ["m1", "m2"]


def test_a_memory_rewritten_since_it_was_read_is_left_alone(live):
    study = Study.open(live.name, policy="recency", cap=4)
    live.rewrite("ana", "m0", "Ana plays the bassoon")
    done = study.sync("bot", yes=True)
    assert (ids(done.hidden), ids(done.left_alone), live.marked()) == (["m1"], ["m0"], {"m1"})
    assert kinds("m0") == ["evicted"]


def test_a_cap_with_room_hides_an_old_memory_only_while_fading_is_on(sync, live):
    live.sql("update store set created_at = '2025-09-01', updated_at = '2025-09-01' where key = 'm0'")
    for options, hidden in (
        ("--cap 1000", set()),
        ("--fade", {"m0"}),
        ("--cap 999", {"m0"}),
        ("--no-fade", set()),
    ):
        assert (sync("--yes", *options.split()).code, live.marked()) == (0, hidden)


def test_a_study_writes_what_it_shows_unless_another_pass_came_between(live):
    study = Study.open(live.name, policy="recency", cap=4)
    live.rewrite("ana", "m9", "Ana is new here")
    assert study.sync("bot").hidden == study.sync("bot", yes=True).hidden
    stale = Study.open(live.name)
    whyforget.restore(name="bot", id="m0", yes=True)
    with pytest.raises(InputError, match="since the store was read"):
        stale.sync(yes=True)


def test_two_syncs_cannot_overlap(sync, live, tmp_path):
    meanwhile = []

    def while_it_reads(*_):
        meanwhile.append((sync("--cap", 4, "--yes"), sync("--cap", 4).code))

    whyforget.restore(live.name, name="other", workspace=tmp_path / "2.db", yes=True, progress=while_it_reads)
    [(refused, previewed)] = meanwhile
    assert (refused.code, "another sync" in refused.err, previewed) == (1, True, 0)
    assert sync("--cap", 4, "--yes").code == 0


class Killed(BaseException):
    pass


def die():
    raise Killed


def claimed():
    if "bot" not in Workspace().names():
        return set()
    marks = (
        row
        for row in Workspace().log("bot").select("id", "kind").rows()
        if row[1] in ("hidden", "restored", "unmarked")
    )
    return {id for id, kind in dict(marks).items() if kind == "hidden"}


@pytest.mark.parametrize("commit", [1, 3, 4, 5])
def test_a_killed_pass_claims_no_unwritten_mark_and_the_next_finishes(commit, live):
    def run():
        whyforget.sync(live.name, name="bot", policy="recency", cap=4, yes=True)

    with dying(commit, die), pytest.raises(Killed):
        run()
    assert (claimed(), live.marked()) == (set(), {"m0", "m1"} if commit == 5 else set())
    run()
    assert (claimed(), live.marked(), Workspace().verify().ok) == ({"m0", "m1"}, {"m0", "m1"}, True)


KILLED = """
import os, signal, whyforget
from seams.live import dying
with dying(2, lambda: os.kill(os.getpid(), signal.SIGKILL)):
    whyforget.restore(name="bot", yes=True)
"""


def test_a_killed_restore_leaves_no_lock_and_is_not_taken_for_someone_elses_doing(synced, live):
    killed = subprocess.run([sys.executable, "-c", KILLED], cwd=Path(__file__).parents[1], timeout=300)
    assert killed.returncode == -signal.SIGKILL
    whyforget.restore(name="bot", yes=True)
    assert (live.marked(), kinds("m0")[-1]) == (set(), "restored")


AGENT = """
import json, random, select, sys
from live_sql import LangGraphSqlite
texts, chance = {}, random.Random(7)
with LangGraphSqlite(sys.argv[1], []).agent() as store:
    print(flush=True)
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        key = f"m{chance.randrange(6)}"
        texts[key] = f"Ana said {chance.random()}"
        store.put(("ana",), key, {"text": texts[key]})
print(json.dumps(texts))
"""


def test_nothing_that_the_agent_writes_meanwhile_is_lost(live):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[1]}
    with subprocess.Popen([sys.executable, "-c", AGENT, live.name], **pipes) as agent:
        agent.stdout.readline()
        for cap in (3, 5, 2, 4):
            whyforget.sync(live.name, name="bot", policy="recency", cap=cap, yes=True, force=True)
        texts = json.loads(agent.communicate(timeout=300)[0])
    whyforget.sync(live.name, name="bot", yes=True, force=True)
    assert (
        set(Study.open(live.name).store.records.select("id", "content").rows()) >= set(texts.items()) > set()
    )
    assert (claimed(), len(claimed())) == (live.marked(), 2)
