"""The days ahead: how the cap fills, and when the exam first fails."""

import plotly.graph_objects as go

from whyforget.analysis.forecast import Forecast
from whyforget.charts.theme import FORGOTTEN, KEPT, NEUTRAL, styled
from whyforget.model.text import cap_label


def forecast_timeline(found: Forecast, height: int = 260) -> go.Figure:
    """It holds no memory text, question text or scope names."""
    several = found.scopes.height > 1
    unit = "estimated tokens" if found.unit == "tokens" else found.unit
    title = "users at the cap" if several else f"{unit}, uncapped"
    dates = found.timeline["at"].dt.date().to_list()
    figure = go.Figure(
        go.Scatter(
            x=dates,
            y=found.timeline["value"].to_list(),
            mode="lines",
            line={"color": KEPT, "width": 3, "shape": "hv"},
            hovertemplate=f"%{{x|%-d %b %Y}}: %{{y:,}} {title}<extra></extra>",
        )
    )
    if not several:
        figure.add_hline(
            found.cap,
            line={"color": NEUTRAL, "dash": "dash", "width": 2},
            annotation_text=cap_label(found.cap, found.unit),
            annotation_position="top right",
        )
    if failure := found.first_failure:
        at = dates[failure.days]
        figure.add_vline(at.isoformat(), line={"color": FORGOTTEN, "width": 3})
        side = "left" if failure.days < found.horizon_days / 2 else "right"
        figure.add_annotation(
            x=at, y=1, yref="paper", text=" exam fails ", showarrow=False, xanchor=side, yanchor="top"
        )
    return styled(figure, height).update_yaxes(title_text=title, rangemode="tozero")
