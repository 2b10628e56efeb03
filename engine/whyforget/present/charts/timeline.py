"""One memory through time: simulated strength and tier, under the events that are known."""

import plotly.graph_objects as go
import polars as pl

from whyforget.audit.inquiry.evidence import LOSSES
from whyforget.audit.inquiry.inquire import Found
from whyforget.present.charts.sketch import Sketch, axis
from whyforget.present.charts.theme import FORGOTTEN, KEPT, NEUTRAL

_TIERS = {"long_term": (KEPT, "circle"), "working": (FORGOTTEN, "square-open"), "scratch": (NEUTRAL, "x")}
_EVENT_ROW = 1.12
_MOST_LABELS = 6


def memory_timeline(found: Found, course: pl.DataFrame, height: int = 240) -> go.Figure:
    """It holds no memory text."""
    answer = found.verdict
    assert answer is not None
    line = {"color": NEUTRAL, "dash": "dot", "width": 2}
    sketch = Sketch()
    sketch.scatter(
        x=course["at"].to_list(),
        y=course["strength"].to_list(),
        mode="lines",
        line=line,
        showlegend=False,
        hoverinfo="skip",
    )
    for (tier,), points in course.group_by("tier", maintain_order=True):
        colour, symbol = _TIERS[tier]
        sketch.scatter(
            x=points["at"].to_list(),
            y=points["strength"].to_list(),
            text=points["status"].to_list(),
            name=f"{tier.replace('_', '-')} tier",
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 9},
            hovertemplate="%{x|%-d %b %Y}: %{text}, strength %{y:.3f}<extra></extra>",
        )
    facts = [fact for fact in answer.facts if fact.at]
    # One label a day, or they would cover each other.
    by_day = {fact.at.date(): fact for fact in [*facts[-_MOST_LABELS:], answer.loss] if fact and fact.at}
    labelled = list(by_day.values())
    sketch.scatter(
        x=[fact.at for fact in facts],
        y=[_EVENT_ROW] * len(facts),
        text=[fact.kind if fact in labelled else "" for fact in facts],
        hovertext=[f"{fact.kind} {fact.when}" for fact in facts],
        hoverinfo="text",
        mode="markers+text",
        textposition=[("top center", "bottom center")[number % 2] for number in range(len(facts))],
        marker={
            "symbol": "diamond",
            "size": 13,
            "color": [FORGOTTEN if fact.kind in LOSSES else KEPT for fact in facts],
        },
        showlegend=False,
        cliponaxis=False,
    )
    for fact in facts:
        if fact.after:
            sketch.shape(
                type="line",
                x0=fact.after,
                x1=fact.at,
                y0=_EVENT_ROW,
                y1=_EVENT_ROW,
                line={"color": FORGOTTEN, "width": 3},
            )
    if period := found.complaint.period:
        sketch.shade(period.start, period.end)
    return sketch.figure(
        height,
        axis(type="date", nticks=6),
        axis("strength", range=[0, 1.35], tickvals=[0, 0.5, 1]),
        {"r": 44},
        showlegend=True,
        legend={"orientation": "h", "y": -0.2, "yanchor": "top"},
    )
