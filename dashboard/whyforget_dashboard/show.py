"""Text on the page. Most of Streamlit's text elements render Markdown, and so would fetch images
named in a memory; everything that may hold a user's text goes through here instead."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import TYPE_CHECKING, Literal

import polars as pl
import streamlit as st

from whyforget.model.errors import InputError, Notice

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Style = Literal["body", "heading", "memory", "note"]


def text(words: str, style: Style = "body") -> None:
    st.html(f'<p class="wf-{style}">{escape(words)}</p>')


def answer(headline: str, detail: str = "", tone: Literal["good", "loss", "bad", "plain"] = "plain") -> None:
    """The sentence that a page opens with."""
    under = f"<p>{escape(detail)}</p>" if detail else ""
    st.html(f'<div class="wf-answer wf-{tone}" role="status"><h1>{escape(headline)}</h1>{under}</div>')


def error(problem: InputError) -> None:
    st.html(f'<p class="wf-error" role="alert">{escape(str(problem))}</p>')


def notices(found: Iterable[Notice]) -> None:
    for notice in found:
        st.html(f'<p class="wf-notice">{escape(notice.message)}</p>')


def chart(figure: "Figure", key: str) -> None:
    st.plotly_chart(figure, key=key, theme=None, config={"displayModeBar": False})


def table(frame: pl.DataFrame, rows: int = 8) -> None:
    """Cells show text as it is. Beyond `rows` it scrolls."""
    frame = frame.with_columns(
        pl.selectors.boolean().replace_strict({True: "yes", False: "no"}, default=None)
    )
    st.dataframe(frame, height=38 + 35 * max(1, min(rows, frame.height)), placeholder="–")


@contextmanager
def progress() -> Iterator[Callable[[float, str], None]]:
    """A bar that appears when first told something, and is gone when the work is."""
    slot = st.empty()

    def tell(done: float, doing: str) -> None:
        slot.progress(min(1.0, done), doing)

    yield tell
    slot.empty()
