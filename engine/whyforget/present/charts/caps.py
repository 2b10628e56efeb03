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
from whyforget.caps.sweep import percent
from whyforget.model.text import Unit, amount, cap_label, unit_label
from whyforget.present.charts.sketch import FORGOTTEN, INK, KEPT, NEUTRAL, ROOM_FOR_AXES, Sketch, axis

MOST_POINTS = 1500


def sweep_curve(decision: Decision, cap: int, height: int = 300) -> go.Figure:
    """Critical questions have a line of their own, so that an average cannot hide one of them."""
    sweep = decision.sweep
    questions, unit = sweep.grading.questions, sweep.grading.ranking.policy.unit
    critical = int(questions["critical"].sum())
    others = questions.height - critical
    last = max(sweep.curve["cap"][-1], decision.cap or 1, min(cap, 3 * sweep.grading.ranking.full_cap))
    right = last * 1.06 + 1
    curve = sweep.curve.gather_every(sweep.curve.height // MOST_POINTS + 1)
    curve = pl.concat(
        [curve, sweep.curve.tail(1), sweep.curve.tail(1).with_columns(cap=pl.lit(int(right), pl.Int64))]
    )
    lines = (
        (
            "sampled",
            curve["passed"] - curve["critical_passed"],
            others,
            {"color": INK, "dash": "dot" if critical else "solid"},
        ),
        ("critical", curve["critical_passed"], critical, {"color": KEPT}),
    )
    sketch, at = Sketch(), f"cap of %{{x:,}} {unit_label(unit)}"
    # Lowest first, so that the two labels at the right can be nudged apart.
    drawn = sorted((line for line in lines if line[2]), key=lambda line: line[1][-1] / line[2])
    for place, (name, passed, total, style) in enumerate(drawn):
        sketch.scatter(
            name=name,
            x=curve["cap"].to_list(),
            y=(passed / total).to_list(),
            mode="lines",
            line={"shape": "hv", "width": 4, **style},
            customdata=passed.to_list(),
            hovertemplate=f"{at}: %{{customdata:,}} of {total:,} {name}<extra></extra>",
        )
        apart = 0 if len(drawn) == 1 else 10 if place else -10
        sketch.note(
            x=1,
            xref="paper",
            y=passed[-1] / total,
            yshift=apart,
            xanchor="left",
            text=f"{total:,} {name}",
        )
    mark_caps(sketch, cap, decision.cap, right, unit)
    across = axis(f"Cap ({unit_label(unit)})", range=[0, right])
    shares = axis("Questions pass", tickformat=".0%", range=[-0.03, 1.05], dtick=0.5)
    return sketch.figure(height, across, shares, ROOM_FOR_AXES | {"t": 28, "r": 110})


def mark_caps(
    sketch: Sketch, current: int, chosen: int | None, right: float, unit: Unit = "memories"
) -> None:
    """One label is above the plot and one at its foot, so that they never meet."""

    def mark(cap: int, text: str, dash: str, colour: str, y: float) -> None:
        sketch.upright(cap, {"dash": dash, "width": 2, "color": colour})
        anchor = "right" if cap > right / 2 else "left"
        sketch.note(x=cap, y=y, yref="paper", yanchor="bottom", xanchor=anchor, text=text)

    if current <= right and current != chosen:
        mark(current, f"current: {amount(current, unit)}", "dash", NEUTRAL, y=0.05)
    if chosen is not None:
        mark(chosen, f"<b>cap: {amount(chosen, unit)}</b>", "solid", INK, y=1)


def served_curve(backtest: Backtest, chosen: int | None, height: int = 300) -> go.Figure:
    """On the recent searches, as the gate judges each cap."""
    cap, unit, steps = backtest.policy.cap, backtest.policy.unit, backtest.curve["cap"]
    caps = sorted({*steps.gather_every(1 + len(steps) // 200), steps[-1], cap, chosen or cap})
    curve = pl.DataFrame({"cap": caps, "served": list(map(backtest.decision.outlook.share, caps))})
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
    shares = axis("Recent searches served", tickformat=".0%", range=[-0.03, 1.05], dtick=0.5)
    return sketch.figure(height, across, shares, ROOM_FOR_AXES | {"t": 28, "r": 16})


def served_by_day(status: Status, height: int = 300) -> go.Figure:
    days, sketch = status.by_day(), Sketch()
    sketch.scatter(
        x=[str(day) for day in days["day"]],
        y=days["served"].to_list(),
        customdata=days["searches"].to_list(),
        mode="lines+markers",
        line={"width": 2, "color": NEUTRAL},
        marker={
            "size": 11,
            "color": [KEPT if each >= status.target else FORGOTTEN for each in days["served"]],
        },
        hovertemplate="%{x|%-d %b}: %{y:.0%} of %{customdata:,} served<extra></extra>",
    )
    sketch.level(status.target, {"dash": "dot", "width": 2, "color": NEUTRAL})
    promised = f"promised {percent(status.target)}"
    sketch.note(x=0, xref="x domain", y=status.target, xanchor="left", yanchor="top", text=promised)
    ticks = [str(day) for day in days["day"].gather_every(days.height // 5 + 1)]
    across = axis("Day", type="date", tickformat="%-d %b", tickvals=ticks)
    shares = axis("Recent searches served", tickformat=".0%", range=[-0.05, 1.05], dtick=0.5)
    return sketch.figure(height, across, shares, ROOM_FOR_AXES | {"t": 28})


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


def capacity_curves(capacity: Capacity, cap: int, height: int = 300) -> go.Figure:
    """Side by side, since their scales differ. For one user, the first counts memories instead."""
    losses = ("users_affected", "Users affected") if capacity.users > 1 else ("evicted", "Memories evicted")
    panels = ((*losses, FORGOTTEN), ("tokens_saved", "Estimated tokens hidden", KEPT))
    # A cap far past the store would squeeze the curves into a corner.
    in_view = cap <= 3 * capacity.full_cap
    end = max(capacity.full_cap, cap if in_view else 0) * 21 // 20 + 1
    sketch, tops, unit = Sketch(), [], unit_label(capacity.unit)
    for panel, (column, name, colour) in zip(("", "2"), panels, strict=True):
        here, axes = getattr(capacity.at(cap), column), {"xaxis": f"x{panel}", "yaxis": f"y{panel}"}
        points = dict(capacity.curve.select("cap", column).iter_rows()) | {min(cap, end): here, end: 0}
        caps = sorted(points)
        sketch.scatter(
            name=name,
            x=caps,
            y=[points[each] for each in caps],
            mode="lines",
            line={"color": colour, "width": 3, "shape": "hv"},
            hovertemplate=f"Cap: %{{x:,}} {unit}<br>{name}: %{{y:,}}<extra></extra>",
            **axes,
        )
        if in_view:
            sketch.upright(cap, {"color": NEUTRAL, "dash": "dash", "width": 2}, panel)
            marker = {"color": colour, "size": 13}
            sketch.scatter(x=[cap], y=[here], mode="markers", marker=marker, hoverinfo="skip", **axes)
        corner = {"x": 0, "y": 1, "xref": f"x{panel} domain", "yref": f"y{panel} domain"}
        sketch.note(
            text=f"<b>{name}: {here:,}</b> at {amount(cap, capacity.unit)}",
            xanchor="left",
            yanchor="bottom",
            **corner,
        )
        tops.append(max(1, *points.values()))
    across = axis(f"Cap, in {unit} for each user", range=[0, end], showgrid=False)
    left, right = (axis(range=[-0.04 * top, 1.08 * top], dtick=1 if top < 6 else None) for top in tops)
    return sketch.figure(
        height,
        across | {"domain": [0, 0.45], "anchor": "y"},
        left | {"anchor": "x"},
        {"t": 32},
        xaxis2=across | {"domain": [0.55, 1], "anchor": "y2"},
        yaxis2=right | {"anchor": "x2"},
    )


MOST_COMPARED_POINTS = 400
_MUTED = {"color": "rgba(127, 135, 144, 0.3)", "width": 1.5}
_LABEL_PIXELS = 26


def policy_curves(
    leaderboard: Leaderboard,
    first: str,
    second: str,
    cap: int,
    ceiling: Sequence[Best] = (),
    height: int = 360,
) -> go.Figure:
    total, full, unit = leaderboard.questions, leaderboard.full_cap, unit_label(leaderboard.unit)
    right = int(max(full, min(cap, 3 * full)) * 1.02) + 1
    chosen = {first: {"color": NEUTRAL, "width": 4, "dash": "dash"}, second: {"color": KEPT, "width": 5}}
    sketch, labels = Sketch(), []
    for name in [*(name for name in leaderboard.by_name if name not in chosen), *chosen]:
        curve = leaderboard.by_name[name].curve.select("cap", "passed")
        last = curve.tail(1)
        thinned = curve.gather_every(curve.height // MOST_COMPARED_POINTS + 1)
        curve = pl.concat([thinned, last, last.with_columns(cap=pl.lit(right, pl.Int64))])
        sketch.scatter(
            name=name,
            x=curve["cap"].to_list(),
            y=(curve["passed"] / total).to_list(),
            mode="lines",
            # Dashes get lost in many small steps.
            line={"shape": "hv" if curve.height < 60 else "linear", **chosen.get(name, _MUTED)},
            customdata=curve["passed"].to_list(),
            hovertemplate=f"{name}, cap of %{{x:,}} {unit}: %{{customdata:,}} of {total:,}<extra></extra>",
        )
        if name in chosen:
            labels.append(
                (curve["passed"][-1] / total, "━━" if name == second else "╍╍", name, chosen[name]["color"])
            )
    if ceiling := [point for point in ceiling if point.cap <= right]:
        sketch.scatter(
            name="ceiling",
            x=[point.cap for point in ceiling],
            y=[point.passed / total for point in ceiling],
            mode="lines+markers",
            line={"color": INK, "width": 2, "dash": "dot"},
            marker={"size": 12, "symbol": ["diamond" if p.exact else "triangle-down-open" for p in ceiling]},
            customdata=[f"{'' if point.exact else 'at most '}{point.passed:,}" for point in ceiling],
            hovertemplate=f"ceiling, cap of %{{x:,}} {unit}: %{{customdata}} of {total:,}<extra></extra>",
        )
        name = "ceiling" if all(point.exact for point in ceiling) else "ceiling (▽ a bound)"
        labels.append((ceiling[-1].passed / total, "◆", name, INK))
    above = 2.0
    for share, sign, text, colour in sorted(labels, key=lambda label: label[0])[::-1]:
        above = min(share, above - _LABEL_PIXELS / (height - 90))
        sketch.note(
            x=1,
            xref="paper",
            y=0,
            yshift=above / 1.08 * (height - 90),
            xanchor="left",
            text=f'<span style="color:{colour}">{sign}</span> <b>{text}</b>',
            font={"size": 18},
        )
    if cap <= right:
        sketch.upright(cap, {"width": 1.5, "color": NEUTRAL})
        sketch.note(x=cap, y=1, yref="paper", yanchor="bottom", text=f"cap: {amount(cap, leaderboard.unit)}")
    across = axis(f"Cap ({unit})", range=[0, right])
    shares = axis("Questions pass", tickformat=".0%", range=[-0.03, 1.05], dtick=0.25)
    return sketch.figure(height, across, shares, {"t": 28, "r": 205, "b": 62})


def forecast_timeline(found: Forecast, height: int = 260) -> go.Figure:
    """It holds no memory text, question text or scope names."""
    several = found.scopes.height > 1
    title = "users at the cap" if several else f"{unit_label(found.unit)}, uncapped"
    dates = found.timeline["at"].dt.date().to_list()
    sketch = Sketch()
    sketch.scatter(
        x=dates,
        y=found.timeline["value"].to_list(),
        mode="lines",
        line={"color": KEPT, "width": 3, "shape": "hv"},
        hovertemplate=f"%{{x|%-d %b %Y}}: %{{y:,}} {title}<extra></extra>",
    )
    if not several:
        sketch.level(found.cap, {"color": NEUTRAL, "dash": "dash", "width": 2})
        label = cap_label(found.cap, found.unit)
        sketch.note(
            x=1, xref="x domain", y=found.cap, yref="y", text=label, xanchor="right", yanchor="bottom"
        )
    if failure := found.first_failure:
        at = dates[failure.days]
        sketch.upright(at.isoformat(), {"color": FORGOTTEN, "width": 3})
        side = "left" if failure.days < found.horizon_days / 2 else "right"
        sketch.note(x=at, y=1, yref="paper", text=" exam fails ", xanchor=side, yanchor="top")
    across = axis("The newest user's dates; each user counts from their own" if found.own_dates else None)
    return sketch.figure(height, across, axis(title, rangemode="tozero"))
