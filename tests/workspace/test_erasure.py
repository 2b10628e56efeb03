import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import Engine, event
from sqlalchemy.exc import DBAPIError

from back_ends import on_both
from builders import TODAY, days_ago, exam_of, memory, store_of
from whyforget import InputError, Policy, Workspace, load_policy

TEXT = 'Zoë takes "quetiapine" at night'
EARLIER = "Zoë was prescribed lamotrigine"
TRACES = ("quetiapine", "lamotrigine")


def zoe(id, content, **fields):
    return memory(id, 5, scope="zoe", content=content, **fields)


def export(*more):
    secret = zoe("m1", TEXT, rewordings=[{"content": EARLIER, "replaced_at": days_ago(2)}])
    return store_of(secret, zoe("m2", "Zoë likes jazz"), *more)


@pytest.fixture
def traces(location, dump):
    """Which telling words are in any byte of the SQLite files, or in any PostgreSQL table."""

    def found():
        if "://" in location:
            held = repr(dump()).encode()
        else:
            held = b"".join(path.read_bytes() for path in Path(location).parent.iterdir())
        return [word for word in TRACES if word.encode() in held.lower()]

    return found


@pytest.fixture
def held(filled, traces):
    def fill(workspace):
        workspace.import_store(export(), "s", actor="ann")
        workspace.apply("s", Policy(cap=1), actor="ann")

    workspace = filled(fill)
    assert traces() == list(TRACES)
    return workspace


def erase(workspace, reason="Request 7"):
    head = workspace.head()
    workspace.erase("s", "m1", actor="ann", reason=reason, scope="zoe")
    assert workspace.verify(head).ok


@on_both
def test_no_wording_is_left_in_any_snapshot(held, traces):
    held.import_store(export(), "s", actor="ann")
    erase(held)
    assert traces() == []
    assert [held.load("s", number).records["id"].to_list() for number in (1, 2)] == [["m2"], ["m2"]]
    assert held.log("s").select("kind", "actor", "reason").row(-1) == ("erase", "ann", "Request 7")
    assert held.erasures() == 1


def add(workspace, store, name="s"):
    workspace.import_store(store, name, actor="ann")


def with_exam(**question):
    questions = [{"id": "q", "scope": "zoe", "needs": ["m2"]} | question, {"id": "r", "needs": ["m2"]}]
    return replace(export(), exam=exam_of(*questions))


PLACES = {
    "its own reason": lambda ws: ws.record("s", "pin", "m1", actor="ann", reason="About quetiapine"),
    "another reason": lambda ws: ws.record("s", "pin", "m2", actor="ann", reason=f"Unlike {TEXT}"),
    "a sign-off": lambda ws: ws.sign_off("s", Policy(cap=3), actor="ann", reason=f"Keeps {EARLIER}"),
    "a summary": lambda ws: add(ws, export(zoe("sum", f"So far: {TEXT}; jazz", derived_from=["m1"]))),
    "other case": lambda ws: add(ws, export(zoe("sum", f"So far: {TEXT.upper()}"))),
    "metadata": lambda ws: add(ws, export(zoe("m3", "Other", metadata={"source": TEXT}))),
    "a rewording": lambda ws: add(ws, export(zoe("m3", "Other", rewordings=[{"content": TEXT}]))),
    "a question": lambda ws: add(ws, with_exam(text=f"Is it so that {TEXT}?")),
    "a need": lambda ws: add(ws, with_exam(needs=[{"contains": TEXT}])),
    "a need's words": lambda ws: add(ws, with_exam(needs=[{"contains": "quetiapine"}])),
    "a policy": lambda ws: ws.apply("s", load_policy(Policy(), {"protect.contains": [TEXT]}), actor="ann"),
    "a second store": lambda ws: add(ws, export(), "copy"),
    "another id": lambda ws: add(ws, store_of(zoe("n1", EARLIER), zoe("n2", "Other")), "copy"),
}


@pytest.mark.slow
@pytest.mark.parametrize("place", PLACES)
def test_no_quotation_is_left(held, traces, place):
    PLACES[place](held)
    erase(held, reason=f"She asked us to erase: {TEXT}")
    assert traces() == []
    assert "Zoë likes jazz" in held.load("s").records["content"]
    if place == "a policy":
        held.apply("s", held.saved_policy("s"), actor="ann")


def test_no_byte_is_left_in_a_write_ahead_log(held, location, traces):
    with closing(sqlite3.connect(location)) as auditor:
        auditor.execute("PRAGMA journal_mode = WAL")
        auditor.execute("SELECT count(*) FROM ledger").fetchall()
        add(held, export())
        assert Path(f"{location}-wal").stat().st_size
        erase(held)
        assert traces() == []


def test_another_users_identical_text_survives(held):
    add(held, export(memory("m1", scope="max", content=TEXT)))
    erase(held)
    add(held, export(memory("m1", scope="max", content=TEXT)))
    assert held.load("s").records.filter(id="m1").select("scope", "content").rows() == [("max", TEXT)]


@pytest.mark.parametrize(
    ("location", "name"), [("sqlite", "s"), ("postgresql", "new")], indirect=["location"]
)
def test_an_old_export_brings_back_no_wording(held, traces, name):
    erase(held)
    assert held.import_store(export(), name, actor="ann").left_out == 1
    reworded = zoe("n2", "Other", rewordings=[{"content": TEXT}])
    add(held, store_of(zoe("n1", EARLIER), reworded, zoe("m2", "Zoë likes jazz")), name)
    assert traces() == []
    assert held.verify().ok


@pytest.mark.slow
@pytest.mark.parametrize("place", ["a summary", "metadata", "a question", "a need"])
def test_an_old_export_brings_back_no_quotation(held, traces, place):
    PLACES[place](held)
    erase(held)
    PLACES[place](held)
    assert traces() == []


def test_it_lists_what_it_affects(held):
    store = export(zoe("sum", "Zoë is on medication", derived_from=["m1"]))
    add(held, replace(store, exam=exam_of({"id": "q", "scope": "zoe", "needs": ["m1"]})))
    effects = held.erasure_effects("s", "m1")
    assert (effects.content, effects.copies, effects.questions) == (TEXT, 0, ["q"])
    assert effects.derived == [("sum", "Zoë is on medication")]


def test_it_needs_a_reason_and_cannot_be_undone(held, traces):
    with pytest.raises(InputError):
        held.erase("s", "m1", actor="ann", reason=" ")
    assert traces() == list(TRACES)
    erase(held)
    with pytest.raises(InputError):
        held.undo("s", held.log("s")["seq"][-1], actor="ann")


@on_both
def test_a_store_may_lose_its_last_memory(location, cli):
    workspace = Workspace(location)
    workspace.import_store(store_of(zoe("m1", TEXT)), "s", actor="ann", taken_at=TODAY)
    erase(workspace)
    assert {cli(command, "s").code for command in ("plan", "apply", "log")} <= {0, 2}


def test_a_failed_purge_does_not_claim_that_nothing_changed(held, traces):
    def refuse(connection, cursor, statement, *rest):
        if statement.startswith("VACUUM"):
            raise DBAPIError(statement, None, OSError("disk full"))

    event.listen(Engine, "before_cursor_execute", refuse)
    try:
        with pytest.raises(InputError, match=r"disk full.*The memory is erased.*same erase again"):
            held.erase("s", "m1", actor="ann", reason="asked")
    finally:
        event.remove(Engine, "before_cursor_execute", refuse)
    with pytest.raises(InputError, match="already erased"):
        held.erase("s", "m1", actor="ann", reason="asked")
    assert traces() == []
