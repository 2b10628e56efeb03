"""Every policy's share of questions passed against the cap, two of them and the ceiling in front."""

from collections.abc import Sequence

import plotly.graph_objects as go
import polars as pl

from whyforget.analysis.ceiling import Point
from whyforget.analysis.compare import Standings
from whyforget.model.text import amount, unit_label
from whyforget.present.charts.sketch import Sketch, axis
from whyforget.present.charts.theme import INK, KEPT, NEUTRAL

MOST_POINTS = 400
_MUTED = {"color": "rgba(127, 135, 144, 0.3)", "width": 1.5}
_LABEL_PIXELS = 26


def policy_curves(
    standings: Standings,
    first: str,
    second: str,
    cap: int,
    ceiling: Sequence[Point] = (),
    height: int = 360,
) -> go.Figure:
    total, full, unit = standings.questions, standings.full_cap, unit_label(standings.unit)
    right = int(max(full, min(cap, 3 * full)) * 1.02) + 1
    chosen = {first: {"color": NEUTRAL, "width": 4, "dash": "dash"}, second: {"color": KEPT, "width": 5}}
    sketch, labels = Sketch(), []
    for name in [*(name for name in standings.by_name if name not in chosen), *chosen]:
        curve = standings.by_name[name].curve.select("cap", "passed")
        last = curve.tail(1)
        thinned = curve.gather_every(curve.height // MOST_POINTS + 1)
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
        sketch.note(x=cap, y=1, yref="paper", yanchor="bottom", text=f"cap: {amount(cap, standings.unit)}")
    across = axis(f"Cap ({unit})", range=[0, right])
    shares = axis("Questions pass", tickformat=".0%", range=[-0.03, 1.05], dtick=0.25)
    return sketch.figure(height, across, shares, {"t": 28, "r": 205, "b": 62})
