"""A hidden memory that a weak search finds earns a use, and the next pass restores it."""

import json
import runpy
from pathlib import Path

import pytest

import whyforget
from whyforget_watch import watch

pytestmark = pytest.mark.slow

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "agent_loop.py"))
ANA = ("memories", "ana")
SAID = {
    "bike": "My bicycle is locked at the station",
    "cat": "My cat is called Miso",
    "tea": "I drink oolong tea",
}


def ids(changes):
    return [change["id"] for change in changes]


@pytest.mark.parametrize(("fallback", "hidden_ids"), [(0.3, []), (None, ["bike"])], ids=["on", "off"])
def test_the_loop_on_a_langgraph_store(tmp_path, fallback, hidden_ids):
    file, log = tmp_path / "memories.db", tmp_path / "searches.jsonl"

    def night(cap):
        workspace = tmp_path / "workspace.db"
        return whyforget.sync(file, name="a", policy="lfu", cap=cap, log=log, workspace=workspace, yes=True)

    def ask(*questions):
        with EXAMPLE["opened"](file) as store:
            watched = watch(store, log, fallback=fallback)
            return [watched.search(ANA, query=question, limit=1)[0] for question in questions]

    with EXAMPLE["opened"](file) as store:
        watched = watch(store, log, fallback=fallback)
        for key, text in SAID.items():
            watched.put(ANA, key, {"text": text})
    assert night(3).hidden == []  # before any search, the log is there
    ask("Which tea do I drink?", *["What is my cat called?"] * 3)
    assert ids(night(2).hidden) == ["bike"]

    found, _ = ask(*["Where is my bicycle locked?"] * 2)
    assert (found.value == {"text": SAID["bike"]}) == bool(fallback)
    assert json.loads(log.read_text().splitlines()[-1])["hidden_ids"] == hidden_ids
    after = night(2)  # it was wanted, so it comes back whether or not the agent got it
    assert (ids(after.restored), ids(after.hidden)) == (["bike"], ["tea"])
