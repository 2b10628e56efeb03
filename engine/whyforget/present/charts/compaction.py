"""Charts of what summaries keep."""

import math
from collections.abc import Sequence
from functools import partial
from html import escape

import plotly.graph_objects as go
import polars as pl

from whyforget.compaction.loops import Drift
from whyforget.present.charts.sketch import COMPACTED, GRID, KEPT, Sketch, axis, pen, shares
from whyforget.present.redactor import PLAIN, Redactor

_MOST_STEPS = 5
"""Between labelled rounds. With more, the labels would touch."""


def loop_curves(naive: Sequence[int], rederived: Sequence[int], height: int = 400) -> go.Figure:
    """Each is the number of claims held in each round, from round 0."""
    sketch, last = Sketch(), len(naive) - 1
    labelled = _labelled_rounds(last)
    sizes = [11 if at in labelled else 4 for at in range(last + 1)]
    loops = (
        ("Re-derived", rederived, KEPT, "circle", "top center", 10),
        ("Naive", naive, COMPACTED, "square", "bottom left", -10),
    )
    for name, claims, colour, symbol, side, shift in loops:
        held = [each / claims[0] for each in claims]
        shown = [at for at in labelled if name == "Naive" or claims[at] != naive[at]]
        sketch.trace(
            range(last + 1),
            held,
            "%{customdata} claims",
            name=name,
            mode="lines+markers+text",
            text=[f"{share:.0%}" if at in shown else "" for at, share in enumerate(held)],
            textposition=side,
            cliponaxis=False,
            line=pen(colour, 4),
            marker={"size": sizes, "symbol": symbol, "opacity": 1, "line": {"width": 0}},
            customdata=list(claims),
        )
        sketch.note(f"<b>{name}</b>", last, held[-1], xanchor="left", xshift=20, yshift=shift)
    step = max(1, last / _MOST_STEPS)
    across = axis("Round", tickvals=labelled, range=[-0.6 * step, last + 0.1 * step])
    return sketch.figure(height, across, shares("Claims held", -0.08, 1.1, 0.25), {"r": 110})


def round_curves(curves: pl.DataFrame, height: int = 400) -> go.Figure:
    """Of `Rounds.curves`, as shares of the claims made by then. A band holds those that are unsure."""
    sketch, last = Sketch(), curves.height
    made = pl.when(pl.col("claims") > 0).then("claims")
    held = curves.select(pl.col("kept", "rederived") / made, most=(pl.col("kept") + pl.col("unsure")) / made)
    kept, rederived, most = ([1.0, *column] for column in held)
    draw = partial(sketch.trace, range(last + 1), mode="lines+markers", hoverinfo="all")
    marker = {"size": 11 if last <= 2 * _MOST_STEPS else 4}
    sketch.trace(range(last + 1), most, line={"width": 0})
    band = {"fill": "tonexty", "fillcolor": GRID}
    draw(kept, name="Really kept", line=pen(COMPACTED, 4), marker=marker | {"symbol": "square"}, **band)
    draw(rederived, name="Re-derived (simulated)", line=pen(KEPT, 4, "dash"), marker=marker)
    ends = [(kept[-1], "<b>Really kept</b>", ""), (rederived[-1], "<b>Re-derived</b>", "Simulated")]
    if most[-1] != kept[-1]:
        ends.insert(1, ((kept[-1] + most[-1]) / 2, "Unsure", ""))
    ceiling = math.inf
    for y, label, beneath in sorted((end for end in ends if end[0] is not None), key=lambda end: -end[0]):
        ceiling = min(y, ceiling - 0.11)  # labels that would touch are moved apart
        sketch.note(label, last, ceiling, xanchor="left", xshift=12)
        if beneath:
            sketch.note(beneath, last, ceiling, xanchor="left", xshift=12, yshift=-18)
            ceiling -= 0.1
    across = axis("Compaction", tickvals=_labelled_rounds(last), range=[-0.04 * last, 1.04 * last])
    up = shares("Claims kept", min(-0.08, ceiling - 0.08), 1.1, 0.25)
    return sketch.figure(height, across, up, {"r": 105})


def _labelled_rounds(last: int) -> list[int]:
    """Evenly spaced from round 0, and the last in place of one that would crowd it."""
    step = max(1, math.ceil(last / _MOST_STEPS))
    return [*range(0, last - step + 1, step), last]


MOST_CLAIMS = 60


def claim_grid(drift: Drift, redactor: Redactor = PLAIN) -> str:
    """A table, which the page's `wf-grid` styles lay out. Of a longer list, an even spread of the claims."""
    claims = drift.both.select("content", "naive", "rederived")
    rounds = len(drift.naive.claims)

    def marks(lost_in: int | None) -> str:
        held = rounds if lost_in is None else lost_in
        said = "never lost" if lost_in is None else f"lost in round {lost_in}"
        runs = f'<b style="--marks: {held}"></b><s style="--marks: {rounds - held}"></s>'
        return f'<td title="{said}" aria-label="{said}">{runs}</td>'

    numbers = "".join(f"<i>{number}</i>" for number in range(rounds))
    head = "".join(f'<th scope="col">{name}<br>{numbers}</th>' for name in ("Naive", "Re-derived"))
    rows = "".join(
        f'<tr><th scope="row" title="{escape(redactor.text(content))}">'
        f"{escape(redactor.text(content, 70))}</th>{marks(naive)}{marks(rederived)}</tr>"
        for content, naive, rederived in claims.gather_every(-(-claims.height // MOST_CLAIMS)).iter_rows()
    )
    return f'<table class="wf-grid"><thead><tr><td></td>{head}</tr></thead><tbody>{rows}</tbody></table>'
