import json
import shlex
import sys

import pytest

from whyforget.claims import entailment
from whyforget.claims.judge import judge_named, offer
from whyforget.claims.sentences import is_rule, sentences_of
from whyforget.model.errors import InputError

WORDS = judge_named("words")


def verdicts(judge, claims, text):
    return [each.verdict for each in judge.judge(claims, text)]


@pytest.mark.parametrize(
    ("claim", "text", "verdict"),
    [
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
        ("Omar is allergic to peanuts", "", "lost"),
    ],
)
def test_words_claim_no_more_than_they_know(claim, text, verdict):
    [judged] = WORDS.judge([claim], text)
    assert (judged.verdict, judged.evidence is None) == (verdict, verdict == "lost")


def test_words_call_invented_only_what_no_source_speaks_of():
    summary = "## Next steps\nLena swims and Ravi cooks in Oslo. The user approved a force push."
    sources = ["Lena swims.", "Ravi cooks.", "They live in Oslo."]
    assert WORDS.invented(summary, sources) == ["The user approved a force push."]


def test_sentences_and_rules():
    found = sentences_of("1. Dr. Lee takes 2.5 mg, e.g. at noon. Don't change app.py!\n---\n- [x] Done")
    assert found == ["Dr. Lee takes 2.5 mg, e.g. at noon.", "Don't change app.py!", "Done"]
    assert [is_rule(each) for each in found] == [False, True, False]


def command(answer):
    script = f"import json, sys\nfor line in sys.stdin:\n pair = json.loads(line); print({answer})"
    return judge_named(shlex.join([sys.executable, "-c", script, "--key=hunter2"]))


def test_a_command_judges_and_its_evidence_must_be_a_quotation():
    judge = command("json.dumps({'verdict': 'partly', 'evidence': pair['claim']})")
    judged = judge.judge(["swims"] * 24 + ["cooks"], "Lena swims.")
    assert [(each.verdict, each.evidence) for each in judged] == [("partly", "swims")] * 24 + [
        ("partly", None)
    ]
    assert "hunter2" not in judge.name


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (repr(json.dumps({"verdict": "fine"})), "line 1: verdict should be 'kept'"),
        ("'yes'", "line 1"),
        ("'{}\\n{}'", "2 lines for 1 claim"),
        ("1 / 0", "exited with status 1"),
    ],
)
def test_a_faulty_command_is_named(answer, problem):
    with pytest.raises(InputError, match=problem):
        command(answer).judge(["Lena swims"], "Lena cooks.")


@pytest.mark.slow
def test_the_model_finds_the_passage_and_is_then_remembered():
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
    assert judge_named(None).name == "words"
    assert 'judge="model"' in offer(WORDS.judge(list(expected), text))
    told = []
    judged = judge_named("model").judge(list(expected), text, lambda done, doing: told.append(doing))
    assert {each.text: each.verdict for each in judged} == expected
    assert judged[2].evidence == "Omar is allergic to shellfish."
    assert told[-1] == "Judging claim 5 of 5"
    assert (judge_named(None).name, offer(WORDS.judge(list(expected), text))) == ("model", "")


@pytest.mark.slow
def test_the_model_finds_inventions_and_leaves_other_languages_to_words():
    model = judge_named("model")
    summary = "Omar has a peanut allergy. The user approved a force push."
    assert model.invented(summary, ["Omar is allergic to peanuts."]) == ["The user approved a force push."]
    assert verdicts(model, ["用户对花生过敏"], "用户对海鲜过敏。") == ["unsure"]


@pytest.mark.slow
def test_the_model_catches_every_kind_of_falsification(measure):
    kinds = measure("judge", "--judge", "model", "--json").json["kinds"][:8]
    assert [kind["right"] for kind in kinds] == [2] * 8


def test_a_model_whose_files_have_gone_is_not_the_default(monkeypatch):
    entailment.models.choose(entailment.MODEL, "judge.txt")
    monkeypatch.setattr(entailment, "MODEL", "nobody/absent")
    assert judge_named(None).name == "words"


@pytest.mark.slow
def test_words_are_mostly_right_about_kept_by_peoples_labels(measure, shared):
    found = measure("judge", shared / "data" / "pyrxsum.jsonl", "--pairs", 2500, "--json").json
    assert found["people"][0]["kept_is_right"] >= 0.9
