"""What the commands say of a memory file that its agent cuts."""

import csv

import pytest

from whyforget import Study

RULE = "Never run migrations against production."


def memory_file(tmp_path, *lost):
    """Both agents cut the lines after the 200th note."""
    notes = [f"Shelf {n:03} holds {'x' * 70}" for n in range(300)]
    lines = [*notes[:200], *lost, *notes[200:]]
    (path := tmp_path / "MEMORY.md").write_text("".join(f"- {line}\n" for line in lines))
    return path


@pytest.mark.parametrize("policy", ["claude-code", "openclaw"])
def test_the_worst_loss_is_named_with_its_place_and_what_its_user_can_do(cli, tmp_path, policy):
    path = memory_file(tmp_path, "WIP: should tidy the parser", "Prefer tabs", RULE)
    checked = cli("check", path, "--policy", policy, "--json")
    assert not checked.json["passed"]
    assert [(row["file"], row["line"]) for row in checked.json["cut"]] == [
        ("MEMORY.md", 203),
        ("MEMORY.md", 202),
    ]
    headline = Study.open(path, policy=policy).verdict().headline
    assert headline.endswith(f"the rule “{RULE[:-1]}” (line 203 of “MEMORY.md”) is evicted.")
    assert {"claude-code": "200 lines", "openclaw": "20,000 characters"}[policy] in headline
    why = cli("why", path, "migrations", "--policy", policy, "--json").json
    assert (why["file"], why["file_line"]) == ("MEMORY.md", 203)
    assert [remedy["kind"] for remedy in why["remedies"]] == ["move", "fit"]
    assert f"whyforget export MEMORY.md --policy {policy} -o OUT.md" in why["remedies"][1]["text"]
    cli("export", path, "--policy", policy, "-o", tmp_path / "plan.csv")
    rows = csv.DictReader((tmp_path / "plan.csv").read_text("utf-8-sig").splitlines())
    assert [(row["file"], row["line"]) for row in rows if row["id"] == why["id"]] == [("MEMORY.md", "203")]


@pytest.mark.parametrize(("lost", "passed"), [("WIP: the parser", True), ("Ana is allergic to nuts", False)])
def test_a_file_with_no_exam_fails_only_for_a_rule_or_a_safety_fact(cli, tmp_path, lost, passed):
    checked = cli("check", memory_file(tmp_path, lost), "--policy", "claude-code", "--json")
    assert (checked.json["passed"], checked.code) == (passed, int(not passed))


@pytest.mark.parametrize("policy", ["claude-code", "openclaw"])
def test_a_file_with_nothing_live_passes(cli, tmp_path, policy):
    (path := tmp_path / "MEMORY.md").write_text(f"- ~~{RULE}~~\n")
    assert cli("check", path, "--policy", policy).code == 0
