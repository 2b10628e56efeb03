"""The why of one memory: from base through each signal to strength, in the formula's order.

It is HTML and not a Plotly figure, because it is drawn again at every release of a slider.
"""

from dataclasses import dataclass
from html import escape
from itertools import accumulate

from whyforget.model.text import shorten
from whyforget.policy.explain import Explanation, Term, apart
from whyforget.present.charts.theme import FORGOTTEN, KEPT, NEUTRAL

MOST_STEPS = 8
_ROOM_ON_THE_LEFT = 0.3
"""From this share of the width, the line's name fits before it."""


@dataclass(frozen=True)
class Bar:
    label: str
    figure: str
    start: float
    end: float
    colour: str


def _steps(explanation: Explanation) -> list[Term]:
    """The terms that moved the score, then decay. Beyond eight, the smallest are grouped."""
    steps = [term for term in explanation.terms if round(term.value, 9)]
    if len(steps) > MOST_STEPS:
        largest = sorted(steps, key=lambda term: -abs(term.value))[: MOST_STEPS - 1]
        rest = sum(term.value for term in steps if term not in largest)
        others = Term("others", rest, f"{len(steps) - len(largest)} others", "given")
        steps = [*(term for term in steps if term in largest), others]
    return [*steps, explanation.decay] if explanation.decay else steps


def _signed(value: float) -> str:
    """Two decimals, or three where two would show nothing."""
    return f"{value:+.{2 if round(value, 2) else 3}f}".replace("-", "−") if round(value, 3) else "0"


def _figures(explanation: Explanation) -> tuple[str, str]:
    """The strength and the line, exactly as the sentence gives them."""
    return apart(explanation.strength, explanation.line.strength if explanation.line else -1)


def bars(explanation: Explanation) -> list[Bar]:
    """One for each step, starting where the last ended, then one for strength."""
    steps = _steps(explanation)
    moves = [
        Bar(
            shorten(step.label, 40) + " (inferred)" * (step.origin == "inferred"),
            _signed(step.value),
            end - step.value,
            end,
            NEUTRAL if step.signal == "base" else KEPT if step.value > 0 else FORGOTTEN,
        )
        for step, end in zip(steps, accumulate(step.value for step in steps), strict=True)
    ]
    colour = KEPT if explanation.status == "kept" else FORGOTTEN
    return [*moves, Bar("strength", _figures(explanation)[0], 0, explanation.strength, colour)]


def waterfall(explanation: Explanation) -> str:
    """A table, which the page's `wf-waterfall` styles lay out."""
    drawn, line = bars(explanation), explanation.line
    ends = [0, 0.1, *(bar.end for bar in drawn), *([line.strength] if line else [])]
    lowest, span = min(ends), max(ends) - min(ends)

    at = (line.strength - lowest) / span if line else 0
    mark = f'<s style="left: {at:.1%}"></s>' if line else ""

    def row(bar: Bar) -> str:
        left, width = (min(bar.start, bar.end) - lowest) / span, abs(bar.end - bar.start) / span
        drawing = f'<i style="left: {left:.1%}; width: {width:.1%}; background: {bar.colour}"></i>{mark}'
        label = escape(bar.label).replace(", ", ",<br>", 1)
        return f'<tr><th scope="row">{label}</th><td>{drawing}</td><td>{bar.figure}</td></tr>'

    head = ""
    if line:
        side = f"right: {1 - at:.1%}" if at > _ROOM_ON_THE_LEFT else f"left: {at:.1%}"
        name = f'<span style="{side}">{line.kind} {_figures(explanation)[1]}</span>'
        head = f"<thead><tr><td></td><td>{name}{mark}</td><td></td></tr></thead>"
    return f'<table class="wf-waterfall">{head}<tbody>{"".join(map(row, drawn))}</tbody></table>'
