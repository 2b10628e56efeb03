"""Text on the page. Most of Streamlit's text elements render Markdown, and so would fetch images
named in a memory; everything that may hold a user's text goes through here instead."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.caps.tiers import forecast_lead
from whyforget.caps.verdict import Tone
from whyforget.model.errors import InputError, Notice, Progress, arguments_in, reworded
from whyforget.model.text import shorten, visible
from whyforget_dashboard.widgets.mask import redactor

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


LABELS = {
    "format": "Format",
    "sheet": "Sheet",
    "table": "Table",
    "encoding": "Encoding",
    "date_order": "Dates",
    "decimal": "Decimals",
    "skip_bad_rows": "Skip bad rows",
    "group_namespaces": "Group namespaces by user",
}
VALUES = {"dmy": "Day first", "mdy": "Month first", ".": "A point: 0.5", ",": "A comma: 0,5"}
_ELSEWHERE = {
    "scope": "the user's name",
    "as_of": "As of",
    "changes": "The policy's settings",
    "exam": "Open a file",
    "in_order": "Change the order",
    "dated": "Change the order or the dates",
    "map": "the choice of columns",
    "workspace": "the workspace",
    "plan": "Explore",
    "log": "the Ledger",
    "stores": "the Ledger",
}


def as_controls(sentence: str) -> str:
    """A sentence of the engine's, which names arguments, in the words of the page."""
    return reworded(sentence, partial(_control, arguments_in(sentence)))


def _control(last: Mapping[str, object], argument: str, value: object) -> str:
    """Where several values of one control are offered, only the `last` says which control it is."""
    if isinstance(value, dict):
        return ", ".join(f"{column} for {field}" for field, column in value.items())
    if argument == "cluster":  # only commands have it
        return f"--cluster {value}"
    if argument not in LABELS:
        return _ELSEWHERE.get(argument, argument.replace("_", " "))
    if isinstance(value, str):
        return f"“{VALUES.get(value, value)}”" + f" under {LABELS[argument]}" * (value == last[argument])
    return f"“{LABELS[argument]}”"


Style = Literal["body", "heading", "memory", "note"]
MOST_ROWS = 1000
STRENGTH = st.column_config.NumberColumn(format="%.3f")
_FITS_A_CELL = 60
"""Characters. A longer text may not."""
_MASKED_ERROR = "Something could not be used. The message may quote your data: turn off Mask and try again."
row = partial(st.container, horizontal=True, vertical_alignment="center")
command = partial(st.code, language=None, wrap_lines=True)


def paragraph(words: str, style: Style = "body") -> str:
    """HTML, for putting several in one element: each element adds to the wait after a slider's release."""
    return f'<p class="wf-{style}">{escape(visible(redactor().sentence(words)))}</p>' if words else ""


def text(words: str, style: Style = "body") -> None:
    if words:
        st.html(paragraph(words, style))


def label(words: str, style: Style = "heading") -> None:
    """Text in a row, which takes only its own width."""
    st.html(paragraph(words, style), width="content")


def _folded(summary: str, hidden: str, style: Style) -> str:
    return f'<details class="wf-{style}"><summary>{escape(summary)}</summary>{hidden}</details>'


def fine_print(title: str, *sentences: str) -> str:
    """HTML that shows only its title until that is clicked."""
    said = "".join(map(paragraph, sentences))
    return _folded(title, said, "note") if said else ""


def details(title: str, *sentences: str) -> None:
    if folded := fine_print(title, *sentences):
        st.html(folded)


def excerpt(content: str, width: int, style: Style = "body") -> str:
    """HTML of a memory's text. One longer than `width` opens on a click."""
    content = redactor().text(content)
    if len(content) <= width:
        return f'<p class="wf-{style}">{escape(visible(content))}</p>'
    return _folded(shorten(content, width), f'<p class="wf-body">{escape(visible(content))}</p>', style)


def in_full(content: str, width: int) -> None:
    """Under a sentence that quotes only `width` characters of a memory."""
    if len(content) > width and not redactor().on:
        details("Read all of it", redactor().text(content))


Mood = Tone | Literal["plain"]


