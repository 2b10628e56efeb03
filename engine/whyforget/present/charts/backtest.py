"""Searches served at each cap, and the misses week by week."""

import plotly.graph_objects as go

from whyforget.exam.certificate import percent
from whyforget.model.text import unit_label
from whyforget.present.charts.sketch import ROOM_FOR_AXES, Sketch, axis
from whyforget.present.charts.sweep import mark_caps
from whyforget.present.charts.theme import FORGOTTEN, KEPT, NEUTRAL
from whyforget.traffic.backtest import Backtest


def served_curve(backtest: Backtest, chosen: int | None, height: int = 300) -> go.Figure:
    curve, cap, unit = backtest.curve, backtest.policy.cap, backtest.policy.unit
    # Past the last cap that gains anything, the line is flat.
    full = curve.filter(curve["served"] == curve["served"].max())["cap"][0]
    right = 1.1 * max(full, chosen or 1, min(cap, 3 * full)) + 1
    sketch = Sketch()
    sketch.scatter(
        x=[*curve["cap"], max(right, curve["cap"][-1])],
        y=[*curve["served"], curve["served"][-1]],
        mode="lines",
        line={"width": 4, "color": KEPT},
        hovertemplate=f"cap of %{{x:,}} {unit_label(unit)}: %{{y:.1%}} served<extra></extra>",
    )
    sketch.level(backtest.target, {"dash": "dot", "width": 2, "color": NEUTRAL})
    sketch.note(
        x=0, y=backtest.target, xanchor="left", yanchor="top", text=f"target {percent(backtest.target)}"
    )
    mark_caps(sketch, cap, chosen, right, unit)
    across = axis(f"Cap ({unit_label(unit)})", range=[0, right])
    shares = axis("Searches served", tickformat=".0%", range=[-0.03, 1.05], dtick=0.5)
    return sketch.figure(height, across, shares, ROOM_FOR_AXES | {"t": 28, "r": 16})


def misses_by_week(backtest: Backtest, height: int = 300) -> go.Figure:
    weeks = backtest.by_week()
    sketch = Sketch()
    sketch.bar(
        x=[str(week) for week in weeks["week"]],
        y=(weeks["missed"] / weeks["searches"]).to_list(),
        customdata=[list(row) for row in weeks["missed", "searches"].rows()],
        marker={"color": FORGOTTEN},
        hovertemplate="week of %{x|%-d %b}: %{customdata[0]:,} of %{customdata[1]:,}<extra></extra>",
    )
    missed = axis("Searches missed", tickformat=".0%", rangemode="tozero", nticks=4)
    return sketch.figure(
        height, axis("Week", tickformat="%-d %b", nticks=5), missed, ROOM_FOR_AXES | {"t": 28}
    )
