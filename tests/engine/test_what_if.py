from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from builders import FADING, POLICY_NAMES, TODAY, days_ago, memory, store_of
from whyforget import Event, Study, cut, rank
from whyforget.caps.lifespans import lifespans, with_one_half_life
from whyforget.caps.tiers import (
    TIERS,
    end_of_record,
    span,
    spread,
    through_as_of,
    tier_sentences,
    tiers_by_date,
    what_ifs_to_chart,
)
from whyforget.policy.explain import effect, first_outside
from whyforget_dashboard.views.explore.memories import simulated_why

# Strengths: 0.5, just under 0.5, and 0.8 halved twice.
STORE = store_of(memory("new"), memory("older", 10), memory("outage", 14, type="status", explicit=True))


def plan(*events, store=STORE, as_of=None):
    return cut(rank(store, FADING, events=events, as_of=as_of), 2)


def after(days):
    return TODAY.date() + timedelta(days=days)


@pytest.mark.parametrize(
    ("kind", "value", "strength"),
    [("confirm", None, 0.8), ("pin", None, 0.8), ("retype", "rule", 0.8)],
)
def test_a_faded_memory_climbs_back_and_displaces_the_weakest(kind, value, strength):
    found = effect(plan(), plan(Event("", "outage", kind, value=value)), "", "outage")
    assert (found.before.status, found.before.rank, found.before.strength) == ("faded", 3, pytest.approx(0.2))
    assert (found.after.status, found.after.rank, found.after.strength) == (
        "kept",
        1,
        pytest.approx(strength),
    )
    assert found.displaced["id"].to_list() == ["older"]
    assert "climbs back from faded to kept" in found.headline


def test_one_use_clears_the_floor_but_not_the_cap():
    found = effect(plan(), plan(Event("", "outage", "use")), "", "outage")
    assert (found.after.status, found.after.strength) == ("evicted", pytest.approx(0.85 / 2))
    assert found.detail == "Nobody is displaced."


def test_no_what_if_revives_a_retired_memory():
    store = store_of(memory("a"), memory("b", 9, expires_at=days_ago(1)))
    found = effect(plan(store=store), plan(Event("", "b", "pin"), store=store), "", "b")
    assert "is expired on this date" in found.headline


def test_the_first_memory_offered_is_the_best_one_outside():
    assert first_outside(plan()) == ("", "outage")
    assert first_outside(plan(as_of="2000-01-01")) is None


def test_tiers_by_date():
    store = store_of(memory("a"), memory("b", 14, type="status"), memory("c", 10, expires_at=days_ago(2)))
    counts = tiers_by_date(plan(store=store), [after(-15), after(-14), after(-7), after(0)])
    assert counts.select(TIERS).rows() == [(0, 0, 0, 0), (1, 0, 0, 0), (1, 1, 0, 0), (1, 0, 1, 1)]


def test_a_what_if_happens_once_and_then_ages():
    confirm = Event("", "outage", "confirm")
    counts = tiers_by_date(plan(confirm), [after(0), after(30)], [confirm])
    assert counts["scratch"].to_list() == [0, 1]


@pytest.mark.parametrize(("memories", "charted"), [(5_000, 1), (5_001, 0)])
def test_the_chart_of_a_large_scope_leaves_what_ifs_out(memories, charted):
    assert len(what_ifs_to_chart((Event("", "outage", "pin"),), memories)) == charted


def test_the_chart_passes_through_the_as_of_date():
    counts = through_as_of(tiers_by_date(plan(), [after(-20), after(20)]), plan())
    assert counts.row(1) == (TODAY, 2, 1, 0, 0)


def test_the_span_reaches_a_year_ahead_and_holds_the_as_of_date():
    assert span(plan().ranking) == (after(-14), after(365))
    assert span(plan(as_of="2020-01-01").ranking) == (date(2020, 1, 1), after(365))
    assert span(plan(store=store_of({"content": "Undated"})).ranking) is None


@pytest.mark.parametrize(("memories", "dates"), [(50, 30), (100_000, 8), (5_000_000, 6)])
def test_a_large_store_gets_fewer_dates(memories, dates):
    found = spread(after(0), after(400), memories)
    assert (len(found), found[0], found[-1]) == (dates, after(0), after(400))


def test_a_date_before_the_first_memory_says_so():
    assert tier_sentences(plan(as_of="2000-01-01"))[0] == "On 1 Jan 2000 no memory has been created yet."


def test_one_half_life_for_all_keeps_a_what_if_on_both_sides():
    pin = Event("", "outage", "pin")
    shared = cut(rank(STORE, with_one_half_life(FADING, 1), events=[pin]), 2)
    assert lifespans(plan(pin), shared).vanishes["id"].to_list() == []
    assert lifespans(plan(), shared).lingers["id"].to_list() == ["outage"]


def test_a_scope_with_its_own_calendar_ends_at_its_own_latest():
    store = store_of(memory("a", 100, scope="ana"), memory("b", scope="bo"))
    assert end_of_record(rank(store, scope="ana")) == TODAY
    apart = replace(store, default_as_of="latest-per-scope")
    assert end_of_record(rank(apart, scope="ana")) == TODAY - timedelta(days=100)


@pytest.mark.slow
@pytest.mark.parametrize("policy", POLICY_NAMES)
def test_every_remedy_saves_its_memory_under_every_policy(policy):
    study = Study.open("sample:priya", policy=policy, cap=10)
    lost = study.memories().filter(pl.col("status") != "kept").drop_nulls("rank")["id"]
    for why in (simulated_why(study, id) for id in (lost[0], lost[-1])):
        assert why.remedies
        for remedy in why.remedies:
            tried = study.replace(what_ifs=tuple(remedy.events(why.scope, why.id)))
            tried = tried.replace(cap=remedy.value) if remedy.kind == "cap" else tried
            assert simulated_why(tried, why.id).status == "kept", remedy
