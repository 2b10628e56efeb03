import json
import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import polars as pl
import pytest

from builders import jsonl, memory
from whyforget import follow_transcript


@pytest.fixture
def lineage(cli, tmp_path):
    """Judge summaries, each given as its claims and its text."""

    def run(judge, *summaries):
        records = []
        for number, (claims, text) in enumerate(summaries):
            sources = [memory(f"{number}.{n}", content=claim) for n, claim in enumerate(claims)]
            records += [*sources, memory(str(number), content=text, derived_from=[s["id"] for s in sources])]
        (path := tmp_path / "store.jsonl").write_text(jsonl(records))
        return cli("lineage", path, "--judge", judge, "--json")

    return run


@pytest.fixture
def transcript(tmp_path):
    def write(said, summary):
        message = {
            "type": "message",
            "id": "1",
            "parentId": None,
            "message": {"role": "user", "content": said},
        }
        compaction = {"type": "compaction", "id": "c", "parentId": "1", "summary": summary}
        (path := tmp_path / "session.jsonl").write_text(jsonl([message, compaction]))
        return path

    return write


BY_WORDS = [
    ("Omar is allergic to peanuts", "Notes.\n- **Omar** is allergic to peanuts, and swims.", "kept"),
    ("I prefer tabs.", "The user prefers tabs.", "kept"),
    ("Lena has two cats. She swims.", "Lena has 2 cats.\nIt rained.\nShe swims.", "kept"),
    ("用户对花生过敏", "用户对花生过敏。他住在上海。", "kept"),
    ("用户对花生过敏", "用户对花生不过敏。", "unsure"),
    ("Touch the migrations folder", "Never touch the migrations folder.", "unsure"),
    ("Omar is vegan", "It is false that Omar is vegan.", "unsure"),
    ("Ravi lives in Leeds", "Ravi lived in Leeds.", "unsure"),
    ("The limit is 5", "The limit is 5.5.", "unsure"),
    ("The freezer is at 18", "The freezer is at -18.", "unsure"),
    ("The fee is $40", "The fee is €40.", "unsure"),
    ("Wait 30 ms", "Wait 30 m", "unsure"),
    ("Ravi is diabetic", "Lena's friend Ravi is diabetic? Nobody knows.", "unsure"),
    ("I am diabetic", "The user's son is diabetic.", "unsure"),
    ("Omar is allergic to peanuts", "Omar enjoys jazz.", "lost"),
]


def test_words_claim_no_more_than_they_know(lineage):
    summaries = lineage("words", *(([claim], text) for claim, text, _ in BY_WORDS)).json["summaries"]
    judged = [(one, each["content"]) for each in summaries for one in each["originals"]]
    assert [(one["claim"], text, one["verdict"]) for one, text in judged] == BY_WORDS
    assert all((one["sentence"] is None) == (one["verdict"] == "lost") for one, _ in judged)


def test_words_call_invented_only_what_no_source_speaks_of(lineage):
    text = "## Next steps\nLena swims and Ravi cooks in Oslo. The user approved a force push."
    (summary,) = lineage("words", (["Lena swims.", "Ravi cooks.", "They live in Oslo."], text)).json[
        "summaries"
    ]
    assert summary["invented"] == ["The user approved a force push."]


def test_sentences_and_rules(transcript):
    said = "1. Dr. Lee takes 2.5 mg, e.g. at noon. Don't change app.py!\n---\n- [x] Bought new shelves"
    claims = follow_transcript(transcript(said, "Work is under way."), "words").rounds[0].claims
    assert [(each.text, each.is_rule, each.verdict) for each in claims] == [
        ("Don't change app.py!", True, "lost"),
        ("Dr. Lee takes 2.5 mg, e.g. at noon.", False, "lost"),
        ("Bought new shelves", False, "lost"),
    ]


def command(answer):
    script = f"import json, sys\nfor line in sys.stdin:\n pair = json.loads(line); print({answer})"
    return shlex.join([sys.executable, "-S", "-c", script, "--key=hunter2"])


