"""Erasure takes the memory meant, and shows all that it takes."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from back_ends import on_both
from builders import exam_of, memory, store_of
from whyforget import InputError, Study, Workspace, load_store

EXPORTS = Path(__file__).parents[1] / "exports"
ALLERGY, ADDRESS = "Ana is allergic to peanuts.", "Ana lives at 12 Elm Street, Leeds."


@pytest.fixture
def workspace(location):
    return Workspace(location)


def add(workspace, file, name="s"):
    return workspace.import_store(load_store(EXPORTS / file), name, actor="ann")


def erase(workspace, id, name="s", **more):
    return workspace.erase(name, id, actor="ann", reason="Request 7", **more)


def texts(workspace, name="s", number=None):
    return workspace.load(name, number).records["content"].to_list()


@pytest.mark.parametrize(
    ("id", "goes", "stays"), [("block-0", ADDRESS, ALLERGY), ("block-1", ALLERGY, ADDRESS)]
)
def test_a_reused_id_takes_one_memory_even_when_erased_twice(workspace, id, goes, stays):
    add(workspace, "letta/january.af"), add(workspace, "letta/february.af")
    before = [texts(workspace, number=number) for number in (1, 2)]
    assert erase(workspace, id).wordings == [goes]
    with pytest.raises(InputError, match="already erased"):
        erase(workspace, id)
    assert [texts(workspace, number=n) for n in (1, 2)] == [[t for t in held if t != goes] for held in before]
    assert stays in texts(workspace)


def test_a_tombstone_spares_the_next_memory_with_its_id(workspace):
    add(workspace, "letta/january.af")
    erase(workspace, "block-0")
    assert add(workspace, "letta/february.af").left_out == 1
    assert ADDRESS in texts(workspace)
    assert ALLERGY not in texts(workspace)
    assert erase(workspace, "block-0").wordings == [ADDRESS]
    assert workspace.log("s").filter(kind="erase")["reason"].to_list() == ["Request 7"] * 2


def test_an_unnamed_scope_is_another_user_in_another_store(workspace):
    text = "The user is allergic to peanuts"
    add(workspace, "two-unnamed-users/alice.md"), add(workspace, "two-unnamed-users/bob.md", "bob")
    exam = exam_of({"id": "q", "needs": [{"contains": text}]})
    workspace.save("bob", exam=exam, actor="ann", reason=f"Because: {text}")
    effects = erase(workspace, workspace.load("s").records["id"][0])
    assert [store.name for store in effects.stores] == ["s"]
    assert add(workspace, "two-unnamed-users/bob.md", "bob again").left_out == 0
    assert workspace.save("bob", exam=exam, actor="ann") is None
    assert text in texts(workspace, "bob")
    assert text not in texts(workspace)
    assert text in workspace.log("bob")["reason"][-1]


@pytest.mark.slow
@on_both
def test_a_history_is_known_by_id_and_spares_another_users_rows(workspace):
    def rows(format, **scopes):
        records = (memory(id, scope=scope, content="Has asthma") for id, scope in scopes.items())
        return replace(store_of(*records), format=format)

    workspace.import_store(rows("mem0-history", z="", m=""), "s", actor="ann")
    workspace.import_store(rows("mem0-oss", z="zoe", m="max"), "s", actor="ann")
    erase(workspace, "z")
    workspace.import_store(rows("mem0-history", z="", m="", n="max"), "s", actor="ann")
    assert [workspace.load("s", n).records["id"].to_list() for n in (1, 2, 3)] == [["m"], ["m"], ["m", "n"]]


def test_the_preview_lists_every_wording_and_store_and_yes_prints_none(workspace, cli):
    long = "Zoë has a long story " * 9 + "that ends in asthma"
    first = memory("a", scope="zoe", content=long, rewordings=[{"content": "Zoë wheezes at night"}])
    workspace.import_store(store_of(first), "s", actor="ann")
    workspace.import_store(store_of(memory("b", scope="zoe", content=f"So: {long}")), "other", actor="ann")
    asked = ("erase", "s", "a", "--reason", "7")
    said = " ".join(cli(*asked).out.split())
    assert all(part in said for part in ("ends in asthma", "wheezes", "In other, memory b loses a quotation"))
    preview = json.loads(cli(*asked, "--json").out)
    assert preview["wordings"] == ["Zoë wheezes at night", long]
    assert [store["name"] for store in preview["stores"]] == ["s", "other"]
    done = cli(*asked, "--json", "--yes")
    assert (done.code, json.loads(done.out)["purged"]) == (0, True)
    assert "asthma" not in done.out
    assert "wheezes" not in done.out
    assert workspace.log("other")["kind"][-1] == "erase"


def test_it_refuses_if_the_workspace_changed_since_the_preview(workspace):
    add(workspace, "letta/january.af")
    shown = workspace.erasure_effects("s", "block-0")
    add(workspace, "letta/february.af")
    with pytest.raises(InputError, match="nothing was erased"):
        erase(workspace, "block-0", shown=shown)
    assert workspace.erasures() == 0


@pytest.mark.slow
@pytest.mark.parametrize("months", [["february", "april"], ["april", "february"], ["february"]])
def test_an_emptied_snapshot_breaks_nothing(workspace, cli, months):
    for month in months:
        add(workspace, f"single-memory/{month}.json")
    erase(workspace, id := workspace.load("s", 1).records["id"][0])
    assert len(Study.open("workspace:s").exports()) == len(months)
    commands = [("verify",), ("stores",), ("log", "s"), ("ask", "s", id), ("ask", "s", "chess")]
    for command in commands + [("diff", "s@1", "s@2")] * (len(months) - 1):
        assert (run := cli(*command)).code == 0, (command, run.err)
    assert ("nothing to rank" in cli("plan", "s").err) == (months[-1] == "february")
    add(workspace, "single-memory/april.json")
    assert texts(workspace) == ["Dee likes chess", "Dee moved to Oslo"]


@pytest.mark.slow
def test_a_diff_says_that_it_cannot_see_an_erased_loss(workspace, cli):
    for month in ("february", "april"):
        add(workspace, f"only-a-loss/{month}.json")
    assert "Erased memories" not in (run := cli("diff", "s@1", "s@2")).out + run.err
    erase(workspace, "a2")
    assert "Erased memories are left out" in (run := cli("diff", "s@1", "s@2")).out + run.err
    for scope, noted in (("anax", True), ("benx", False)):
        notices = Study.open("workspace:s").replace(scope=scope).changes().notices
        assert any(notice.kind == "erased" for notice in notices) == noted
