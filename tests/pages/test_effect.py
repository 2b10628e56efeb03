"""From the page to a cap in effect, and back."""

import contextlib
import json
import runpy
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import live_vectors as vectors
import whyforget
from live_sql import LangGraphSqlite
from whyforget import InputError, Policy, Study, Workspace

NOTES = [
    "Ana is allergic to peanuts",
    "Ana plays the oboe",
    "Ana has a red bike",
    "Ana likes tea",
    "Ana runs",
]
DEFEND = "/choose?section=Defend"


@pytest.fixture(scope="module")
def tutorial_files(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("tutorial")):
        runpy.run_path(Path(__file__).parents[2] / "examples/tutorial_store.py", run_name="__main__")
    lines = sorted((folder / "searches.jsonl").read_text().splitlines(keepends=True))
    (folder / "searches.jsonl").write_text("".join(lines[-24:]))  # each night of a log is ranked anew
    return folder


@pytest.fixture
def tutorial(tutorial_files, tmp_path):
    shutil.copytree(tutorial_files, tmp_path, dirs_exist_ok=True)
    return LangGraphSqlite(tmp_path / "store.db", []), tmp_path / "searches.jsonl"


def saved(page, name="bot"):
    return page.unfold("Save to the workspace").submit("Save", Name=name)


def signed(page, reason="Agreed"):
    page.press("Sign off…")
    page.control("sign-off-reason").set_value(reason)
    return page.press(next(each.label for each in page.app.button if each.label.startswith("Sign off a")))


def enforced(page):
    return page.press("Preview the pass…").press("Put it into effect")


def hidden(store):
    study = Study.open(store)
    return {id for id in study.store.records["id"] if study.why(id).mark == "hidden"}


@pytest.mark.parametrize(("system", "given"), [("langgraph", "upload"), ("mem0", "flag"), ("chroma", "flag")])
def test_the_pass_hides_the_downloaded_plan_less_the_holds(system, given, serve, visit, tmp_path):
    store, log, notes = tmp_path / "store", tmp_path / "log.jsonl", [("ana", text) for text in NOTES]
    if system == "langgraph":
        ids = [f"m{n}" for n in range(len(NOTES))]
        LangGraphSqlite(store, [("ana", id, text) for id, text in zip(ids, NOTES, strict=True)])
    else:
        ids = (vectors.make_mem0 if system == "mem0" else vectors.make_chroma)(store, notes)
    now = Study.open(store).store.latest.isoformat()
    log.write_text(
        "".join(json.dumps({"time": now, "scope": "ana", "memory_ids": [id]}) + "\n" for id in ids[1:3])
    )
    serve(store, *(["--log", log] if given == "flag" else []))
    page = saved(visit(f"{DEFEND}&cap=2&policy=lfu"))
    if given == "upload":
        page.upload("Log", log)
    plan = json.loads(Study.open(store, policy="lfu", cap=2, log=log).export("plan.json"))["demote"]
    assert {each["id"]: each["held"] for each in plan} == {ids[0]: "safety"} | dict.fromkeys(ids[3:])
    assert "Hid 2 memories. 1 memory is held" in enforced(signed(page)).text
    assert hidden(store) == set(ids[3:])


def test_a_sign_off_records_the_backtest_and_needs_a_reason_if_that_fails(tutorial, serve, visit, cli):
    live, log = tutorial
    serve(live.name, "--log", log)
    page = signed(saved(visit(f"{DEFEND}&cap=5")), reason="")
    assert "fails the backtest" in page.errors[0]
    with pytest.raises(InputError, match="fails the backtest"):
        Workspace().sign_off("bot", Policy(cap=5), actor="ann")
    assert cli("sign-off", "bot", "--cap", 5).code == 2
    assert Workspace().log("bot", kinds=["sign-off"]).is_empty()
    facts = cli("sign-off", "bot", "--cap", 40, "--json").json
    served = Study.open(live.name, cap=40).check().served
    assert (facts["verdict"], facts["served"]) == ("passes", served)
    assert 0 < facts["searches"] <= 24


def test_a_log_of_uses_has_no_say_in_the_cap(tutorial, serve, visit):
    live, log = tutorial
    serve(live.name, "--usage", log)
    assert "Set the cap" not in visit("/choose").text
    serve(live.name, "--log", log)
    assert "Set the cap" in visit("/choose").text


def test_only_the_signed_cap_of_this_store_can_be_put_into_effect(tutorial, serve, visit, cli):
    live, _ = tutorial
    cli("import", "priya", "--name", "other")
    cli("sign-off", "other", "--cap", 20)
    serve(live.name)
    page = signed(saved(visit(f"{DEFEND}&cap=24")))
    assert live.name in page.press("Preview the pass…").text
    assert visit(f"{DEFEND}&cap=20").control("Preview the pass…", can="click").disabled
    assert "Preview the pass" not in visit(f"{DEFEND}&store=other").text


