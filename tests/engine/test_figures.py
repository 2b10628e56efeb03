import re
from decimal import Decimal
from itertools import cycle

import pytest

from builders import POLICY_NAMES, memory, store_of
from whyforget import cut, explain, rank


@pytest.mark.parametrize(("policy", "id"), list(zip(POLICY_NAMES, cycle(["m10", "m03", "m24"]))))
def test_the_steps_add_up_as_they_are_shown(cli, policy, id):
    out = cli("why", "priya", id, "--policy", policy).out
    shown = {
        name: Decimal(value) for name, value in re.findall(r"^ (\S+) +([-+]?\d\.\d+(?:e-\d+)?)", out, re.M)
    }
    salience, decay, strength = shown.pop("salience"), shown.pop("decay", 0), shown.pop("strength")
    assert (sum(shown.values()), salience + decay) == (
        salience,
        strength if strength >= Decimal("0.0005") else 0,
    )
    assert "-0.000" not in out


def test_a_tie_between_ids_says_that_they_are_compared_as_text():
    plan = cut(rank(store_of(memory("3"), memory("27"))), 1)
    assert explain(plan, "27").status == "kept"
    assert explain(plan, "3").tie_break.endswith("“27” before “3”.")
