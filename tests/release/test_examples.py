"""The manual's examples, run as written. The tutorial has a test of its own."""

import re
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import whyforget
from builders import jsonl, memory
from live_sql import LangGraphSqlite

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, *languages):
    tokens = MarkdownIt().parse((DOCS / page).read_text(encoding="utf-8"))
    found = [token.content for token in tokens if token.info in languages]
    assert found
    return found


def commands(page, *languages):
    text = "".join(examples(page, *languages)).replace("/srv/agent/", "")
    return [shlex.split(line, True) for line in re.findall(r"whyforget ([^>)\n]*)", text)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_librarys_study_and_scorer(capsys):
    names = {}
    for example in examples("library.md", "python"):
        exec(example, names)
    sentence, cap = capsys.readouterr().out.splitlines()
    assert sentence == names["study"].why("m03").sentence
    assert int(cap) > 16
    assert isinstance(names["USED"], whyforget.Scorer)


def test_the_gate_passes_a_roomy_cap_and_fails_a_tight_one():
    Path("store.jsonl").write_text(jsonl([memory("new", 1), memory("old", 90)]))
    Path("exam.toml").write_text('[[question]]\nid = "q"\nneeds = "old"')
    exec(examples("gate.md", "python")[0], names := {})
    Path("policy.toml").write_text("cap = 5")
    names["test_the_cap_keeps_what_matters"]()
    Path("policy.toml").write_text("cap = 1")
    with pytest.raises(AssertionError):
        names["test_the_cap_keeps_what_matters"]()


def test_a_first_pass_taking_it_back_and_the_nightly_lines(cli):
    live = LangGraphSqlite("store.db", [("ana", f"m{n}", f"Ana owns tree {n}") for n in range(26)])
    Path("searches.jsonl").write_text(jsonl([{"time": "2026-03-01", "scope": "ana", "memory_ids": ["m1"]}]))
    hidden = []
    for arguments in commands("gate.md", "sh", "cron"):
        run = cli(*arguments)
        assert run.code == (arguments[0] == "status"), run.out + run.err  # which finds the passes paused
        hidden.append(len(live.marked()))
    assert hidden == [2, 0, 0, 0]


def test_erasing_a_memory_and_then_a_person(cli):
    owners = {"m12": "ana", "m13": "ana", "m14": "ben"}
    Path("store.jsonl").write_text(jsonl([memory(id, scope=user) for id, user in owners.items()]))
    cli("import", "store.jsonl", "--name", "support")
    left = []
    for arguments in commands("workspace.md", "sh"):
        assert cli(*arguments, "--yes").code == 0
        left.append(set(whyforget.Workspace().load("support").records["id"]))
    assert left == [{"m13", "m14"}, {"m14"}]


def test_the_exam_is_the_same_in_toml_and_csv():
    Path("exam.toml").write_text(examples("model.md", "toml")[-1])
    Path("exam.csv").write_text(examples("exams.md", "csv")[0])
    toml, csv = whyforget.load_exam("exam.toml"), whyforget.load_exam("exam.csv")
    assert [question.id for question in toml.questions] == ["diet"]
    assert toml.questions == csv.questions
    assert [rule.id for rule in toml.rules] == [rule.id for rule in csv.rules] == ["health"]


def test_the_policy_files():
    Path("policy.toml").write_text(examples("model.md", "toml")[0] + examples("policies.md", "toml")[0])
    policy = whyforget.load_policy("policy.toml")
    assert (policy.tiers.long_term, policy.options.ttl_days) == (0.4, 90)


SHOWN = [
    token.content
    for page in (DOCS.parent / "README.md", *sorted(DOCS.glob("*.md")))
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8"))
    if token.info == "console" and page.name != "tutorial.md"
]


@pytest.mark.slow
@pytest.mark.parametrize("example", SHOWN, ids=lambda example: example.splitlines()[0][12:])
def test_a_console_example_prints_what_it_shows(example, cli):
    notes = ["WIP: rename the billing module", *["The API listens on port 8080"] * 2]
    notes += ["~~Deploys go out on Fridays~~", *(f"Module m{n} lives in src/m{n}" for n in range(195))]
    Path("MEMORY.md").write_text("# Notes\n\n" + "".join(f"- {note}\n" for note in notes))

    def plain(text):
        return " ".join(re.sub(r"archive-\w+|─+", "", text).split())

    for turn in example.split("$ whyforget ")[1:]:
        typed, _, shown = turn.partition("\n")
        run = cli(*shlex.split(typed))
        pattern = ".*".join(re.escape(plain(part)) for part in shown.split("…"))
        assert re.match(pattern, plain(run.out)), run.out + run.err
