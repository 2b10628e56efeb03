"""The why of one memory: from base through each signal to strength, in the formula's order."""

import plotly.graph_objects as go

from whyforget.charts.theme import AXIS, FORGOTTEN, KEPT, NEUTRAL, look, plain_label
from whyforget.policy.explain import Explanation, Term

MOST_STEPS = 8


def steps_of(explanation: Explanation) -> list[Term]:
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


def waterfall(explanation: Explanation, height: int = 240) -> go.Figure:
    steps = steps_of(explanation)
    starts = [sum(step.value for step in steps[:index]) for index in range(len(steps))]
    labels = [
        plain_label(step.label, 34).replace(", ", ",<br>", 1) + " (inferred)" * (step.origin == "inferred")
        for step in steps
    ]
    colours = [NEUTRAL if step.signal == "base" else KEPT if step.value > 0 else FORGOTTEN for step in steps]
    rows = list(range(len(steps) + 1))
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": rows,
        "base": [*starts, 0],
        "x": [*(step.value for step in steps), explanation.strength],
        "marker": {"color": [*colours, KEPT if explanation.status == "kept" else FORGOTTEN]},
        "width": 0.62,
        "hoverinfo": "skip",
    }
    figures = [_signed(step.value) for step in steps]
    notes = [
        {"x": 1, "xref": "paper", "xanchor": "left", "y": row, "text": text, "showarrow": False}
        for row, text in zip(rows, [*figures, f"<b>{explanation.strength:.3f}</b>"], strict=True)
    ]
    ends = [0, explanation.strength, *(start + step.value for start, step in zip(starts, steps, strict=True))]
    # Made in one call: it is redrawn at every release of a slider, and Plotly's updates are slow.
    layout = look(height)
    if line := explanation.line:
        ends.append(line.strength)
        across = {"x0": line.strength, "x1": line.strength, "xref": "x", "y0": 0, "y1": 1, "yref": "y domain"}
        layout["shapes"] = [
            {"type": "line", "line": {"dash": "dash", "width": 2, "color": NEUTRAL}, **across}
        ]
        notes.append(
            {
                "x": line.strength,
                "y": 1,
                "yref": "paper",
                "xanchor": "right",
                "yanchor": "bottom",
                "xshift": 24,
                "text": f"{line.kind} {line.strength:.3f}",
                "showarrow": False,
            }
        )
    layout["annotations"] = notes
    layout["margin"] |= {"t": 26, "r": 52, "b": 0}
    axis = AXIS | {"showgrid": False}
    layout["xaxis"] = axis | {"range": [min(ends), max(*ends, 0.1) * 1.04], "visible": False}
    ticks = {"tickvals": rows, "ticktext": [*labels, "<b>strength</b>"]}
    layout["yaxis"] = axis | ticks | {"range": [len(steps) + 0.5, -0.5]}
    return go.Figure([bars], layout)
