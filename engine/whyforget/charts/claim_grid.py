"""A grid of claims by rounds, for both loops."""

import plotly.graph_objects as go
import polars as pl

from whyforget.charts.theme import COMPACTED, KEPT, plain, styled
from whyforget.compaction.loops import Drift
from whyforget.compaction.losses import lost_rounds

MOST_CLAIMS = 60
ROW_HEIGHT = 24


def claim_grid(drift: Drift) -> go.Figure:
    """Of a longer list, an even spread of the claims."""
    claims = lost_rounds(drift.naive).with_columns(rederived=lost_rounds(drift.rederived)["lost_in"])
    claims = claims.gather_every(-(-claims.height // MOST_CLAIMS)).with_row_index("line")
    rounds = len(drift.naive.rounds)
    cells = claims.join(pl.select(round=pl.int_range(rounds)), how="cross")
    figure = go.Figure()
    for name, column, left in (("Naive", "lost_in", 0), ("Re-derived", "rederived", rounds + 1)):
        is_lost = (pl.col("round") >= pl.col(column)).fill_null(False)
        for chosen, symbol, colour in ((~is_lost, "square", KEPT), (is_lost, "x", COMPACTED)):
            shown = cells.filter(chosen)
            figure.add_scatter(
                x=(shown["round"] + left).to_list(),
                y=shown["line"].to_list(),
                mode="markers",
                marker={"symbol": symbol, "size": 14, "color": colour},
                hoverinfo="skip",
            )
        middle = left + (rounds - 1) / 2
        title = f"<b>{name}</b>, by round"
        figure.add_annotation(
            x=middle, y=1, yref="paper", yanchor="bottom", yshift=26, text=title, showarrow=False
        )
    styled(figure, 64 + ROW_HEIGHT * claims.height).update_layout(margin={"t": 54})
    numbers = [*map(str, range(rounds)), "", *map(str, range(rounds))]
    figure.update_xaxes(
        side="top", tickvals=list(range(len(numbers))), ticktext=numbers, range=[-0.6, 2 * rounds + 0.6]
    )
    labels = [plain(content, 70) for content in claims["content"]]
    return figure.update_yaxes(
        tickvals=claims["line"].to_list(), ticktext=labels, range=[claims.height - 0.5, -0.6]
    )
