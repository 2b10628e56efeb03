"""Charts through time: lifespans, tiers and one memory's course."""

import math
from datetime import datetime

import plotly.graph_objects as go
import polars as pl

from whyforget.caps.lifespans import MOST_TYPES, curves, points, types
from whyforget.caps.tiers import TIERS, tier_label, tiers_in_use
from whyforget.history.ask import Inquiry
from whyforget.history.fate import LOSSES
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.present.charts.sketch import FORGOTTEN, KEPT, NEUTRAL, ROOM_FOR_AXES, Sketch, axis, plain_label
from whyforget.present.redactor import PLAIN, Redactor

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
# Neighbouring curves are labelled at different shares of their first strength, so that labels do not meet.
_LABEL_AT = (0.24, 0.58, 0.24, 0.45)


def lifespan_curves(
    plan: Plan, *, ebbinghaus: bool = False, height: int = 420, redactor: Redactor = PLAIN
) -> go.Figure:
    dots = points(plan)
    youngest = 0.01 if ebbinghaus else 1.0
    oldest = max([20_000.0, *dots["age_days"]])
    ages = [youngest * (oldest / youngest) ** (step / _STEPS) for step in range(_STEPS + 1)]
    sketch = Sketch()
    _add_curves(sketch, curves(plan.ranking, ages), ages)
    tiers = plan.ranking.policy.tiers
    bounds = {"long-term": tiers.long_term, "working": tiers.working} if plan.ranking.fades else {}
    for name, bound in bounds.items():
        sketch.level(bound, {"color": NEUTRAL, "dash": "dot", "width": 1.5})
        sketch.note(text=f"{name} {bound:.2f}", xref="paper", x=1, y=bound, xanchor="left")
    for status, (colour, symbol) in _MARKS.items():
        rows = dots.filter(status=status)
        sketch.scatter(
            x=rows["age_days"].clip(lower_bound=youngest).to_list(),
            y=rows["strength"].to_list(),
            text=[
                f"{plain_label(redactor.text(content))}<br>{plain_label(kind, 24)}, day {age:,.0f}"
                for content, kind, age in rows.select("content", "type", "age_days").iter_rows()
            ],
            name=status,
            mode="markers",
            cliponaxis=False,
            marker={
                "color": colour,
                "symbol": symbol,
                "size": 10,
                "line": {"width": 2 * (status == "faded")},
            },
            hovertemplate="%{text}<br>strength %{y:.2f}, " + status + "<extra></extra>",
        )
    if ebbinghaus:
        sketch.scatter(
            x=[minutes / 1440 for minutes in EBBINGHAUS_SAVINGS],
            y=list(EBBINGHAUS_SAVINGS.values()),
            name="Ebbinghaus: savings on relearning",
            mode="lines+markers",
            line={"color": NEUTRAL, "dash": "dash"},
            marker={"symbol": "diamond", "size": 9},
            hovertemplate="%{y:.1%} of learning time saved<extra></extra>",
        )
    ticks = {"tickvals": list(_TICKS), "ticktext": list(_TICKS.values())}
    return sketch.figure(
        height,
        axis("Age (log scale)", type="log", range=[math.log10(youngest), math.log10(oldest)], **ticks),
        axis("Strength", range=[0, 1.02], showgrid=False),
        ROOM_FOR_AXES | {"r": 116 if bounds else 24, "t": 30},
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )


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
        sketch.scatter(
            x=ages,
            y=strengths,
            mode="lines",
            line={"color": NEUTRAL, "width": 2.5},
            showlegend=False,
            text=", ".join(names),
            hovertemplate="%{text}<br>day %{x:,.0f}: strength %{y:.2f}<extra></extra>",
        )
        level = strengths[0] * _LABEL_AT[place % len(_LABEL_AT)]
        at = next((step for step, strength in enumerate(strengths) if strength < level), None)
        after = at is not None and (place > 2 or place == alike.height - 1)
        sketch.note(
            text="<b>" + "<br>".join(names) + "</b>",
            x=math.log10(ages[-1 if at is None else at]),
            y=strengths[-1 if at is None else at],
            xanchor="left" if after else "right",
            yanchor="bottom" if at is None else "middle",
            xshift=8 if after else -16,
            align="left" if after else "right",
            font={"size": 14},
        )


