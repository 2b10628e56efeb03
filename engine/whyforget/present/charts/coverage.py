"""How much of each signal is given, inferred or absent."""

from collections.abc import Mapping

import plotly.graph_objects as go

from whyforget.health.inspection import Coverage
from whyforget.present.charts.sketch import GRID, INK, Sketch, axis


def coverage_bars(signals: Mapping[str, Coverage], height: int = 320) -> go.Figure:
    sketch = Sketch()
    totals = [max(1, cover.given + cover.inferred + cover.absent) for cover in signals.values()]
    for origin, colour, pattern in (("given", INK, ""), ("inferred", INK, "/"), ("absent", GRID, "")):
        numbers = [getattr(cover, origin) for cover in signals.values()]
        sketch.bar(
            name=origin,
            orientation="h",
            y=list(signals),
            x=[number / total for number, total in zip(numbers, totals, strict=True)],
            marker={"color": colour, "pattern_shape": pattern},
            customdata=numbers,
            hovertemplate=f"%{{customdata:,}} {origin}<extra></extra>",
        )
    for row, (cover, total) in enumerate(zip(signals.values(), totals, strict=True)):
        parts = [
            f"{_share(number / total)} {word}"
            for number, word in ((cover.given, "given"), (cover.inferred, "inferred"))
            if number
        ]
        text = ", ".join(parts) or "absent"
        sketch.note(x=1, xref="paper", xanchor="left", xshift=4, y=row, text=text)
    both = any(cover.given and cover.inferred for cover in signals.values())
    axes = axis(visible=False, range=[0, 1]), axis(autorange="reversed", showgrid=False)
    return sketch.figure(height, *axes, {"r": 180 if both else 110}, barmode="stack", bargap=0.35)


def _share(share: float) -> str:
    """Never rounded to none or to all."""
    return "under 1%" if share < 0.01 else f"{min(share, 0.99) if share < 1 else 1:.0%}"
