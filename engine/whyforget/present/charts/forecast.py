"""The days ahead: how the cap fills, and when the exam first fails."""

import plotly.graph_objects as go

from whyforget.analysis.forecast import Forecast
from whyforget.model.text import cap_label, unit_label
from whyforget.present.charts.sketch import Sketch, axis
from whyforget.present.charts.theme import FORGOTTEN, KEPT, NEUTRAL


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
