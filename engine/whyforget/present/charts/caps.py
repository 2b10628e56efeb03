"""Charts of what each cap does."""

from collections.abc import Sequence

import plotly.graph_objects as go
import polars as pl

from whyforget.caps.backtest import Backtest
from whyforget.caps.capacity import Capacity
from whyforget.caps.ceiling import Best
from whyforget.caps.compare import Leaderboard
from whyforget.caps.decision import Decision
from whyforget.caps.forecast import Forecast
from whyforget.caps.service import Status
from whyforget.model.text import Unit, amount, cap_label, percent, unit_label
from whyforget.present.charts.sketch import FORGOTTEN, INK, KEPT, NEUTRAL, Sketch, axis, pen, shares

_DASHED, _DOTTED = pen(NEUTRAL, 2, "dash"), pen(NEUTRAL, 2, "dot")
_MUTED = pen("rgba(127, 135, 144, 0.3)", 1.5)
_LABEL_PIXELS = 26


def _thinned(curve: pl.DataFrame, most: int, right: int) -> pl.DataFrame:
    """About `most` of its rows, with the last one carried on to the cap at the `right`."""
    rows, last = curve.gather_every(curve.height // most + 1), curve.tail(1)
    return pl.concat([rows, last, last.with_columns(cap=pl.lit(right, pl.Int64))])


def _mark_caps(sketch: Sketch, current: int, chosen: int | None, right: float, unit: Unit) -> None:
    """The labels have a row each above the plot, where no line crosses them."""
    if current <= right and current != chosen:
        side = "right" if current > right / 2 else "left"
        sketch.upright(current, _DASHED, f"current: {amount(current, unit)}", xanchor=side)
    if chosen is not None:
        side = "right" if chosen > right / 2 else "left"
        label, raised = f"<b>cap: {amount(chosen, unit)}</b>", 20 * (current != chosen)
        sketch.upright(chosen, pen(INK), label, xanchor=side, yshift=raised)


def sweep_curve(decision: Decision, cap: int, height: int) -> go.Figure:
    """Critical questions have a line of their own, so that an average cannot hide one of them."""
    grading, unit, sketch = decision.grading, decision.policy.unit, Sketch()
    critical = int(grading.questions["critical"].sum())
    last = max(decision.curve["cap"][-1], decision.cap or 1, min(cap, 3 * grading.ranking.full_cap))
    right = last * 1.06 + 1
    curve = _thinned(decision.curve, 1500, int(right))
    sampled, others = curve["passed"] - curve["critical_passed"], grading.questions.height - critical
    lines = (
        ("sampled", sampled, others, pen(INK, 4, "dot" if critical else "solid", shape="hv")),
        ("critical", curve["critical_passed"], critical, pen(KEPT, 4, shape="hv")),
    )
    # Lowest first, so that the two labels at the right can be nudged apart.
    drawn = sorted((line for line in lines if line[2]), key=lambda line: line[1][-1] / line[2])
    for place, (name, passed, total, line) in enumerate(drawn):
        hover = f"cap of %{{x:,}} {unit_label(unit)}: %{{customdata:,}} of {total:,} {name}"
        sketch.trace(curve["cap"], passed / total, hover, name=name, line=line, customdata=passed)
        apart = 0 if len(drawn) == 1 else 10 if place else -10
        sketch.beside(f"{total:,} {name}", passed[-1] / total, yshift=apart)
    _mark_caps(sketch, cap, decision.cap, right, unit)
    across = axis(f"Cap ({unit_label(unit)})", range=[0, right])
    return sketch.figure(height, across, shares("Questions pass"), {"t": 46, "r": 110})


def served_curve(backtest: Backtest, height: int) -> go.Figure:
    """On the recent searches, as the gate judges each cap."""
    cap, unit, steps, sketch = backtest.policy.cap, backtest.policy.unit, backtest.curve["cap"], Sketch()
    chosen, target = backtest.cap_for_target, backtest.outlook.target
    caps = sorted({*steps.gather_every(1 + len(steps) // 200), steps[-1], cap, chosen or cap})
    served = list(map(backtest.outlook.share, caps))
    # Past the last cap that gains anything, the line is flat.
    full = caps[served.index(max(served))]
    right = 1.1 * max(full, chosen or 1, min(cap, 3 * full)) + 1
    hover = f"cap of %{{x:,}} {unit_label(unit)}: %{{y:.1%}} served"
    sketch.trace([*caps, max(right, caps[-1])], [*served, served[-1]], hover, line=pen(KEPT, 4))
    sketch.level(target, _DOTTED, f"target {percent(target)}", x=1, yanchor="middle")
    _mark_caps(sketch, cap, chosen, right, unit)
    across = axis(f"Cap ({unit_label(unit)})", range=[0, right])
    return sketch.figure(height, across, shares("Recent searches served"), {"t": 46, "r": 90})


def served_by_day(status: Status) -> go.Figure:
    sketch, target = Sketch(), status.target
    days, served, searches = status.by_day().select(pl.col("day").cast(pl.String), "served", "searches")
    colours = [KEPT if each >= target else FORGOTTEN for each in served]
    look = {"mode": "lines+markers", "line": pen(NEUTRAL), "marker": {"size": 11, "color": colours}}
    sketch.trace(days, served, "%{x|%-d %b}: %{y:.0%} of %{customdata:,} served", customdata=searches, **look)
    sketch.level(target, _DOTTED, f"promised {percent(target)}")
    across = axis("Day", type="date", tickformat="%-d %b", tickvals=list(days[:: len(days) // 5 + 1]))
    return sketch.figure(300, across, shares("Recent searches served", -0.05), {"t": 28})


def misses_by_week(backtest: Backtest, height: int) -> go.Figure:
    weeks, sketch = backtest.by_week(), Sketch()
    hover = "week of %{x|%-d %b}: %{customdata[0]:,} of %{customdata[1]:,}"
    bars = {"type": "bar", "marker": {"color": FORGOTTEN}, "customdata": weeks["missed", "searches"].rows()}
    sketch.trace(map(str, weeks["week"]), weeks["missed"] / weeks["searches"], hover, **bars)
    missed = axis("Searches missed", tickformat=".0%", rangemode="tozero", nticks=4)
    return sketch.figure(height, axis("Week", tickformat="%-d %b", nticks=5), missed, {"t": 28})


def capacity_curves(capacity: Capacity, cap: int, height: int) -> go.Figure:
    """Side by side, since their scales differ. For one user, the first counts memories instead."""
    losses = ("users_affected", "Users affected") if capacity.users > 1 else ("evicted", "Memories evicted")
    hidden = ("tokens_saved", "Estimated tokens hidden")
    panels = (("", [0, 0.45], *losses, FORGOTTEN), ("2", [0.55, 1], *hidden, KEPT))
    # A cap far past the store would squeeze the curves into a corner.
    in_view = cap <= 3 * capacity.full_cap
    end = max(capacity.full_cap, cap if in_view else 0) * 21 // 20 + 1
    sketch, layout, unit = Sketch(), [], unit_label(capacity.unit)
    for panel, domain, column, name, colour in panels:
        here, axes = getattr(capacity.at(cap), column), {"xaxis": f"x{panel}", "yaxis": f"y{panel}"}
        points = dict(capacity.curve["cap", column].iter_rows()) | {min(cap, end): here, end: 0}
        caps, hover = sorted(points), f"Cap: %{{x:,}} {unit}<br>{name}: %{{y:,}}"
        sketch.trace(caps, map(points.get, caps), hover, name=name, line=pen(colour, 3, shape="hv"), **axes)
        if in_view:
            sketch.upright(cap, _DASHED, panel=panel)
            sketch.trace([cap], [here], mode="markers", marker={"color": colour, "size": 13}, **axes)
        title = f"<b>{name}: {here:,}</b> at {amount(cap, capacity.unit)}"
        sketch.note(title, 0, 1, xref=f"x{panel} domain", yref="paper", xanchor="left", yanchor="bottom")
        top = max(1, *points.values())
        up = axis(range=[-0.04 * top, 1.08 * top], dtick=1 if top < 6 else None, automargin=True)
        across = axis(f"Cap, in {unit} for each user", range=[0, end], showgrid=False, automargin=True)
        layout += [across | {"domain": domain, "anchor": f"y{panel}"}, up | {"anchor": f"x{panel}"}]
    x, y, x2, y2 = layout
    return sketch.figure(height, x, y, {"t": 32}, fitted=True, xaxis2=x2, yaxis2=y2)


def policy_curves(
    leaderboard: Leaderboard, first: str, second: str, cap: int, ceiling: Sequence[Best], height: int
) -> go.Figure:
    total, full, unit = leaderboard.questions, leaderboard.full_cap, unit_label(leaderboard.unit)
    right = int(max(full, min(cap, 3 * full)) * 1.02) + 1
    chosen = {first: pen(NEUTRAL, 4, "dash"), second: pen(KEPT, 5)}
    sketch, labels = Sketch(), []
    for name in [*(name for name in leaderboard.by_name if name not in chosen), *chosen]:
        caps, passed = _thinned(leaderboard.by_name[name].curve, 400, right)["cap", "passed"]
        # Dashes get lost in many small steps.
        line = chosen.get(name, _MUTED) | {"shape": "hv" if len(caps) < 60 else "linear"}
        hover = f"{name}, cap of %{{x:,}} {unit}: %{{customdata:,}} of {total:,}"
        sketch.trace(caps, passed / total, hover, name=name, line=line, customdata=passed)
        if name in chosen:
            labels.append((passed[-1] / total, "━━" if name == second else "╍╍", name, line["color"]))
    if ceiling := [point for point in ceiling if point.cap <= right]:
        sketch.trace(
            (point.cap for point in ceiling),
            (point.passed / total for point in ceiling),
            f"ceiling, cap of %{{x:,}} {unit}: %{{customdata}} of {total:,}",
            name="ceiling",
            mode="lines+markers",
            line=pen(INK, 2, "dot"),
            marker={"size": 12, "symbol": ["diamond" if p.exact else "triangle-down-open" for p in ceiling]},
            customdata=[f"{'' if point.exact else 'at most '}{point.passed:,}" for point in ceiling],
        )
        name = "ceiling" if all(point.exact for point in ceiling) else "ceiling (▽ a bound)"
        labels.append((ceiling[-1].passed / total, "◆", name, INK))
    above, pixels = 2.0, height - 90
    for share, sign, name, colour in sorted(labels, key=lambda label: label[0])[::-1]:
        above = min(share, above - _LABEL_PIXELS / pixels)
        text = f'<span style="color:{colour}">{sign}</span> <b>{name}</b>'
        sketch.beside(text, 0, yshift=above / 1.08 * pixels, font={"size": 18})
    if cap <= right:
        sketch.upright(cap, pen(NEUTRAL, 1.5), f"cap: {amount(cap, leaderboard.unit)}")
    across, up = axis(f"Cap ({unit})", range=[0, right]), shares("Questions pass", step=0.25)
    return sketch.figure(height, across, up, {"t": 28, "r": 205, "b": 62}, fitted=True)


def forecast_timeline(found: Forecast) -> go.Figure:
    """It holds no memory text, question text or scope names."""
    several, dates, sketch = found.scopes.height > 1, found.timeline["at"].dt.date(), Sketch()
    title = "users at the cap" if several else f"{unit_label(found.unit)}, uncapped"
    hover = f"%{{x|%-d %b %Y}}: %{{y:,}} {title}"
    sketch.trace(dates, found.timeline["value"], hover, line=pen(KEPT, 3, shape="hv"))
    if not several:
        label = cap_label(found.cap, found.unit)
        sketch.level(found.cap, _DASHED, label, x=1, xanchor="right", yanchor="bottom")
    if failure := found.first_failure:
        side = "left" if failure.days < found.horizon_days / 2 else "right"
        sketch.upright(dates[failure.days], pen(FORGOTTEN, 3), " exam fails ", xanchor=side, yanchor="top")
    across = axis("The newest user's dates; each user counts from their own" if found.own_dates else None)
    return sketch.figure(260, across, axis(title, rangemode="tozero"), {}, fitted=True)
