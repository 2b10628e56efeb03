"""One meaning for each colour, from the Okabe-Ito palette, and one look for every chart."""

import html
from typing import Any

import plotly.graph_objects as go

from whyforget.model.text import clip, masked

KEPT = "#0072B2"
FORGOTTEN = "#D55E00"
COMPACTED = "#CC79A7"
INK = "#6B7787"  # at least 3.9:1 against both the light and the dark page
NEUTRAL = "#7F8790"
GRID = "rgba(127, 135, 144, 0.22)"
FONT_SIZE = 16
AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "zeroline": False,
    "fixedrange": True,
    "ticklabelstandoff": 6,
    "tickfont": {"size": FONT_SIZE},
    "title": {"font": {"size": FONT_SIZE}},
}


def plain(text: str, width: int = 60) -> str:
    """The user's text, or its placeholder, for a label or a hover."""
    return plain_label(masked(text), width)


def plain_label(text: str, width: int = 60) -> str:
    """Text made safe for a label or a hover, where Plotly would read tags, templates and TeX."""
    return html.escape(clip(text, width), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def look(height: int) -> dict[str, Any]:
    """Backgrounds and text colour are left to the page, so that light and dark both work."""
    return {
        "template": "none",
        "height": height,
        "font": {"size": FONT_SIZE, "family": '"Source Sans", system-ui, sans-serif'},
        "showlegend": False,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "dragmode": False,
    }


def styled(figure: go.Figure, height: int) -> go.Figure:
    figure.update_layout(look(height))
    return figure.update_xaxes(AXIS, showgrid=False).update_yaxes(AXIS)
