"""How a result shows itself: one line at a prompt, a table in a notebook, and a command's JSON."""

from html import escape
from typing import Any, ClassVar

import polars as pl

from whyforget.model.text import shorten

ROWS_SHOWN = 20


class Shown:
    """A base for results. A dataclass needs `repr=False`, or it writes its own."""

    _json_fields: ClassVar[tuple[str, ...]] = ()
    """The attributes that a command's JSON gives as they are."""

    def _json(self) -> dict[str, Any]:
        """What a command's JSON gives. A result extends this for fields that it renames or works out."""
        return {name: getattr(self, name) for name in self._json_fields}

    def _headline(self) -> str:
        """Most results have a `sentence`. The others write this."""
        return str(self.sentence)  # type: ignore[attr-defined]

    def _table(self) -> pl.DataFrame:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {shorten(' '.join(self._headline().split()), 160)}>"

    def _repr_html_(self) -> str:
        table = self._table()
        head = "".join(f"<th>{escape(name)}</th>" for name in table.columns)
        rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in table.head(ROWS_SHOWN).iter_rows())
        more = f"<p>The first {ROWS_SHOWN} of {table.height:,} rows.</p>" if table.height > ROWS_SHOWN else ""
        # The classes stop Jupyter from typesetting what stands between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self._headline())}</p>'
            f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>{more}</div>"
        )


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return f"<td>{escape(shorten(text, 120))}</td>"
