"""One look for every chart. Each figure is made in one call, since Plotly's updates are slow."""

import html
from collections.abc import Iterable
from typing import Any
from zlib import crc32

import orjson
import plotly.graph_objects as go
import polars as pl

from whyforget.model.text import shorten

KEPT = "#0072B2"
FORGOTTEN = "#D55E00"
COMPACTED = "#CC79A7"
INK = "#6B7787"  # at least 3.9:1 against both the light and the dark page
NEUTRAL = "#7F8790"
GRID = "rgba(127, 135, 144, 0.22)"


def plain_label(text: str, width: int = 60) -> str:
    """Text made safe for a label or a hover, where Plotly would read tags, templates and TeX."""
    return html.escape(shorten(text, width), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


Settings = dict[str, Any]
_ROOM_FOR_AXES = {"l": 80, "b": 58, "autoexpand": False}
"""Enough for a title and short numbers, on each axis."""
_FONT = {"size": 16}
_AXIS = {
    "gridcolor": GRID,
    "zeroline": False,
    "fixedrange": True,
    "ticklabelstandoff": 6,
    "tickfont": _FONT,
}
# Backgrounds and text colour are left to the page, so that light and dark both work.
_LAYOUT = {
    "template": "none",
    "font": _FONT | {"family": '"Source Sans", system-ui, sans-serif'},
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "dragmode": False,
}


def axis(title: str | None = None, **settings: Any) -> Settings:
    return {**_AXIS, "title": {"text": title, "font": _FONT, "standoff": 14}, **settings}


def shares(title: str, lowest: float = -0.03, highest: float = 1.05, step: float = 0.5) -> Settings:
    return axis(title, tickformat=".0%", range=[lowest, highest], dtick=step)


def pen(colour: str, width: float = 2, dash: str = "solid", **settings: Any) -> Settings:
    return {"color": colour, "width": width, "dash": dash, **settings}


class Sketch:
    """Collects a chart's traces and shapes, with Plotly's own settings, and makes the figure once."""

    def __init__(self) -> None:
        self._traces: list[Settings] = []
        self._notes: list[Settings] = []
        self._shapes: list[Settings] = []

    def trace(self, x: Iterable[Any], y: Iterable[Any], hover: str = "", /, **settings: Any) -> None:
        """A line, unless `settings` say otherwise. With no `hover`, pointing at it shows nothing."""
        kind = {} if "type" in settings else {"type": "scatter", "mode": "lines"}
        pointed = {"hovertemplate": f"{hover}<extra></extra>"} if hover else {"hoverinfo": "skip"}
        listed = {name: list(each) for name, each in settings.items() if isinstance(each, pl.Series)}
        self._traces.append({"x": list(x), "y": list(y), **kind, **pointed, **settings, **listed})

    def note(self, text: str, x: object, y: object, **settings: Any) -> None:
        self._notes.append({"text": text, "x": x, "y": y, "showarrow": False, **settings})

    def shape(self, **settings: Any) -> None:
        self._shapes.append(settings)

    def beside(self, text: str, y: float, **settings: Any) -> None:
        """A note in the margin to the right of the plot."""
        self.note(text, 1, y, xref="paper", xanchor="left", **settings)

    def upright(self, x: object, line: Settings, text: str = "", panel: str = "", **place: Any) -> None:
        """Its `text` is above the plot, unless given another `place`."""
        self.shape(type="line", x0=x, x1=x, xref=f"x{panel}", y0=0, y1=1, yref=f"y{panel} domain", line=line)
        if text:
            self.note(text, x, **{"y": 1, "yref": "paper", "yanchor": "bottom"} | place)

    def level(self, y: float, line: Settings, text: str, **place: Any) -> None:
        """Its `text` is under its left end, unless given another `place`."""
        self.shape(type="line", x0=0, x1=1, xref="x domain", y0=y, y1=y, yref="y", line=line)
        self.note(text, y=y, **{"x": 0, "xref": "paper", "xanchor": "left", "yanchor": "top"} | place)

    def shade(self, start: object, end: object) -> None:
        across = {"x0": start, "x1": end, "xref": "x", "y0": 0, "y1": 1, "yref": "y domain"}
        self.shape(type="rect", fillcolor=GRID, line={"width": 0}, layer="below", **across)

    def figure(
        self, height: int, x: Settings, y: Settings, margin: Settings, *, fitted: bool = False, **layout: Any
    ) -> go.Figure:
        """`fitted` margins grow to fit the labels, but Plotly draws the chart again for each of them."""
        layout |= {
            **_LAYOUT,
            "height": height,
            "xaxis": {"showgrid": False} | x | {"automargin": fitted},
            "yaxis": y | {"automargin": fitted},
            "margin": dict.fromkeys("lrtb", 8) | ({} if fitted else _ROOM_FOR_AXES) | margin,
            "annotations": self._notes,
            "shapes": self._shapes,
            "showlegend": "legend" in layout,
        }
        return go.Figure(self._traces, layout | {"datarevision": _revision(self._traces, layout)})


def _revision(traces: list[Settings], layout: Settings) -> int | None:
    """Streamlit hands Plotly a second copy of each new chart. Told that it is the same, Plotly draws once.

    But then it forgets any range that it found for itself, and hovers in the wrong place.
    """
    if any("range" not in settings for name, settings in layout.items() if name[1:].startswith("axis")):
        return None
    return crc32(orjson.dumps([traces, layout], default=list))
