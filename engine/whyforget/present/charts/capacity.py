"""Users affected and tokens saved, at every cap."""

import plotly.graph_objects as go

from whyforget.analysis.capacity import Capacity
from whyforget.model.text import amount, unit_label
from whyforget.present.charts.sketch import Sketch, axis
from whyforget.present.charts.theme import FORGOTTEN, KEPT, NEUTRAL


def capacity_curves(capacity: Capacity, cap: int, height: int = 300) -> go.Figure:
    """Side by side, since their scales differ. For one user, the first counts memories instead."""
    losses = ("users_affected", "Users affected") if capacity.users > 1 else ("evicted", "Memories evicted")
    panels = ((*losses, FORGOTTEN), ("tokens_saved", "Estimated tokens saved", KEPT))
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