def answer(
    headline: str, detail: str = "", tone: Mood = "plain", step: str = "", of: Study | None = None
) -> None:
    """The sentence that a page opens with, and the next `step`. One `of` a future date is a forecast."""
    lead = forecast_lead(of.ranking) if of and of.as_of else ""
    headline, detail = map(redactor().sentence, (lead + headline, detail))
    step = f' <b class="wf-next">{escape(step)}</b>' if step else ""
    under = f"<p>{escape(detail)}{step}</p>" if detail or step else ""
    st.html(f'<div class="wf-answer wf-{tone}" role="status"><h1>{escape(headline)}</h1>{under}</div>')


def harm_first(study: Study, headline: str, detail: str, tone: Mood, step: str) -> None:
    """An `answer` that gives way to a broken question or a lost safety fact."""
    if harm := study.harm():
        headline, detail, tone = harm.sentence, f"{headline} {detail}".strip(), "bad"
    answer(headline, detail, tone, step, study)


def error(problem: InputError, *, masked: bool = False) -> None:
    said = _MASKED_ERROR if masked or redactor().on else redactor().sentence(as_controls(str(problem)))
    st.html(f'<p class="wf-error" role="alert">{escape(visible(said))}</p>')


@contextmanager
def errors() -> Iterator[None]:
    """Bad input ends the block and is shown there. The rest of the page is still drawn."""
    try:
        yield
    except InputError as problem:
        error(problem)


def notices(found: Iterable[Notice]) -> None:
    found = (notice for notice in found if notice.kind != "order-in-doubt")  # the page asks instead
    for message in dict.fromkeys(map(redactor().notice, found)):
        st.html(f'<p class="wf-notice">{escape(visible(as_controls(message)))}</p>')


def needs_real_text(to: str) -> None:
    """In place of a control that is of no use without the real text."""
    text(f"Turn off Mask to {to}.", "note")


def chart(figure: "Figure", key: str) -> None:
    # Either would otherwise differ in Streamlit's second copy of the chart, which Plotly would draw again.
    figure.layout.template, figure.layout.autosize = None, True
    st.plotly_chart(figure, key=key, theme=None, config={"displayModeBar": False})


def table(
    frame: pl.DataFrame,
    rows: int = 8,
    own: Iterable[str] = (),
    of: int = 0,
    columns: Mapping[str, Any] = {},
    **options: Any,
) -> Any:
    """Cells show text as it is. Beyond `rows` it scrolls, and says so. Mask spares the columns in `own`.

    `of` is the number of rows that there are, where the frame is only the first of them. `columns` gives
    some a width in pixels, or Streamlit's configuration.
    """
    total, frame = max(frame.height, of), frame.head(MOST_ROWS).rename({"scope": "user"}, strict=False)
    in_words = pl.selectors.boolean().replace_strict({True: "yes", False: "no"}, default=None)
    frame, config = redactor().table(frame, own).with_columns(in_words), {}
    for column in frame:
        if column.dtype.is_integer() and (column >= 1000).any():
            config[column.name] = st.column_config.NumberColumn(format="%,d")
        elif column.dtype == pl.Date:
            config[column.name] = st.column_config.DateColumn(format="D MMM YYYY")
    for name, given in columns.items():
        config[name] = {**config.get(name, {}), "width": given} if isinstance(given, int) else given
    options = {"height": 38 + 35 * max(1, min(rows, frame.height)), "placeholder": "–", **options}
    drawn, said = st.dataframe(frame, column_config=config, **options), []
    if total > frame.height:
        said.append(f"The first {frame.height:,} of {total:,} rows.")
    elif total > rows:
        said.append(f"{total:,} rows: scroll for the rest.")
    if any((texts.str.len_chars() > _FITS_A_CELL).any() for texts in frame.select(pl.selectors.string())):
        said.append("Double-click a cell to read all of it.")
    text(" ".join(said), "note")
    return drawn


def cells(frame: pl.DataFrame, placeholder: str = "–", **options: Any) -> Any:
    """A plain `table`, for a caller that limits the rows itself."""
    return st.dataframe(redactor().table(frame), placeholder=placeholder, **options)


def wide(title: str) -> Any:
    """For a table's column of memories."""
    return st.column_config.TextColumn(title, width="large")


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar that appears when first told something, and is gone when the work is."""
    slot = st.empty()

    def tell(done: float, doing: str) -> None:
        slot.progress(min(1.0, done), doing)

    try:
        yield tell
    finally:
        slot.empty()
