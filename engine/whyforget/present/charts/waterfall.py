"""The why of one memory: from base through each signal to strength, in the formula's order.

It is HTML and not a Plotly figure, because it is drawn again at every release of a slider.
"""

from dataclasses import dataclass
from decimal import Decimal
from html import escape
from itertools import accumulate

from whyforget.policy.explain import Explanation, Term
from whyforget.present.charts.sketch import FORGOTTEN, KEPT, NEUTRAL
from whyforget.present.sentences import figures, signed

_ROOM_ON_THE_LEFT = 0.3
"""From this share of the width, the line's name fits before it."""


@dataclass(frozen=True)
class Bar:
    label: str
    figure: str
    start: float
    end: float
    colour: str
    signal: str


def _steps(explanation: Explanation, shown: dict[str, Decimal]) -> list[tuple[Term, Decimal]]:
    """Each term that moved the score, then decay, as shown."""
    terms = [term for term in explanation.terms if round(term.value, 9) or shown[term.signal]]
    return [(term, shown[term.signal]) for term in (*terms, explanation.decay) if term]


def _named(term: Term) -> str:
    is_plain = term.signal == "decay" or term.signal in term.label.split()
    label = term.label if is_plain else f"{term.signal}: {term.label}"
    return label + " (inferred)" * (term.origin == "inferred")


def _silent(term: Term) -> str:
    """An absent signal is not known to be zero."""
    said, figure = ("absent", "–") if term.origin == "absent" else (term.label, "0")
    cells = f"<td>{escape(said)}</td><td>{figure}</td>"
    return f'<tr class="wf-silent"><th scope="row">{escape(term.signal)}</th>{cells}</tr>'


def bars(explanation: Explanation) -> list[Bar]:
    """One for each step, starting where the last ended, then one for strength."""
    shown = figures(explanation)
    steps = _steps(explanation, shown.steps)
    moves = [
        Bar(
            _named(step),
            signed(figure).replace("-", "−") if figure else "0",
            end - step.value,
            end,
            NEUTRAL if step.signal == "base" else KEPT if step.value > 0 else FORGOTTEN,
            step.signal,
        )
        for (step, figure), end in zip(steps, accumulate(step.value for step, _ in steps), strict=True)
    ]
    colour = KEPT if explanation.status == "kept" else FORGOTTEN
    return [*moves, Bar("strength", shown.strength, 0, explanation.strength, colour, "strength")]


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

    # A clamp that did nothing is no signal.
    rows = {term.signal: _silent(term) for term in explanation.terms if term.signal != "clamp"}
    rows |= {bar.signal: row(bar) for bar in drawn}
    head = ""
    if line:
        side = f"right: {1 - at:.1%}" if at > _ROOM_ON_THE_LEFT else f"left: {at:.1%}"
        name = f'<span style="{side}">{line.kind} {figures(explanation).line}</span>'
        head = f"<thead><tr><td></td><td>{name}{mark}</td><td></td></tr></thead>"
    return f'<table class="wf-waterfall">{head}<tbody>{"".join(rows.values())}</tbody></table>'
