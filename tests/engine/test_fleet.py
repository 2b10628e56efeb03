import random

import polars as pl
import pytest

from builders import FADING, days_ago, exam_of, memory, store_of
from whyforget import Policy, Study, cut


def user(scope, size, age=0):
    """Each memory is two tokens."""
    return [memory(f"m{number}", age, scope=scope) for number in range(size)]


def test_ten_users_with_one_to_ten_memories():
    found = Study.open(
        store_of(*(each for size in range(1, 11) for each in user(f"u{size}", size)))
    ).capacity()
    assert found.untouched_caps == {50: 5, 90: 9, 99: 10}
    assert found.headline == "A cap of 9 memories leaves 9 of 10 users untouched."
    assert found.untouched(10) == "all 10"
    assert (
        found.sentence(8)
        == "A cap of 8 memories evicts 3 memories from 2 of 10 users, which hides 6 of 110 estimated tokens."
    )


@pytest.mark.parametrize("unit", ["memories", "bytes"])
def test_capacity_agrees_with_the_plan(unit):
    draw = random.Random(4)
    records = [
        memory(f"m{number}", draw.randrange(400), scope=draw.choice("abcd"))
        | {"content": "x" * draw.randrange(1, 90), "pinned": draw.random() < 0.05}
        for number in range(1500)
    ]
    study = Study.open(store_of(*records), policy=Policy(unit=unit))
    found, ranking = study.capacity(), study.ranking
    assert found.curve.height <= 500
    assert found.curve["evicted"][-1] == 0
    for row in found.curve.sample(12, seed=1).rows(named=True):
        memories = cut(ranking, row["cap"]).memories.with_columns(
            tokens=(pl.col("content").str.len_chars() + 3) // 4
        )
        evicted, kept = memories.filter(status="evicted"), memories.filter(status="kept")
        assert (row["users_affected"], row["evicted"]) == (evicted["scope"].n_unique(), evicted.height)
        assert (row["tokens"], row["tokens_saved"]) == (kept["tokens"].sum(), evicted["tokens"].sum())


@pytest.mark.parametrize("as_of", ["2001-01-01", "2060-01-01"])
def test_a_date_on_which_nothing_is_retrievable(as_of):
    study = Study.open(store_of(*user("a", 2), *user("b", 2)), policy=FADING, cap=1, as_of=as_of)
    assert study.capacity().curve.rows() == [(1, 0, 0, 0, 0)]
    assert study.users()["evicted"].sum() == 0
    assert b"evicts nothing" in study.report()


def test_safety_facts_are_the_worst_losses_however_weak():
    store = store_of(
        memory("pin", pinned=True),
        memory("plain"),
        memory("important", 5, importance=0.9),
        memory("asked", 10, explicit=True),
        memory("nuts", 100, content="Allergic to nuts"),
        memory("faded", 3000, content="Allergic to eggs"),
    )
    losses = Study.open(store, cap=1).worst_losses()
    assert losses["id"].to_list() == ["nuts", "faded", "asked", "important", "plain"]
    assert losses["why"][0] == "safety: allergy"


def test_dormant_users_are_counted_apart():
    used = memory("old", 120, scope="used", last_used_at=days_ago(3))
    undated = {"content": "No date", "scope": "undated"}
    study = Study.open(store_of(*user("new", 3), *user("edge", 1, 90), *user("gone", 4, 91), used, undated))
    assert study.users(group="dormant")["scope"].to_list() == ["gone"]
    assert study.users(named=" GO")["scope"].to_list() == ["gone"]
    assert study.users(named=".*").is_empty()


def test_a_broken_question_outweighs_many_evictions():
    study = Study.open(store_of(*user("big", 9), *user("small", 3)), cap=2)
    exam = exam_of({"id": "q", "scope": "small", "text": "Which?", "needs": [["m2"]]})
    assert study.users()["scope"].to_list() == ["big", "small"]
    rows = study.replace(exam=exam).users()["scope", "evicted", "failing", "failing_question"].rows()
    assert rows == [("small", 1, 1, "Which?"), ("big", 7, None, None)]
