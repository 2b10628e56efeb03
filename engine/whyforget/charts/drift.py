"""Claims held in each round, by both loops."""

from collections.abc import Sequence

import plotly.graph_objects as go

from whyforget.charts.sketch import ROOM_FOR_AXES, Sketch, axis
from whyforget.charts.theme import COMPACTED, KEPT


def loop_curves(naive: Sequence[int], rederived: Sequence[int], height: int = 400) -> go.Figure:
    """Each is the number of claims held in each round, from round 0."""
    sketch = Sketch()
    loops = (
        ("Re-derived", rederived, KEPT, "circle", "top center", 10),
        ("Naive", naive, COMPACTED, "square", "bottom left", -10),
    )
    for name, claims, colour, symbol, side, shift in loops:
        shares = [held / claims[0] for held in claims]
        is_labelled = [name == "Naive" or held != other for held, other in zip(claims, naive, strict=True)]
        sketch.scatter(
            name=name,
            y=shares,
            mode="lines+markers+text",
            text=[f"{share:.0%}" if shown else "" for share, shown in zip(shares, is_labelled, strict=True)],
            textposition=side,
            cliponaxis=False,
            line={"color": colour, "width": 4},
            marker={"size": 11, "symbol": symbol},
            customdata=list(claims),
            hovertemplate="%{customdata} claims<extra></extra>",
        )
        end = {"x": len(shares) - 1, "y": shares[-1], "xshift": 20, "yshift": shift}
        sketch.note(text=f"<b>{name}</b>", xanchor="left", **end)
    across = axis("Round", dtick=1, range=[-0.6, len(naive) - 0.9])
    held_share = axis("Claims held", tickformat=".0%", range=[-0.08, 1.1], dtick=0.25)
    return sketch.figure(height, across, held_share, ROOM_FOR_AXES | {"r": 110})
