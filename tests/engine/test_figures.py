import re
from decimal import Decimal

import pytest

from builders import POLICY_NAMES, memory, store_of
from whyforget import Study, cut, explain, rank
from whyforget.present.charts.waterfall import bars


@pytest.mark.parametrize("policy", POLICY_NAMES)
def test_the_waterfall_adds_up_as_it_is_shown(policy):
    study = Study.open("sample:priya", policy=policy, cap=10)
    for id in study.ranking.live("id")["id"]:
        drawn = bars(explain(study.plan(), id))
        *steps, strength = (Decimal(bar.figure.replace("−", "-")) for bar in drawn)
        assert sum(steps) == (strength if strength >= Decimal("0.0005") else 0)
        for step, bar in zip(steps, drawn, strict=False):
            assert float(step) == pytest.approx(bar.end - bar.start, abs=0.0015)


@pytest.mark.parametrize("id", ["m03", "m10", "m24"])
def test_the_terminal_adds_up_too(cli, id):
    out = cli("why", "priya", id, "--policy", "informative").out
    shown = {name: Decimal(value) for name, value in re.findall(r"^ (\S+) +([-+]?\d\.\d+)", out, re.M)}
    salience, decay, strength = shown.pop("salience"), shown.pop("decay", 0), shown.pop("strength")
    assert (sum(shown.values()), salience + decay) == (salience, strength)
    assert "-0.000" not in out


def test_a_tie_between_ids_says_that_they_are_compared_as_text():
    plan = cut(rank(store_of(memory("3"), memory("27"))), 1)
    assert explain(plan, "27").status == "kept"
    assert explain(plan, "3").tie_break.endswith("the id that sorts first as text stays: “27” before “3”.")
