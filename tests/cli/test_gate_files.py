import json
import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from builders import jsonl, memory


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Ranked a, b, =c; `old` is weak enough to fade."""
    monkeypatch.chdir(tmp_path)
    records = [memory("a"), memory("b", 1), memory("=c", 2, content="<&\x00\x1b]]>"), memory("old", 2000)]
    Path("store.jsonl").write_text(jsonl(records))


def outcomes(cli, questions, *options):
    Path("exam.json").write_text(json.dumps({"question": questions}))
    run = cli("check", "store.jsonl", "--exam", "exam.json", "--junit", "out.xml", *options)
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert run.code == (suite.get("failures") != "0")
    return {case.get("name"): case[0].tag if len(case) else "passed" for case in suite}


def test_junit_is_xml_whatever_the_text(cli):
    question = {"id": 'q"<\x01', "text": "\x0b\uffff</failure>", "needs": ["=c"]}
    assert outcomes(cli, [question], "--cap", 2) == {'q"<\\x01': "failure", "margin": "failure"}


@pytest.mark.parametrize(("target", "outcome"), [(0.5, "skipped"), (0.51, "failure")])
def test_a_tolerated_failure_does_not_fail_the_suite(cli, target, outcome):
    questions = [{"id": id, "needs": [id], "critical": False} for id in ("a", "=c")]
    found = outcomes(cli, questions, "--cap", 2, "--target", target)
    assert (found["a"], found["=c"]) == ("passed", outcome)


@pytest.mark.parametrize(("cap", "outcome"), [(2, "failure"), (3, "passed")])
def test_the_margin_is_a_case_of_its_own(cli, cap, outcome):
    found = outcomes(cli, [{"id": "b", "needs": ["b"]}], "--cap", cap, "--min-margin", 0.5)
    assert found == {"b": "passed", "margin": outcome}


def test_the_documented_pytest_example_passes_and_can_fail():
    page = (Path(__file__).parents[2] / "docs" / "gate.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    Path("exam.toml").write_text('[[question]]\nid = "b"\nneeds = ["b"]')
    Path("policy.toml").write_text("cap = 3")
    names["test_the_cap_keeps_what_matters"]()
    Path("policy.toml").write_text("cap = 2")
    with pytest.raises(AssertionError, match="takes 3 memories"):
        names["test_the_cap_keeps_what_matters"]()


def test_the_plan_lists_evicted_and_faded_apart(cli):
    for name in ("plan.json", "plan.csv"):
        assert cli("export", "store.jsonl", "--cap", 2, "--fade", "-o", name).code == 0
    rows = json.loads(Path("plan.json").read_bytes())["demote"]
    assert [(row["id"], row["status"], row["tier"], row["cause"], row["reason"]) for row in rows] == [
        (
            "=c",
            "evicted",
            "working",
            "simulated",
            "Rank 3 is past a cap of 2 memories; a cap of 3 would keep it.",
        ),
        (
            "old",
            "faded",
            "scratch",
            "simulated",
            "Strength 0.072 is under the floor of 0.4; no cap brings it back.",
        ),
    ]
    assert pl.read_csv("plan.csv")["id"].to_list() == ["'=c", "old"]


def test_the_exported_policy_gives_the_same_plan(cli):
    options = (
        "--cap",
        150,
        "--unit",
        "tokens",
        "--set",
        "salience.use=0.2",
        "--set",
        "protect.contains=[tea]",
    )
    cli("export", "priya", *options, "-o", "policy.toml")
    loaded = cli("plan", "priya", "--policy", "policy.toml", "--json").json
    assert loaded == cli("plan", "priya", *options, "--json").json != cli("plan", "priya", "--json").json


@pytest.mark.parametrize(("command", "output"), [("export", "plan.txt"), ("report", "store.jsonl")])
def test_a_bad_destination_is_refused(cli, command, output):
    before = Path("store.jsonl").read_bytes()
    assert cli(command, "store.jsonl", "-o", output).code == 2
    assert Path("store.jsonl").read_bytes() == before
