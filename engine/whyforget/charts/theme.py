"""One meaning for each colour, from the Okabe-Ito palette, and one look for every chart."""

import html

import plotly.graph_objects as go

from whyforget.model.text import shorten

KEPT = "#0072B2"
FORGOTTEN = "#D55E00"
COMPACTED = "#CC79A7"
INK = "#566170"
NEUTRAL = "#7F8790"
GRID = "rgba(127, 135, 144, 0.22)"
FONT_SIZE = 16


def plain(text: str, width: int = 60) -> str:
    """Text made safe for a label or a hover, where Plotly would read tags, templates and TeX."""
    return html.escape(shorten(text, width), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def styled(figure: go.Figure, height: int) -> go.Figure:
    """Backgrounds and text colour are left to the page, so that light and dark both work."""
    figure.update_layout(
        template="none",
        height=height,
        font={"size": FONT_SIZE, "family": '"Source Sans", system-ui, sans-serif'},
        showlegend=False,
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        dragmode=False,
    )
    axis = {
        "automargin": True,
        "gridcolor": GRID,
        "zeroline": False,
        "fixedrange": True,
        "ticklabelstandoff": 6,
    }
    fonts = {"tickfont_size": FONT_SIZE, "title_font_size": FONT_SIZE}
    return figure.update_xaxes(**axis, **fonts, showgrid=False).update_yaxes(**axis, **fonts)
