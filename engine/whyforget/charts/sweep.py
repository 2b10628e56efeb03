"""The share of questions that pass, at every cap."""

import plotly.graph_objects as go
import polars as pl

from whyforget.charts.theme import INK, KEPT, NEUTRAL, styled
from whyforget.exam.decision import Decision

MOST_POINTS = 1500


def sweep_curve(decision: Decision, cap: int, height: int = 300) -> go.Figure:
    """Critical questions have a line of their own, so that an average cannot hide one of them."""
    sweep = decision.sweep
    questions = sweep.grading.questions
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
    figure = go.Figure()
    # Lowest first, so that the two labels at the right can be nudged apart.
    drawn = sorted((line for line in lines if line[2]), key=lambda line: line[1][-1] / line[2])
    for place, (name, passed, total, style) in enumerate(drawn):
        figure.add_scatter(
            name=name,
            x=curve["cap"].to_list(),
            y=(passed / total).to_list(),
            mode="lines",
            line={"shape": "hv", "width": 4, **style},
            customdata=passed.to_list(),
            hovertemplate=f"cap %{{x:,}}: %{{customdata:,}} of {total:,} {name}<extra></extra>",
        )
        apart = 0 if len(drawn) == 1 else 10 if place else -10
        figure.add_annotation(
            x=1,
            xref="paper",
            y=passed[-1] / total,
            yshift=apart,
            xanchor="left",
            text=f"{total:,} {name}",
            showarrow=False,
        )
    if cap <= right and cap != decision.cap:
        _mark(
            figure,
            cap,
            f"current {cap:,}",
            "dash",
            NEUTRAL,
            left=decision.cap is not None and cap < decision.cap,
        )
    if decision.cap is not None:
        _mark(figure, decision.cap, f"<b>cap {decision.cap:,}</b>", "solid", INK, left=cap > decision.cap)
    styled(figure, height).update_layout(margin={"t": 28, "r": 110})
    unit = sweep.grading.ranking.policy.unit
    figure.update_xaxes(
        title_text=f"Cap ({'estimated tokens' if unit == 'tokens' else unit})", range=[0, right]
    )
    return figure.update_yaxes(title_text="Questions pass", tickformat=".0%", range=[-0.03, 1.05], dtick=0.5)


def _mark(figure: go.Figure, cap: int, text: str, dash: str, colour: str, *, left: bool) -> None:
    figure.add_vline(x=cap, line={"dash": dash, "width": 2, "color": colour})
    anchor = "right" if left else "left"
    figure.add_annotation(
        x=cap, y=1, yref="paper", yanchor="bottom", xanchor=anchor, text=text, showarrow=False
    )
