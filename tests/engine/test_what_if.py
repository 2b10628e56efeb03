from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from builders import FADING, POLICY_NAMES, TODAY, days_ago, memory, store_of
from seams.caps import chart_tiers_as_if_large
from whyforget import Event, Study, explain

# Strengths: 0.5, just under 0.5, and 0.8 halved twice.
STORE = store_of(memory("new"), memory("older", 10), memory("outage", 14, type="status", explicit=True))


TIERS = ("long_term", "working", "scratch", "retired")


def studied(*events, store=STORE, as_of=None):
    return Study.open(store, policy=FADING, cap=2, as_of=as_of).replace(what_ifs=events)


def after(days):
    return TODAY.date() + timedelta(days=days)


@pytest.mark.parametrize(
    ("kind", "value", "strength"),
    [("confirm", None, 0.8), ("pin", None, 0.8), ("retype", "rule", 0.8)],
)
def test_a_faded_memory_climbs_back_and_displaces_the_weakest(kind, value, strength):
    before, after = (each.memories() for each in (studied(), studied(Event("", "outage", kind, value=value))))
    assert before["id", "status", "strength"].row(2) == ("outage", "faded", pytest.approx(0.2))
    assert after["id", "status"].rows() == [("outage", "kept"), ("new", "kept"), ("older", "evicted")]
    assert after["strength"][0] == pytest.approx(strength)


def test_one_use_clears_the_floor_but_not_the_cap():
    found = studied(Event("", "outage", "use")).why("outage")
    assert (found.status, found.strength) == ("evicted", pytest.approx(0.85 / 2))


def test_no_what_if_revives_a_retired_memory():
    store = store_of(memory("a"), memory("b", 9, expires_at=days_ago(1)))
    assert studied(Event("", "b", "pin"), store=store).why("b").status == "expired"


def test_the_tiers_run_from_the_first_memory_through_the_as_of_date_to_a_year_ahead():
    store = store_of(memory("a"), memory("b", 14, type="status"), memory("c", 10, expires_at=days_ago(2)))
    found = studied(store=store).tiers()
    assert found.span == (after(-14), after(365))
    assert (found.counts.height, found.counts["at"][-1].date()) == (31, after(365))
    assert found.counts.select(TIERS).row(0) == (1, 0, 0, 0)
    assert found.counts.filter(at=TODAY).select(TIERS).row(0) == (1, 0, 1, 1)
    assert studied(store=store_of({"content": "Undated"})).tiers() is None


def test_a_what_if_happens_once_and_then_ages():
    counts = studied(Event("", "outage", "confirm")).tiers().counts.filter(pl.col("at") >= TODAY)
    assert counts["scratch"].to_list()[:4] == [0, 0, 1, 1]


def test_a_large_scope_gets_fewer_dates_and_what_ifs_on_the_as_of_date_alone(monkeypatch):
    chart_tiers_as_if_large(monkeypatch)
    pinned, plain = studied(Event("", "outage", "pin")).tiers(), studied().tiers()
    assert (pinned.counts.height, pinned.note != plain.note) == (7, True)
    assert pinned.counts.filter(pl.col("at") != TODAY).equals(plain.counts.filter(pl.col("at") != TODAY))


def test_a_date_before_the_first_memory_says_so_and_widens_the_span(monkeypatch):
    chart_tiers_as_if_large(monkeypatch)
    found = studied(as_of="2000-01-01").tiers()
    assert found.sentence == "On 1 Jan 2000 no memory has been created yet."
    assert found.span == (date(2000, 1, 1), after(365))


def test_one_half_life_for_all_keeps_a_what_if_on_both_sides():
    assert studied(Event("", "outage", "pin")).lifespans(720).lingers.is_empty()
    assert studied().lifespans(720).lingers["id"].to_list() == ["outage"]


def test_a_scope_with_its_own_calendar_ends_at_its_own_latest(monkeypatch):
    chart_tiers_as_if_large(monkeypatch)
    store = store_of(memory("a", 100, scope="ana"), memory("b", scope="bo"))
    assert Study.open(store, scope="ana").tiers().latest == TODAY
    apart = replace(store, default_as_of="latest-per-scope")
    assert Study.open(apart, scope="ana").tiers().latest == TODAY - timedelta(days=100)


@pytest.mark.slow
@pytest.mark.parametrize("policy", POLICY_NAMES)
def test_every_remedy_saves_its_memory_under_every_policy(policy):
    study = Study.open("sample:priya", policy=policy, cap=10)
    lost = study.memories().filter(pl.col("status") != "kept").drop_nulls("rank")["id"]
    for why in (explain(study.plan(), id) for id in (lost[0], lost[-1])):
        assert why.remedies
        for remedy in why.remedies:
            tried = study.replace(what_ifs=(Event(why.scope, why.id, remedy.kind),) * (remedy.value or 1))
            tried = tried.replace(cap=remedy.value) if remedy.kind == "cap" else tried
            assert tried.fetch(why.id)["status"].item() == "kept", remedy
