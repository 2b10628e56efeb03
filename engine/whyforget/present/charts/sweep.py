"""The share of questions that pass, at every cap."""

import plotly.graph_objects as go
import polars as pl

from whyforget.exam.decision import Decision
from whyforget.model.text import Unit, amount, unit_label
from whyforget.present.charts.sketch import ROOM_FOR_AXES, Sketch, axis
from whyforget.present.charts.theme import INK, KEPT, NEUTRAL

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
