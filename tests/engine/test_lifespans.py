import pytest

from builders import FADE, TODAY, memory, store_of
from whyforget import Policy, cut, rank
from whyforget.caps import lifespans
from whyforget.present.charts.time import lifespan_curves, salience_by_type

AS_OF = TODAY.date().isoformat()
OUTAGE = memory("outage", 28, type="status")
DECISION = memory("decision", 100, type="decision")


def plan_of(*records, **settings):
    return cut(rank(store_of(*records), Policy(**FADE | settings), as_of=AS_OF))


def one_for_all(plan, days):
    shared = lifespans.with_one_half_life(plan.ranking.policy, days)
    return lifespans.lifespans(plan, cut(rank(plan.ranking.store, shared, as_of=AS_OF)))


def test_curves_halve_and_owe_nothing_to_the_stores_memories():
    loud = memory("a", explicit=True, pinned=True, access_count=9, authority=0.1, derived_from=["x"])
    plan = plan_of(loud, half_life_days={"outage": 7}, protect={"types": ["status"]})
    curves = lifespans.curves(plan.ranking, [0, 7, 14])
    assert curves.filter(type="outage")["strength"].to_list() == [0.5, 0.25, 0.125]
    assert curves.filter(type="decision")["strength"].to_list() == [0.5] * 3
    assert curves.filter(type="status")["strength"].to_list() == [0.5] * 3
    assert curves.filter(type="procedural")["strength"][0] == 0.65


@pytest.mark.parametrize(
    ("days", "outcome"),
    [(720, "“Fact outage” lingers."), (7, "“Fact decision” vanishes.")],
)
def test_one_half_life_keeps_the_outage_or_loses_the_decision(days, outcome):
    compared = one_for_all(plan_of(OUTAGE, DECISION), days)
    assert compared.sentence == f"With one half-life of {days} days for all, {outcome}"


def test_what_lingers_can_push_another_past_the_cap():
    compared = one_for_all(plan_of(OUTAGE, DECISION, cap=1), 720)
    assert compared.vanishes.select("id", "was", "status").rows() == [("decision", "kept", "evicted")]


def test_types_offer_what_the_policy_lacks_and_give_no_salience_to_an_empty_type():
    plan = plan_of(OUTAGE, memory("a", type="Incident"), memory("b", type="incident", explicit=True))
    table = lifespans.types(plan)
    assert table.filter(listed=False).select("type", "memories", "median").rows() == [("incident", 2, 0.65)]
    assert table.filter(type="rule").select("never", "median").row(0) == (True, None)
    assert (
        lifespans.summary(plan) == "With these lifespans, 1 of 3 live memories has faded, 1 of type “status”."
    )


def test_points_are_bounded_and_span_the_ranking():
    plan = plan_of(*(memory(f"m{age}", age) for age in range(317)))
    assert lifespans.points(plan)["rank"].to_list() == list(range(1, 318, 4))


@pytest.mark.parametrize(("name", "expected"), [("default", True), ("recency", False), ("file-order", False)])
def test_only_some_policies_have_lifespans(name, expected):
    assert lifespans.has_lifespans(plan_of(OUTAGE, name=name).ranking) is expected


def test_charts_keep_text_as_text_and_take_undated_memories():
    tagged = memory("a", 3, type="<i>x", content="<i>hello")
    plan = plan_of(tagged, {"content": "No date"}, half_life_days={"<i>x": 2})
    for figure in (lifespan_curves(plan, ebbinghaus=True), salience_by_type(plan)):
        drawn = str(figure.to_dict())
        assert "&lt;i&gt;x" in drawn
        assert "<i>" not in drawn
