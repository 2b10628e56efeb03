"""An explanation's figures, rounded so that they add up as they are shown."""

from dataclasses import dataclass
from decimal import Decimal

from whyforget.policy.explain import SMALLEST_SHOWN, Explanation, apart


@dataclass(frozen=True)
class Figures:
    steps: dict[str, Decimal]
    """By signal. The terms sum to `salience`, and with `decay` to `strength`."""
    salience: Decimal
    strength: str
    line: str
    """These two are exactly as the explanation's sentence gives them."""


def figures(explanation: Explanation) -> Figures:
    strength, line = apart(explanation.strength, explanation.line.strength if explanation.line else -1)
    # A strength such as 4.8e-07 is what is left when the steps cancel.
    places = 3 if explanation.strength < SMALLEST_SHOWN else max(3, len(strength.partition(".")[2]))
    unit = Decimal(10) ** -places
    total = Decimal(strength).quantize(unit)
    salience = Decimal(explanation.salience).quantize(unit) if explanation.decay else total
    steps = _summing_to(salience, {term.signal: Decimal(term.value) for term in explanation.terms}, unit)
    if explanation.decay:
        steps["decay"] = total - salience
    return Figures(steps, salience, strength, line)


def _summing_to(total: Decimal, exact: dict[str, Decimal], unit: Decimal) -> dict[str, Decimal]:
    """Largest remainders: those that rounding moved most are rounded the other way."""
    shown = {name: value.quantize(unit) for name, value in exact.items()}
    short = total - sum(shown.values())
    step = unit.copy_sign(short)
    for name in sorted(exact, key=lambda name: (shown[name] - exact[name]) * step)[: int(short / step)]:
        shown[name] += step
    return shown


def signed(value: Decimal) -> str:
    return f"{'-' if value < 0 else '+'}{abs(value):f}"
