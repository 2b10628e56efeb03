"""The formula, statuses and dates, on cases small enough to check by hand."""

from datetime import timedelta

import pytest

from builders import FADE, TODAY, days_ago, memory, store_of
from whyforget import Event, Policy, cut, explain, rank


def plan_of(*records, as_of=TODAY, events=(), **policy):
    return cut(rank(store_of(*records), Policy(**FADE | policy), as_of=as_of, events=events))


def column(plan, name):
    return plan.memories[name].to_list()


@pytest.mark.parametrize(
    ("fields", "salience", "strength", "tier"),
    [
        ({"age": 720}, 0.5, 0.25, "working"),
        ({"age": 1440}, 0.5, 0.125, "scratch"),
        ({"age": 1440, "access_count": 1}, 0.55, 0.275, "working"),
        ({"age": 720, "type": "unheard-of"}, 0.5, 0.25, "working"),
        ({"age": 9000, "type": "rule"}, 0.5, 0.5, "long_term"),
        ({"age": 9000, "pinned": True}, 0.5, 0.5, "long_term"),
        ({"age": 720, "confirmed_at": days_ago(0)}, 0.5, 0.5, "long_term"),
        ({"type": "procedural", "explicit": True, "access_count": 4}, 1, 1, "long_term"),
        ({"derived_from": ["x", "x"], "authority": 0.49}, 0.4, 0.4, "long_term"),
        ({"activity": True, "authority": 0.5}, 0.25, 0.25, "working"),
    ],
)
def test_formula(fields, salience, strength, tier):
    why = explain(plan_of(memory("a", **fields)), "a")
    assert (why.salience, why.strength, why.tier) == (pytest.approx(salience), pytest.approx(strength), tier)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"age": -1, "retired_as": "deleted"}, "future"),
        ({"deleted_at": days_ago(0), "superseded_by": "old", "pinned": True}, "deleted"),
        ({"invalid_at": days_ago(0), "expires_at": days_ago(0)}, "superseded"),
        ({"superseded_by": "unknown"}, "superseded"),
        ({"superseded_by": "old"}, "superseded"),
        ({"superseded_by": "coming"}, "kept"),
        ({"superseded_by": "old", "invalid_at": days_ago(-1)}, "kept"),
        ({"expires_at": days_ago(0)}, "expired"),
        ({"expires_at": days_ago(-1)}, "kept"),
        ({"retired_as": "expired"}, "expired"),
    ],
)
def test_the_first_status_that_fits(fields, status):
    why = explain(plan_of(memory("a", **fields), memory("old", 5), memory("coming", -5)), "a")
    assert (why.status, why.rank is None) == (status, status != "kept")
    assert why.cause == ("simulated" if status in ("kept", "future") else "recorded")


def test_ties_go_to_the_newer_clock_then_the_id():
    rules = [memory(id, age, type="rule") for id, age in (("d", 1), ("c", 9), ("b", 9))]
    plan = plan_of(memory("a", created_at=None), *rules, cap=2)
    assert column(plan, "rank") == [4, 1, 3, 2]
    assert "“b” before “c”" in explain(plan, "c").tie_break


@pytest.mark.parametrize(
    ("unit", "size"), [("memories", 1), ("tokens", 2), ("characters", 5), ("bytes", 6), ("lines", 2)]
)
def test_units(unit, size):
    assert column(plan_of(memory("a", content="é1\n23"), unit=unit), "needs_cap") == [size]


def test_the_cap_keeps_a_prefix_even_if_a_later_memory_would_fit():
    records = [
        memory(id, age, content="x" * size) for id, age, size in (("a", 0, 3), ("b", 1, 9), ("c", 2, 1))
    ]
    assert column(plan_of(*records, unit="characters", cap=5), "status") == ["kept", "evicted", "evicted"]


def test_pins_beyond_the_cap_stay_and_are_reported():
    records = memory("a"), memory("b", 9000, pinned=True), memory("c", 9000, topic="Diet")
    plan = plan_of(*records, cap=1, protect={"topics": ["diet"]})
    assert column(plan, "status") == ["evicted", "kept", "kept"]
    assert [notice.kind for notice in plan.notices] == ["pins-exceed-cap"]


def test_latest_ignores_expiry_and_is_found_before_the_scope():
    store = store_of(memory("a", 9, scope="x", expires_at=days_ago(-50)), memory("b", 0, scope="y"))
    assert rank(store, scope="x").as_of == TODAY
    assert rank(store, scope="x", as_of="latest-per-scope").as_of == TODAY - timedelta(days=9)


def test_events_apply_in_time_order_up_to_the_as_of_date():
    happened = [("use", 1), ("use", -1), ("unpin", 1), ("pin", 2), ("supersede", -1)]
    events = [Event("", "a", kind, TODAY - timedelta(days=age)) for kind, age in happened]
    plan = plan_of(memory("a", 9), events=[*events, Event("", "a", "retype", value="rule")])
    assert plan.memories.select("access_count", "pinned", "type", "status").row(0) == (
        1,
        False,
        "rule",
        "kept",
    )


@pytest.mark.parametrize(("age", "text"), [(25, "first"), (20, "second"), (5, "third")])
def test_the_wording_is_that_of_the_as_of_date(age, text):
    earlier = [
        {"content": "first", "replaced_at": days_ago(20)},
        {"content": "second", "replaced_at": days_ago(10)},
    ]
    plan = plan_of(memory("a", 30, content="third", rewordings=earlier), memory("b", 30), as_of=days_ago(age))
    assert column(plan, "content") == [text, "Fact b"]