def test_a_cap_in_effect_shows_after_a_restart_and_can_be_taken_back(tutorial, serve, visit, cli):
    live, log = tutorial
    serve(live.name, "--log", log)
    enforced(signed(saved(visit(f"{DEFEND}&cap=24"))))
    marked = live.marked()
    serve(live.name)
    for path in ("/", "/store", "/audit", DEFEND):
        assert "A cap of 24 memories has been in effect since" in visit(path).text
    assert "The backtest at a cap of 24" in visit(DEFEND).text

    visit(f"{DEFEND}&cap=5").unfold("Save to the workspace").press("Save")
    assert (cli("sync", "--name", "bot", "--yes").code, live.marked()) == (0, marked)

    seq = Workspace().log("bot", kinds=["sign-off"])["seq"][0]
    assert "still in effect" in cli("undo", "bot", seq).out
    page = visit(DEFEND)
    assert "Nobody has signed it off" in page.text
    assert "paused" in page.press("Take it back…").press("Restore every memory").text
    assert (cli("sync", "--name", "bot", "--yes", "--json").json["paused"], live.marked()) == (True, set())


def test_a_page_that_cannot_reach_the_store_gives_the_commands(tutorial, serve, visit):
    live, log = tutorial
    done = whyforget.sync(live.name, name="bot", cap=24, log=log, yes=True)
    serve("bot")
    assert "whyforget restore --name bot --yes" in visit(DEFEND).text
    scope, id = done.hidden[0].values()
    page = visit(f"/audit?scope={scope}").set("What was forgotten?", id)
    assert f"whyforget restore --name bot --scope {scope} --id {id} --pin --yes" in page.text


def test_saving_records_the_mends_that_store_shows_as_done(serve, visit, tmp_path):
    texts = ["Ana lives in Leeds", "Ana plays the oboe", "Ana plays the oboe"]
    live = LangGraphSqlite(tmp_path / "store.db", [("ana", f"m{n}", text) for n, text in enumerate(texts)])
    serve(live.name)
    saved(visit("/store").press("Keep one copy"))
    assert Workspace().log("bot", kinds=["supersede"]).height == 1
    assert "Keep one copy" not in visit("/store").text
    done = whyforget.sync(live.name, name="bot", cap=9, yes=True)
    plan = json.loads(Study.open(live.name).export("plan.json"))["demote"]
    assert [each["id"] for each in plan] == [each["id"] for each in done.hidden] == list(live.marked())


def test_a_missing_log_does_not_let_a_cap_be_signed_without_a_reason(tutorial, cli):
    live, log = tutorial
    whyforget.sync(live.name, name="bot", cap=24, log=log, yes=True)
    rotated = log.rename(log.with_suffix(".1"))
    for store in ("bot", live.name):
        with pytest.raises(InputError, match="its log cannot be used"):
            Study.open(store, cap=5).sign_off()
    assert cli("sign-off", "bot", "--cap", 40, "--log", rotated, "--json").json["verdict"] == "passes"
    assert cli("sign-off", "bot", "--cap", 5, "--reason", "Cost", "--json").json["verdict"] == "not graded"


def test_explore_says_what_a_pass_holds_visible(tmp_path, serve, visit):
    live = LangGraphSqlite(tmp_path / "store.db", [("ana", f"m{n}", text) for n, text in enumerate(NOTES)])
    live.sql("update store set created_at = '2026-05-0' || (substr(key, 2) + 1), updated_at = null")
    serve(live.name)
    assert "pass holds" not in visit("/?policy=recency&cap=3").text
    whyforget.sync(live.name, name="bot", policy="recency", cap=3, yes=True)
    serve(live.name)
    text = visit("/?memory=m0").text
    assert "a pass holds 1 memory visible" in text
    assert "because it is a safety fact" in text
    assert "pass holds" not in visit("/?cap=5").text


def test_an_enforced_store_opens_on_its_status_where_a_miss_can_be_pinned(tutorial, serve, visit):
    live, log = tutorial
    scope, id = whyforget.sync(live.name, name="bot", cap=24, log=log, yes=True).hidden[0].values()
    line = {"time": datetime.now(UTC).isoformat(), "scope": scope, "memory_ids": [id], "hidden_ids": [id]}
    log.write_text((json.dumps(line) + "\n") * 5)
    serve(live.name)
    page = visit("/choose")
    assert page.headline in whyforget.status("bot").sentence
    assert whyforget.status("bot").problems
    assert "It is no longer hidden." in page.press("Pin").text
    assert "Sign off a cap of" in page.press("Raise the cap…").text
