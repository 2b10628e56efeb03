"""Charts through time: lifespans, tiers and one memory's course."""

import math
from datetime import datetime

import plotly.graph_objects as go
import polars as pl

from whyforget.caps.lifespans import curves, points
from whyforget.caps.tiers import TIERS, tier_label, tiers_in_use
from whyforget.history.ask import Inquiry
from whyforget.history.fate import LOSSES
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.present.charts.sketch import FORGOTTEN, KEPT, NEUTRAL, Sketch, axis, pen, plain_label
from whyforget.present.redactor import Redactor

# Minutes since learning, and the share of learning time saved on relearning.
EBBINGHAUS_SAVINGS = {20: 0.582, 64: 0.442, 526: 0.358, 1440: 0.337, 2880: 0.278, 8640: 0.254, 44640: 0.211}
EBBINGHAUS_NOTE = (
    "Ebbinghaus (1885) measured savings on relearning nonsense syllables: the share of learning time saved, "
    "not the chance of recall, and not strength. "
    "Source: Murre & Dros (2015), PLoS ONE 10(7): e0120644, Table 3."
)

_TICKS = {1 / 24: "1 hour", 1: "1 day", 7: "1 week", 30: "1 month", 365: "1 year", 3650: "10 years"}
_MARKS = {"kept": (KEPT, "circle"), "evicted": (FORGOTTEN, "x"), "faded": (FORGOTTEN, "circle-open")}
_STEPS = 72
_MOST_TYPES = 40
# Neighbouring curves are labelled at different shares of their first strength, so that labels do not meet.
_LABEL_AT = (0.24, 0.58, 0.24, 0.45)


def lifespan_curves(plan: Plan, *, ebbinghaus: bool, height: int, redactor: Redactor) -> go.Figure:
    dots = points(plan)
    youngest = 0.01 if ebbinghaus else 1.0
    oldest = max([20_000.0, *dots["age_days"]])
    ages = [youngest * (oldest / youngest) ** (step / _STEPS) for step in range(_STEPS + 1)]
    sketch = Sketch()
    _add_curves(sketch, curves(plan.ranking, ages), ages)
    tiers = plan.ranking.policy.tiers
    bounds = {"long-term": tiers.long_term, "working": tiers.working} if plan.ranking.fades else {}
    for name, bound in bounds.items():
        sketch.level(bound, pen(NEUTRAL, 1.5, "dot"), f"{name} {bound:.2f}", x=1, yanchor="middle")
    for status, (colour, symbol) in _MARKS.items():
        rows = dots.filter(status=status)
        text = [
            f"{plain_label(redactor.text(content))}<br>{plain_label(kind, 24)}, day {age:,.0f}"
            for content, kind, age in rows["content", "type", "age_days"].iter_rows()
        ]
        marker = {"color": colour, "symbol": symbol, "size": 10, "line": {"width": 2 * (status == "faded")}}
        look = {"name": status, "mode": "markers", "cliponaxis": False, "marker": marker}
        hover = "%{text}<br>strength %{y:.2f}, " + status
        sketch.trace(rows["age_days"].clip(youngest), rows["strength"], hover, text=text, **look)
    if ebbinghaus:
        sketch.trace(
            (minutes / 1440 for minutes in EBBINGHAUS_SAVINGS),
            EBBINGHAUS_SAVINGS.values(),
            "%{y:.1%} of learning time saved",
            name="Ebbinghaus: savings on relearning",
            mode="lines+markers",
            line=pen(NEUTRAL, 2, "dash"),
            marker={"symbol": "diamond", "size": 9},
        )
    ticks = {"tickvals": list(_TICKS), "ticktext": list(_TICKS.values())}
    across = axis("Age (log scale)", type="log", range=[math.log10(youngest), math.log10(oldest)], **ticks)
    up, margins = axis("Strength", range=[0, 1.02], showgrid=False), {"r": 116 if bounds else 24, "t": 30}
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    return sketch.figure(height, across, up, margins, legend=legend)


def _add_curves(sketch: Sketch, scored: pl.DataFrame, ages: list[float]) -> None:
    """Types that decay alike share one line and one label."""
    alike = (
        scored.group_by("type", maintain_order=True)
        .agg("strength")
        .group_by("strength", maintain_order=True)
        .agg("type")
        .sort(pl.col("strength").list.sum(), maintain_order=True)
    )
    for place, (strengths, kinds) in enumerate(alike.iter_rows()):
        names = [plain_label(kind, 16) for kind in kinds]
        names = names if len(names) <= 3 else [f"{len(names)} types"]
        hover = "%{text}<br>day %{x:,.0f}: strength %{y:.2f}"
        sketch.trace(ages, strengths, hover, line=pen(NEUTRAL, 2.5), showlegend=False, text=", ".join(names))
        level = strengths[0] * _LABEL_AT[place % len(_LABEL_AT)]
        at = next((step for step, strength in enumerate(strengths) if strength < level), -1)
        side, shift = ("left", 8) if at >= 0 and (place > 2 or place == alike.height - 1) else ("right", -16)
        anchors = {"xanchor": side, "yanchor": "bottom" if at < 0 else "middle", "xshift": shift}
        label = f"<b>{'<br>'.join(names)}</b>"
        sketch.note(label, math.log10(ages[at]), strengths[at], align=side, font={"size": 14}, **anchors)


