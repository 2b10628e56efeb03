"""The why of one memory: from base through each signal to strength, in the formula's order.

It is HTML and not a Plotly figure, because it is drawn again at every release of a slider.
"""

from html import escape
from itertools import accumulate

from whyforget.policy.explain import Explanation, Term
from whyforget.present.charts.sketch import FORGOTTEN, KEPT, NEUTRAL
from whyforget.present.sentences import Figures, signed

_ROOM_ON_THE_LEFT = 0.3
"""From this share of the width, the line's name fits before it."""


def _named(term: Term) -> str:
    is_plain = term.signal == "decay" or term.signal in term.label.split()
    label = term.label if is_plain else f"{term.signal}: {term.label}"
    return label + " (inferred)" * (term.origin == "inferred")


def _silent(term: Term) -> str:
    """An absent signal is not known to be zero."""
    said, figure = ("absent", "–") if term.origin == "absent" else (term.label, "0")
    cells = f"<td>{escape(said)}</td><td>{figure}</td>"
    return f'<tr class="wf-silent"><th scope="row">{escape(term.signal)}</th>{cells}</tr>'


def waterfall(explanation: Explanation) -> str:
    """A table, which the page's `wf-waterfall` styles lay out. Each bar starts where the last one ended."""
    shown, line = Figures(explanation), explanation.line
    moving = (term for term in explanation.terms if round(term.value, 9) or shown.steps[term.signal])
    steps = list(filter(None, (*moving, explanation.decay)))
    reached = list(accumulate(step.value for step in steps))
    ends = [0, 0.1, *reached, explanation.strength, *([line.strength] if line else [])]
    lowest, span = min(ends), max(ends) - min(ends)
    at = (line.strength - lowest) / span if line else 0
    mark = f'<s style="left: {at:.1%}"></s>' if line else ""

    def row(label: str, figure: str, start: float, end: float, colour: str) -> str:
        left, width = (min(start, end) - lowest) / span, abs(end - start) / span
        bar = f'<i style="left: {left:.1%}; width: {width:.1%}; background: {colour}"></i>{mark}'
        label = escape(label).replace(", ", ",<br>", 1)
        return f'<tr><th scope="row">{label}</th><td>{bar}</td><td>{figure}</td></tr>'

    # A clamp that did nothing is no signal.
    rows = {term.signal: _silent(term) for term in explanation.terms if term.signal != "clamp"}
    for step, end in zip(steps, reached, strict=True):
        figure = signed(shown.steps[step.signal]).replace("-", "−") if shown.steps[step.signal] else "0"
        colour = NEUTRAL if step.signal == "base" else KEPT if step.value > 0 else FORGOTTEN
        rows[step.signal] = row(_named(step), figure, end - step.value, end, colour)
    colour = KEPT if explanation.status == "kept" else FORGOTTEN
    rows["strength"] = row("strength", shown.strength, 0, explanation.strength, colour)
    head = ""
    if line:
        side = f"right: {1 - at:.1%}" if at > _ROOM_ON_THE_LEFT else f"left: {at:.1%}"
        name = f'<span style="{side}">{line.kind} {shown.line}</span>'
        head = f"<thead><tr><td></td><td>{name}{mark}</td><td></td></tr></thead>"
    return f'<table class="wf-waterfall">{head}<tbody>{"".join(rows.values())}</tbody></table>'
