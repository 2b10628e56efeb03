import json
import sys

import pytest

from benchmarks import peer
from benchmarks.retention import read_locomo, retention_table
from whyforget import Study


def conversation(name, sessions, evidence):
    """One turn a day, of 6 tokens in two sentences, and an observation of each."""
    days = range(1, sessions + 1)
    talk = {f"session_{day}_date_time": f"1:00 pm on {day} May, 2024" for day in days}
    talk |= {
        f"session_{day}": [{"speaker": "Ana", "dia_id": f"D{day}:1", "text": f"Hello. Plum tree {day}."}]
        for day in days
    }
    noted = {f"session_{day}_observation": {"Ana": [[f"Ana has tree {day}.", f"D{day}:1"]]} for day in days}
    asked = [
        {"question": "Which tree?", "category": 1, "evidence": [f"D{day}:1" for day in cited]}
        for cited in evidence
    ]
    return {"sample_id": name, "conversation": talk, "observation": noted, "qa": asked}


@pytest.fixture
def tiny(tmp_path):
    path = tmp_path / "tiny.json"
    both = [conversation("a", 7, [[7], [6], [4], [1, 7]]), conversation("b", 3, [[3]])]
    path.write_text(json.dumps(both))
    return path


def test_shares_are_rounded_down_in_each_scope_and_pooled(measure, tiny):
    # A quarter keeps day 7 of a and nothing of b; half keeps days 5 to 7 of a and day 3 of b.
    rows = measure("retention", tiny, "--json").json["retention"]
    assert [(row["memories"], row["cap"], row["questions"], row["recency"]) for row in rows] == [
        ("observations", "25%", 5, 0.2),
        ("observations", "50%", 5, 0.6),
        ("turns", "25%", 5, 0.2),
        ("turns", "50%", 5, 0.6),
        ("bare turns", "25%", 5, 0.2),
        ("bare turns", "50%", 5, 0.6),
        ("turns", "2,048 tokens", 5, 1.0),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("tokens", "share"), [(5, 0.0), (11, 0.4), (12, 0.6), (24, 0.8)])
def test_retainkit_is_charged_the_same_tokens(tiny, tokens, share):
    pytest.importorskip("retainkit")
    locomo = read_locomo(tiny)
    assert retention_table(locomo, tokens)["recency"][-1] == share
    assert peer.peer_table(locomo.turns, tokens).filter(policy="recency")["whole"].item() == share


def test_part_of_a_turn_is_not_the_turn(tmp_path):
    pytest.importorskip("retainkit")
    talk = conversation("a", 3, [[1], [2]])
    talk["conversation"]["session_1"][0]["text"] = "One. Two. Three. Four."
    (tmp_path / "long.json").write_text(json.dumps([talk]))
    table = peer.peer_table(read_locomo(tmp_path / "long.json").turns)
    assert table.filter(policy="session_summary").row(0) == ("session_summary", 0.5, 1.0)


def test_retainkits_own_evaluation_covers_seven_budgets(tiny):
    pytest.importorskip("retainkit")
    report = peer.own_evaluation(peer.cases_of(read_locomo(tiny).turns))
    assert (len(report.budgets), report.cases, report.probes) == (7, 2, 5)


def test_it_says_what_was_fitted_and_what_is_missing(measure, tiny, monkeypatch):
    monkeypatch.setattr(peer, "is_available", lambda: False)
    talk = conversation("a", 4, [[4], [1]])
    del talk["observation"]
    tiny.write_text(json.dumps([talk]))
    out = measure("retention", tiny).out
    for words in ("50.0%", "26, 30, 41, 42 and 43", "pip install retainkit", "only turns"):
        assert words in out


@pytest.mark.parametrize(
    "text", [None, "", "{", '[{"content": "a"}]', json.dumps([conversation("a", 2, [])])]
)
def test_another_file_is_bad_input(measure, tmp_path, text):
    if text is not None:
        (tmp_path / "other.json").write_text(text)
    run = measure("retention", tmp_path / "other.json")
    assert run.code == 2
    assert "other.json" in run.err


@pytest.mark.slow
def test_the_other_benchmarks_are_commands(measure, tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)  # as without the hybrid extra
    assert "100.0%" in measure("recall", tiny).out
    assert sum(kind["kept"] for kind in measure("judge", "--json").json["kinds"][:8]) == 0
    assert measure("import", "--memories", 5, "--json").json["memories"] == 5
    growth = measure("workspace", "--memories", 800, "--nights", 3, "--json").json["growth"]
    assert [1 <= each["ratio"] < 1.2 for each in growth] == [True] * 3


def test_health_suggests_informative_for_conversations(cli, tiny):
    assert "informative" in cli("health", tiny).out


def test_the_default_has_only_age_or_ties_to_go_by_in_locomo(locomo):
    both = read_locomo(locomo)
    for store in (both.turns, both.observations):
        findings = Study.open(store, scope=next(iter(store.scopes))).health().findings
        assert {"only-age", "only-ties"} & {finding.kind for finding in findings}