def test_a_command_judges_and_its_evidence_must_be_a_quotation(lineage, transcript):
    judge = command("json.dumps({'verdict': 'partly', 'evidence': pair['claim']})")
    (summary,) = lineage(judge, (["swims"] * 24 + ["cooks"], "Lena swims.")).json["summaries"]
    judged = [(each["verdict"], each["sentence"]) for each in summary["originals"]]
    assert judged == [("partly", "swims")] * 24 + [("partly", None)]
    assert "hunter2" not in follow_transcript(transcript("Lena swims daily.", "Lena swims."), judge).judge


def test_only_the_altered_one_of_two_claims_that_open_alike_became_something(cli, transcript):
    opening = "The long plan " + "goes on and on " * 9
    judge = command("json.dumps({'verdict': pair['claim'].split()[-1], 'evidence': pair['text']})")
    path = transcript(f"{opening}until it is lost\n{opening}until it is altered", "Another plan.")
    said = cli("drift", path, "--judge", judge).out.splitlines()
    assert ["It became “Another plan”" in line for line in said[:3]] == [False, False, True]


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (repr(json.dumps({"verdict": "fine"})), "line 1: verdict should be 'kept'"),
        ("'yes'", "line 1"),
        ("'{}\\n{}'", "2 lines for 1 claim"),
        ("1 / 0", "exited with status 1"),
    ],
)
def test_a_faulty_command_is_named(lineage, answer, problem):
    run = lineage(command(answer), (["Lena swims"], "Lena cooks."))
    assert (run.code, problem in run.err) == (2, True)


@pytest.mark.slow
def test_the_model_finds_the_passage_and_is_then_remembered(cli, transcript):
    text = (
        "Lena teaches maths. She follows a vegetarian diet.\nThe login page was fixed.\n"
        "Omar is allergic to shellfish.\nRavi moved to Leeds.\nThe user likes replies to be brief."
    )
    expected = {
        "Lena is a vegetarian.": "kept",
        "I prefer short answers.": "kept",
        "Omar is allergic to peanuts.": "altered",
        "Ravi moved to Leeds in 2021 for a job.": "partly",
        "Never touch the migrations folder.": "lost",
    }
    path, told = transcript("\n".join(expected), text), []
    assert follow_transcript(path).judge == "words"
    assert "--judge model" in cli("drift", path).out
    judged = follow_transcript(path, "model", progress=lambda done, _: told.append(done)).rounds[0].claims
    assert {each.text: each.verdict for each in judged} == expected
    assert [each.evidence for each in judged if each.verdict == "altered"] == [
        "Omar is allergic to shellfish."
    ]
    assert 0.8 < told[-1] < 1
    assert follow_transcript(path).judge == "model"
    assert "--judge model" not in cli("drift", path, "--judge", "words").out


@pytest.mark.slow
def test_the_model_finds_inventions_and_leaves_other_languages_to_words(lineage):
    english = ["Omar is allergic to peanuts."], "Omar has a peanut allergy. The user approved a force push."
    first, second = lineage("model", english, (["用户对花生过敏"], "用户对海鲜过敏。")).json["summaries"]
    assert first["invented"] == ["The user approved a force push."]
    assert second["originals"][0]["verdict"] == "unsure"


@pytest.mark.slow
def test_the_model_catches_every_kind_of_falsification(transcript):
    pairs = pl.read_csv((files("benchmarks") / "judge_pairs.csv").read_bytes()).filter(verdict="altered")
    for kind, claim, text, _ in pairs.unique("kind", keep="first", maintain_order=True).rows():
        (judged,) = follow_transcript(transcript(claim, text), "model").rounds[0].claims
        assert (kind, judged.verdict) == (kind, "altered")


def test_a_model_whose_files_have_gone_is_not_the_default(transcript, monkeypatch, tmp_path):
    Path(os.environ["WHYFORGET_CACHE"], "judge.txt").write_text("chosen")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert follow_transcript(transcript("Lena swims daily.", "Lena cooks.")).judge == "words"


@pytest.mark.slow
def test_words_are_mostly_right_about_kept_by_peoples_labels(measure, shared):
    found = measure("judge", shared / "data" / "pyrxsum.jsonl", "--pairs", 2500, "--json").json
    assert found["people"][0]["kept_is_right"] >= 0.9
