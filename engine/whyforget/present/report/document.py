"""A self-contained HTML document. Each kind is a template that extends `base.html`."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import jinja2
import plotly.graph_objects as go
import plotly.offline
import polars as pl

from whyforget.model.secrets import data_without_secrets
from whyforget.model.text import count, one_line, visible
from whyforget.present.report import MOST_ROWS

# What fits between the margins of both A4 and Letter, so that printing needs no redraw.
_CHART_WIDTH = 680
_DRAW = """
for (const place of document.querySelectorAll("[data-figure]")) {
  const figure = JSON.parse(place.dataset.figure);
  Plotly.newPlot(place, figure.data, figure.layout, {staticPlot: true});
}
"""


@dataclass(frozen=True)
class Table:
    """The first rows of a table, and how many follow."""

    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    omitted: int

    @classmethod
    def whole(cls, table: pl.DataFrame) -> Self:
        """With every row, and no text cut short."""
        rows = [["–" if value is None else str(value) for value in row] for row in table.iter_rows()]
        return cls(table.columns, rows, [False] * table.width, 0)

    @classmethod
    def of(cls, table: pl.DataFrame, total: int = 0) -> Self:
        rows = [list(map(_cell, row)) for row in data_without_secrets(table.head(MOST_ROWS)).iter_rows()]
        numeric = [kind.is_numeric() for kind in table.dtypes]
        return cls(table.columns, rows, numeric, max(total, table.height) - len(rows))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return "–" if value is None else one_line(str(value), 240)


def render(template: str, charts: Mapping[str, go.Figure], **context: Any) -> bytes:
    """Everything in `context` is escaped, and the browser is told to run only these scripts."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("whyforget.present.report"),
        autoescape=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    scripts = [plotly.offline.get_plotlyjs(), _DRAW] if charts else []
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    context |= {"charts": {name: _for_paper(figure) for name, figure in charts.items()}, "count": count}
    page = environment.get_template(template).render(context, scripts=scripts, hashes=hashes)
    return page.encode(errors="backslashreplace")


def _for_paper(figure: go.Figure) -> str:
    sized = go.Figure(figure).update_layout(width=_CHART_WIDTH, font_color="#1b2430")
    return json.dumps(json.loads(sized.to_json()), sort_keys=True, separators=(",", ":"))
