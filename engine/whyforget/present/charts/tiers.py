"""The tiers through time."""

from datetime import datetime

import plotly.graph_objects as go
import polars as pl

from whyforget.analysis.tiers import TIERS, tier_label, tiers_in_use
from whyforget.policy.ranking import Ranking
from whyforget.present.charts.sketch import ROOM_FOR_AXES, Sketch, axis
from whyforget.present.charts.theme import FORGOTTEN, KEPT, NEUTRAL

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
