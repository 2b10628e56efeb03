import pytest

from builders import FADE, TODAY, memory, store_of
from whyforget import Policy, Study

AS_OF = TODAY.date().isoformat()
OUTAGE = memory("outage", 28, type="status")
DECISION = memory("decision", 100, type="decision")


def studied(*records, **settings):
    return Study.open(store_of(*records), policy=Policy(**FADE | settings), as_of=AS_OF)


@pytest.mark.parametrize(
    ("days", "outcome"),
    [(720, "“Fact outage” lingers."), (7, "“Fact decision” vanishes.")],
)
def test_one_half_life_keeps_the_outage_or_loses_the_decision(days, outcome):
    compared = studied(OUTAGE, DECISION).lifespans(days)
    assert compared.sentence == f"With one half-life of {days} days for all, {outcome}"


def test_what_lingers_can_push_another_past_the_cap():
    compared = studied(OUTAGE, DECISION, cap=1).lifespans(720)
    assert compared.vanishes.select("id", "was", "status").rows() == [("decision", "kept", "evicted")]


def test_types_offer_what_the_policy_lacks_and_give_no_salience_to_an_empty_type():
    found = studied(
        OUTAGE, memory("a", type="Incident"), memory("b", type="incident", explicit=True)
    ).lifespans()
    table = found.types
    assert table.filter(listed=False).select("type", "memories", "median").rows() == [("incident", 2, 0.65)]
    assert table.filter(type="rule").select("never", "median").row(0) == (True, None)
    assert found.sentence == "With these lifespans, 1 of 3 live memories has faded, 1 of type “status”."


@pytest.mark.parametrize(("name", "expected"), [("default", True), ("recency", False), ("file-order", False)])
def test_only_some_policies_have_lifespans(name, expected):
    assert (studied(OUTAGE, name=name).lifespans() is not None) is expected
