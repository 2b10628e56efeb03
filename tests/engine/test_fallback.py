import json

import pytest

from benchmarks.recall import fallback_table
from builders import jsonl, policy_file
from whyforget import Policy, Searcher, Study

NOTES = [
    {"id": "wrong", "content": "The bicycle is blue", "created_at": "2026-03-01", "expires_at": "2026-03-02"},
    {"id": "bike", "content": "The bicycle is locked at the station", "created_at": "2026-03-02"},
    {"id": "green", "content": "Green tea is too bitter", "created_at": "2026-03-03"},
    {"id": "tea", "content": "Oolong tea every morning", "created_at": "2026-03-04"},
    {"id": "cat", "content": "The cat is called Miso", "created_at": "2026-03-05"},
]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "store.jsonl").write_text(jsonl(NOTES))
    return tmp_path / "store.jsonl"


def test_only_a_weak_question_reaches_the_hidden_and_never_the_retired(file):
    plan = Study.open(file, policy="recency", cap=2).plan()
    searcher = Searcher(plan.ranking)
    assert searcher.recall(plan, "Where is the bicycle?").is_empty()
    found = searcher.recall(plan, "Where is the bicycle?", fallback=True)
    assert found["id", "status"].rows() == [("bike", "evicted")]
    assert searcher.recall(plan, "Which tea?", fallback=True)["id"].to_list() == ["tea"]


def test_the_policy_says_how_weak(file):
    study = Study.open(file, policy="recency", cap=2, changes={"recall.fallback": True})
    assert not study.recall("Which tea?").used_archive
    eager = study.replace(changes={"recall.weak_below": 0.9})
    assert set(eager.recall("Which tea?").slice["id"]) == {"tea", "green"}
    assert "hidden memories were searched too" in eager.recall("Which tea?").detail
    assert not eager.with_recall(fallback=False).recall("Which tea?").used_archive


def test_the_command_says_which_questions_looked(cli, file, tmp_path):
    asked = [
        {"id": "q1", "question": "Where is the bicycle?", "needs": ["bike"]},
        {"id": "q2", "question": "What is the cat called?", "needs": ["cat"]},
    ]
    (tmp_path / "exam.jsonl").write_text(jsonl(asked))
    call = ("recall", file, "--exam", tmp_path / "exam.jsonl", "--policy", "recency", "--cap", 2, "--json")

    def answers(*more):
        return [
            (q["id"], q["recalled"], q["used_archive"])
            for q in json.loads(cli(*call, *more).out)["questions"]
        ]

    assert answers() == [("q1", False, False), ("q2", True, False)]
    assert answers("--fallback") == [("q1", True, True), ("q2", True, False)]


def test_a_policy_is_written_with_fallback_only_while_it_is_on():
    assert "fallback" not in policy_file(Policy())
    assert "weak_below" not in Policy().model_dump_json()
    assert "fallback = true" in policy_file(Policy(recall={"fallback": True}))


@pytest.mark.slow
def test_on_locomo_few_questions_look_and_they_win_back_much(locomo):
    [found] = fallback_table(locomo, ("default",)).to_dicts()
    assert found["looked"] <= 0.4 <= found["won_back"]