def salience_by_type(types: pl.DataFrame) -> go.Figure:
    """Each type's median, with a line from its lowest to its highest."""
    held = types.filter(pl.col("memories") > 0).sort("memories", "type", descending=[True, False])
    held = held.head(_MOST_TYPES).sort("median", maintain_order=True)
    places, median, sketch = list(range(held.height)), held["median"], Sketch()
    reach = {"array": list(held["highest"] - median), "arrayminus": list(median - held["lowest"])}
    dots = {"mode": "markers+text", "marker": {"color": NEUTRAL, "size": 12}, "textposition": "top center"}
    sketch.trace(median, places, texttemplate="%{x:.2f}", error_x=reach | {"color": NEUTRAL}, **dots)
    labels = [f"{plain_label(kind, 24)} ({number:,})" for kind, number in held["type", "memories"].rows()]
    names = axis(tickvals=places, ticktext=labels, range=[-0.5, held.height - 0.2])
    return sketch.figure(80 + 42 * held.height, axis("Salience", range=[-0.03, 1.03]), names, {}, fitted=True)


# Each band has a pattern too, so that colour is never the only sign.
_LOOK = {
    "long_term": (KEPT, ""),
    "working": (FORGOTTEN, "/"),
    "scratch": (FORGOTTEN, "."),
    "retired": (NEUTRAL, "x"),
}


def tier_areas(counts: pl.DataFrame, ranking: Ranking, latest: datetime, height: int = 300) -> go.Figure:
    """Stacked counts by date. What lies after `latest`, the end of the record, is shaded."""
    dates, as_of = counts["at"].to_list(), ranking.as_of
    sketch = Sketch()
    for tier in tiers_in_use(ranking):
        colour, shape = _LOOK[tier]
        band = {"stackgroup": "tiers", "fillpattern": {"shape": shape, "fgcolor": colour, "solidity": 0.25}}
        hover = f"%{{x|%-d %b %Y}}: %{{y:,}} {tier_label(tier)}"
        sketch.trace(dates, counts[tier], hover, name=tier_label(tier), line=pen(colour, 1), **band)
    if latest < dates[-1]:
        sketch.shade(latest.isoformat(), dates[-1].isoformat())
        sketch.note("if nothing happens ", 1, 1, xref="paper", yref="paper", yanchor="top")
    if as_of is not None:
        sketch.upright(as_of.isoformat(), pen(NEUTRAL, 3), "as of")
    top = max(1, counts.select(pl.sum_horizontal(TIERS).max()).item())
    across, up = axis(range=[dates[0], dates[-1]]), axis("memories", range=[0, top * 1.15])
    return sketch.figure(height, across, up, {"t": 28, "b": 70}, legend={"orientation": "h"})


_TIERS = {"long_term": (KEPT, "circle"), "working": (FORGOTTEN, "square-open"), "scratch": (NEUTRAL, "x")}
_EVENT_ROW = 1.12
_MOST_LABELS = 6


def memory_timeline(found: Inquiry, course: pl.DataFrame, height: int = 240) -> go.Figure:
    """It holds no memory text."""
    fate = found.fate
    assert fate is not None
    sketch = Sketch()
    sketch.trace(course["at"], course["strength"], line=pen(NEUTRAL, 2, "dot"), showlegend=False)
    for (tier,), steps in course.group_by("tier", maintain_order=True):
        (colour, symbol), name = _TIERS[tier], f"{tier_label(tier)} tier"
        dots = {"mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": 9}}
        hover = "%{x|%-d %b %Y}: %{text}, strength %{y:.3f}"
        sketch.trace(steps["at"], steps["strength"], hover, text=steps["status"], name=name, **dots)
    facts = [fact for fact in fate.facts if fact.at]
    # One label a day, or they would cover each other.
    by_day = {fact.at.date(): fact for fact in [*facts[-_MOST_LABELS:], fate.loss] if fact and fact.at}
    colours = [FORGOTTEN if fact.kind in LOSSES else KEPT for fact in facts]
    sketch.trace(
        (fact.at for fact in facts),
        [_EVENT_ROW] * len(facts),
        text=[fact.kind if fact in by_day.values() else "" for fact in facts],
        hovertext=[f"{fact.kind} {fact.when}" for fact in facts],
        hoverinfo="text",
        mode="markers+text",
        textposition=[("top center", "bottom center")[number % 2] for number in range(len(facts))],
        marker={"symbol": "diamond", "size": 13, "color": colours},
        showlegend=False,
        cliponaxis=False,
    )
    for fact in facts:
        if fact.after:
            between = {"x0": fact.after, "x1": fact.at, "y0": _EVENT_ROW, "y1": _EVENT_ROW}
            sketch.shape(type="line", line=pen(FORGOTTEN, 3), **between)
    if period := found.complaint.period:
        sketch.shade(period.start, period.end)
    across, up = axis(type="date", nticks=6), axis("strength", range=[0, 1.35], tickvals=[0, 0.5, 1])
    legend = {"orientation": "h", "y": -0.2, "yanchor": "top"}
    return sketch.figure(height, across, up, {"r": 44}, fitted=True, legend=legend)