def salience_by_type(plan: Plan) -> go.Figure:
    """Each type's median, with a line from its lowest to its highest."""
    held = types(plan).filter(pl.col("memories") > 0).sort("memories", "type", descending=[True, False])
    held = held.head(MOST_TYPES).sort("median", maintain_order=True)
    places = list(range(held.height))
    sketch = Sketch()
    sketch.scatter(
        x=held["median"].to_list(),
        y=places,
        mode="markers+text",
        texttemplate="%{x:.2f}",
        textposition="top center",
        marker={"color": NEUTRAL, "size": 12},
        error_x={
            "array": (held["highest"] - held["median"]).to_list(),
            "arrayminus": (held["median"] - held["lowest"]).to_list(),
            "color": NEUTRAL,
        },
        hoverinfo="skip",
    )
    labels = [
        f"{plain_label(kind, 24)} ({number:,})" for kind, number in held.select("type", "memories").rows()
    ]
    names = axis(tickvals=places, ticktext=labels, range=[-0.5, held.height - 0.2])
    return sketch.figure(80 + 42 * held.height, axis("Salience", range=[-0.03, 1.03]), names)


# Each band has a pattern too, so that colour is never the only sign.
_LOOK = {
    "long_term": (KEPT, ""),
    "working": (FORGOTTEN, "/"),
    "scratch": (FORGOTTEN, "."),
    "retired": (NEUTRAL, "x"),
}


def tier_areas(counts: pl.DataFrame, ranking: Ranking, latest: datetime, height: int = 340) -> go.Figure:
    """Stacked counts by date. What lies after `latest`, the end of the record, is shaded."""
    dates, as_of = counts["at"].to_list(), ranking.as_of
    sketch = Sketch()
    for tier in tiers_in_use(ranking):
        colour, shape = _LOOK[tier]
        sketch.scatter(
            x=dates,
            y=counts[tier].to_list(),
            name=tier_label(tier),
            stackgroup="tiers",
            mode="lines",
            line={"color": colour, "width": 1},
            fillpattern={"shape": shape, "fgcolor": colour, "solidity": 0.25},
            hovertemplate=f"%{{x|%-d %b %Y}}: %{{y:,}} {tier_label(tier)}<extra></extra>",
        )
    if latest < dates[-1]:
        sketch.shade(latest.isoformat(), dates[-1].isoformat())
        sketch.note(
            x=1,
            xref="paper",
            y=1,
            yref="paper",
            text="if nothing new happens ",
            yanchor="top",
        )
    if as_of is not None:
        sketch.upright(as_of.isoformat(), {"color": NEUTRAL, "width": 3})
        sketch.note(x=as_of, y=1, yref="paper", text="as of", yanchor="bottom")
    top = max(1, counts.select(pl.sum_horizontal(TIERS).max()).item())
    memories = axis("memories", range=[0, top * 1.15])
    return sketch.figure(
        height,
        axis(range=[dates[0], dates[-1]]),
        memories,
        ROOM_FOR_AXES | {"t": 28, "b": 70},
        showlegend=True,
        legend={"orientation": "h"},
    )


_TIERS = {"long_term": (KEPT, "circle"), "working": (FORGOTTEN, "square-open"), "scratch": (NEUTRAL, "x")}
_EVENT_ROW = 1.12
_MOST_LABELS = 6


def memory_timeline(found: Inquiry, course: pl.DataFrame, height: int = 240) -> go.Figure:
    """It holds no memory text."""
    fate = found.fate
    assert fate is not None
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
    for (tier,), steps in course.group_by("tier", maintain_order=True):
        colour, symbol = _TIERS[tier]
        sketch.scatter(
            x=steps["at"].to_list(),
            y=steps["strength"].to_list(),
            text=steps["status"].to_list(),
            name=f"{tier.replace('_', '-')} tier",
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 9},
            hovertemplate="%{x|%-d %b %Y}: %{text}, strength %{y:.3f}<extra></extra>",
        )
    facts = [fact for fact in fate.facts if fact.at]
    # One label a day, or they would cover each other.
    by_day = {fact.at.date(): fact for fact in [*facts[-_MOST_LABELS:], fate.loss] if fact and fact.at}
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
