"""One meaning for each colour, from the Okabe-Ito palette, and text that a chart shows as it is."""

import html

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
