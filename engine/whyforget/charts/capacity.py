"""Users affected and tokens saved, at every cap."""

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from whyforget.analysis.capacity import Capacity
from whyforget.charts.theme import FORGOTTEN, KEPT, NEUTRAL, styled


def capacity_curves(capacity: Capacity, cap: int, height: int = 300) -> go.Figure:
    """Side by side, since their scales differ. For one user, the first counts memories instead."""
    losses = ("users_affected", "Users affected") if capacity.users > 1 else ("evicted", "Memories evicted")
    panels = ((*losses, FORGOTTEN), ("tokens_saved", "Estimated tokens saved", KEPT))
    # A cap far past the store would squeeze the curves into a corner.
    in_view = cap <= 3 * capacity.full_cap
    end = max(capacity.full_cap, cap if in_view else 0) * 21 // 20 + 1
    figure = make_subplots(cols=2, horizontal_spacing=0.1)
    for place, (column, name, colour) in enumerate(panels, start=1):
        here, panel = getattr(capacity.at(cap), column), {"row": 1, "col": place}
        points = dict(capacity.curve.select("cap", column).iter_rows()) | {min(cap, end): here, end: 0}
        caps = sorted(points)
        figure.add_scatter(
            name=name,
            x=caps,
            y=[points[each] for each in caps],
            mode="lines",
            line={"color": colour, "width": 3, "shape": "hv"},
            hovertemplate=f"Cap %{{x:,}}<br>{name}: %{{y:,}}<extra></extra>",
            **panel,
        )
        if in_view:
            figure.add_vline(cap, line={"color": NEUTRAL, "dash": "dash", "width": 2}, **panel)
            marker = {"color": colour, "size": 13}
            figure.add_scatter(x=[cap], y=[here], mode="markers", marker=marker, hoverinfo="skip", **panel)
        title = f"<b>{name}: {here:,}</b> at cap {cap:,}"
        corner = {"x": 0, "y": 1, "xref": "x domain", "yref": "y domain"}
        figure.add_annotation(
            text=title, showarrow=False, xanchor="left", yanchor="bottom", **corner, **panel
        )
        top = max(1, *points.values())
        figure.update_yaxes(range=[-0.04 * top, 1.08 * top], dtick=1 if top < 6 else None, **panel)
    unit = "estimated tokens" if capacity.unit == "tokens" else capacity.unit
    styled(figure, height).update_layout(margin={"t": 32})
    return figure.update_xaxes(title_text=f"Cap, in {unit} for each scope", range=[0, end])
