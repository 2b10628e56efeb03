"""Claims held in each round, by both loops."""

import plotly.graph_objects as go

from whyforget.charts.theme import COMPACTED, KEPT, styled
from whyforget.compaction.loops import Drift


def drift_curves(drift: Drift, height: int = 400) -> go.Figure:
    figure = go.Figure()
    loops = (
        ("Re-derived", drift.rederived, KEPT, "circle", "top center"),
        ("Naive", drift.naive, COMPACTED, "square", "bottom left"),
    )
    for name, loop, colour, symbol, side in loops:
        shares = loop.shares
        figure.add_scatter(
            name=name,
            y=shares,
            mode="lines+markers+text",
            text=[
                f"{share:.0%}" if name == "Naive" or share != drift.naive.shares[at] else ""
                for at, share in enumerate(shares)
            ],
            textposition=side,
            cliponaxis=False,
            line={"color": colour, "width": 4},
            marker={"size": 11, "symbol": symbol},
            customdata=loop.claims,
            hovertemplate="%{customdata} claims<extra></extra>",
        )
        shift = 10 if name == "Re-derived" else -10
        figure.add_annotation(
            x=len(shares) - 1,
            y=shares[-1],
            text=f"<b>{name}</b>",
            xanchor="left",
            xshift=20,
            yshift=shift,
            showarrow=False,
        )
    styled(figure, height).update_layout(margin={"r": 110})
    figure.update_xaxes(title_text="Round", dtick=1, range=[-0.4, len(drift.naive.rounds) - 0.9])
    return figure.update_yaxes(title_text="Claims held", tickformat=".0%", range=[-0.08, 1.1], dtick=0.25)
