import random

import polars as pl
import pytest

from builders import FADING, days_ago, exam_of, memory, store_of
from whyforget import Policy, cut, grade, rank
from whyforget.caps.capacity import MOST_ROWS, AtCap, Capacity, Fleet, worst_losses
from whyforget.model.text import size_in
from whyforget.present.charts.caps import capacity_curves


def user(scope, size, age=0):
    """Each memory is two tokens."""
    return [memory(f"m{number}", age, scope=scope) for number in range(size)]


def test_ten_users_with_one_to_ten_memories():
    found = Capacity(rank(store_of(*(each for size in range(1, 11) for each in user(f"u{size}", size)))))
    assert found.untouched_caps == {50: 5, 90: 9, 99: 10}
    assert found.at(8) == AtCap(8, users_affected=2, evicted=3, tokens=104, tokens_saved=6)
    assert found.headline == "A cap of 9 memories leaves 9 of 10 users untouched."
    assert found.untouched(10) == "all 10"
    assert (
        found.sentence(8)
        == "A cap of 8 memories evicts 3 memories from 2 of 10 users, which hides 6 of 110 estimated tokens."
    )


@pytest.mark.parametrize("unit", ["memories", "tokens", "bytes"])
def test_capacity_agrees_with_the_plan(unit):
    draw = random.Random(4)
    records = [
        memory(f"m{number}", draw.randrange(400), scope=draw.choice("abcd"))
        | {"content": "x" * draw.randrange(1, 90), "pinned": draw.random() < 0.05}
        for number in range(1500)
    ]
    ranking = rank(store_of(*records), Policy(unit=unit))
    found = Capacity(ranking)
    assert found.curve.height <= MOST_ROWS
    assert found.curve["evicted"][-1] == 0
    for row in found.curve.sample(12, seed=1).rows(named=True):
        memories = cut(ranking, row["cap"]).memories.with_columns(tokens=size_in("tokens"))
        evicted, kept = memories.filter(status="evicted"), memories.filter(status="kept")
        assert (row["users_affected"], row["evicted"]) == (evicted["scope"].n_unique(), evicted.height)
        assert (row["tokens"], row["tokens_saved"]) == (kept["tokens"].sum(), evicted["tokens"].sum())


@pytest.mark.parametrize("as_of", ["2001-01-01", "2060-01-01"])
def test_a_date_on_which_nothing_is_retrievable(as_of):
    ranking = rank(store_of(*user("a", 2), *user("b", 2)), FADING, as_of=as_of)
    assert Capacity(ranking).at(1) == AtCap(1, 0, 0, 0, 0)
    assert set(capacity_curves(Capacity(ranking), 1).data[0].y) == {0}
    assert Fleet(ranking).users(1)["evicted"].sum() == 0


def test_safety_facts_are_the_worst_losses_however_weak():
    store = store_of(
        memory("pin", pinned=True),
        memory("plain"),
        memory("important", 5, importance=0.9),
        memory("asked", 10, explicit=True),
        memory("nuts", 100, content="Allergic to nuts"),
        memory("faded", 3000, content="Allergic to eggs"),
    )
    losses = worst_losses(cut(rank(store), 1))
    assert losses["id"].to_list() == ["nuts", "faded", "asked", "important", "plain"]
    assert losses["why"][0] == "safety: allergy"


def test_dormant_users_are_counted_apart():
    used = memory("old", 120, scope="used", last_used_at=days_ago(3))
    undated = {"content": "No date", "scope": "undated"}
    fleet = Fleet(rank(store_of(*user("new", 3), *user("edge", 1, 90), *user("gone", 4, 91), used, undated)))
    assert (
        fleet.at(2).headline == "A cap of 2 memories binds for 2 of 5 users: 1 of 4 active, 1 of 1 dormant."
    )
    assert fleet.at(4).headline == "A cap of 4 memories binds for none of 5 users."
    assert fleet.users(2, group="dormant")["scope"].to_list() == ["gone"]
    assert fleet.users(2, named=" GO")["scope"].to_list() == ["gone"]
    assert fleet.users(2, named=".*").is_empty()


def test_a_broken_question_outweighs_many_evictions():
    ranking = rank(store_of(*user("big", 9), *user("small", 3)))
    exam = exam_of({"id": "q", "scope": "small", "text": "Which?", "needs": [["m2"]]})
    assert Fleet(ranking).users(2)["scope"].to_list() == ["big", "small"]
    fleet = Fleet(ranking, grade(ranking, exam))
    rows = fleet.users(2).select(pl.col("scope", "evicted", "failing", "failing_question")).rows()
    assert rows == [("small", 1, 1, "Which?"), ("big", 7, None, None)]
    assert (fleet.at(2).failing, fleet.at(3).failing) == (1, 0)
