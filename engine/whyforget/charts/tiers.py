"""The tiers through time."""

from datetime import datetime

import plotly.graph_objects as go
import polars as pl

from whyforget.analysis.tiers import TIERS, tier_label
from whyforget.charts.theme import FORGOTTEN, GRID, KEPT, NEUTRAL, styled

# Each band has a pattern too, so that colour is never the only sign.
_LOOK = {
    "long_term": (KEPT, ""),
    "working": (FORGOTTEN, "/"),
    "scratch": (FORGOTTEN, "."),
    "retired": (NEUTRAL, "x"),
}


def tier_areas(
    counts: pl.DataFrame, as_of: datetime | None, latest: datetime, height: int = 340
) -> go.Figure:
    """Stacked counts by date. What lies after `latest`, the end of the record, is shaded."""
    dates = counts["at"].to_list()
    figure = go.Figure()
    for tier in TIERS:
        colour, shape = _LOOK[tier]
        figure.add_scatter(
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
        figure.add_vrect(
            latest.isoformat(), dates[-1].isoformat(), fillcolor=GRID, line_width=0, layer="below"
        )
        figure.add_annotation(
            x=1,
            xref="paper",
            y=1,
            yref="paper",
            text="if nothing new happens ",
            showarrow=False,
            yanchor="top",
        )
    if as_of is not None:
        figure.add_vline(as_of.isoformat(), line={"color": NEUTRAL, "width": 3})
        figure.add_annotation(x=as_of, y=1, yref="paper", text="as of", showarrow=False, yanchor="bottom")
    top = max(1, counts.select(pl.sum_horizontal(TIERS).max()).item())
    styled(figure, height).update_layout(showlegend=True, legend={"orientation": "h"}, margin_t=28)
    return figure.update_yaxes(title_text="memories", range=[0, top * 1.15])
