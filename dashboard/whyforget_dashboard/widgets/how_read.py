"""What was read from the files just opened, with a control for each option that could change it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from whyforget import ReadOptions
from whyforget.model.record import RECORD
from whyforget_dashboard.read_choices import HowRead, how_read
from whyforget_dashboard.state.study import files_in_view, opened
from whyforget_dashboard.state.view import Uploaded, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, keep, select

HOW_READ_SHOWN = "how read shown"
"""The store for which the panel is open."""
_FOUND, _MORE_FIELDS = "how read", "how read fields"
_USUAL_FIELDS = ("content", "scope", "created_at")
_NO_COLUMN = "(none)"


def how_read_panel(view: View) -> None:
    """Open after an upload and on request, and for as long as files cannot be read."""
    pending = view.pending
    if pending is None and st.session_state.get(HOW_READ_SHOWN) != view.store:
        st.session_state.pop(_MORE_FIELDS, None)
        st.session_state.pop(_FOUND, None)
        return
    files = _, options = (pending.files, pending.options) if pending else files_in_view(view)
    problem = pending.problem if pending else None
    if st.session_state.get(_FOUND, (None,))[0] != files:  # or a slider would have the files read again
        st.session_state[_FOUND] = files, how_read(*files, problem or opened(view, files).store)
    found: HowRead = st.session_state[_FOUND][1]
    with st.container(border=True, key="mapping", gap="xsmall"):
        with show.row():
            show.text(found.sentence or "This could not be read.", "heading")
            st.button("Cancel" if pending else "Looks right", on_click=_close, args=(view,))
        if problem:
            show.error(problem)
        show.notices(found.notices)
        if view.mask:
            show.needs_real_text("see the first rows, and change how they are read")
            return
        if not found.rows.is_empty():
            mapped = (found.mapping or {}).items()
            labels = {column: f"{column} → {_name(field)}" for field, column in mapped if column != field}
            show.cells(found.rows, "", column_config=labels, row_height=28)
        with show.row(vertical_alignment="bottom"):
            _fields(view, found, options)
            for option, values in found.choices.items():
                _option(view, option, getattr(options, option), values)
        if found.mapping and "scope" not in found.mapping and len(found.rows.columns) > len(found.mapping):
            show.text("No column is read as the user. If one names users, choose it, or they share one cap.")


def _name(field: str) -> str:
    return "user" if field == "scope" else field


def _close(view: View) -> None:
    view.pending = None
    keep(HOW_READ_SHOWN, None)


def _read_with(view: View, **changes: Any) -> None:
    upload = view.pending or Uploaded(*files_in_view(view))
    view.pending = replace(upload, options=upload.options.model_copy(update=changes), problem=None)


def _option(view: View, option: str, value: Any, values: Sequence[Any]) -> None:
    unmapped: dict[str, Any] = {"map": {}} if option in ("sheet", "table", "format") else {}  # other columns
    chosen = bound(option, value, lambda new: _read_with(view, **{option: new}, **unmapped))
    if values == (True,):
        st.checkbox(show.LABELS[option], **chosen)
        return
    st.selectbox(
        show.LABELS[option],
        list(dict.fromkeys([*values, *filter(None, [value])])),
        index=None,
        format_func=lambda each: show.VALUES.get(each, each),
        placeholder="As detected",
        accept_new_options=option == "encoding",
        width=150,
        **chosen,
    )


def _fields(view: View, found: HowRead, options: ReadOptions) -> None:
    if found.mapping is None:
        return

    def remap(field: str, column: str) -> None:
        others = {name: held for name, held in options.map.items() if held != column}
        _read_with(view, map=others | {field: "" if column == _NO_COLUMN else column})

    more: list[str] = st.session_state.setdefault(_MORE_FIELDS, [])
    spare = len(found.rows.columns) > len(found.mapping)
    shown = {*found.mapping, *options.map, *more, *(_USUAL_FIELDS if spare else ())} | {"content"}
    for field in ("content", *(name for name in RECORD if name in shown - {"content"})):
        chosen = bound(f"map-{field}", found.mapping.get(field, _NO_COLUMN), partial(remap, field))
        st.selectbox(_name(field), [_NO_COLUMN, *found.rows.columns], width=140, **chosen)
    others = {name: _name(name) for name in RECORD if name not in shown}
    another = bound("map-another", None, more.append)
    select("Another field", others, index=None, placeholder="Choose", width=150, **another)
