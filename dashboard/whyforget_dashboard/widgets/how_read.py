"""What was read from the files just opened, with a control for each option that could change it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from whyforget.history.exports import Export
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import RECORD
from whyforget.model.text import count
from whyforget.model.times import EARLIEST, HOW, LATEST, day
from whyforget.sources.opening import arranged, files_of
from whyforget_dashboard.read_choices import HowRead, how_read
from whyforget_dashboard.state.study import files_in_view, opened, study_of
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, Uploaded, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, once
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.show import LABELS, VALUES

_SHOWN, _FOUND, _MORE_FIELDS = "how read shown", "how read", "how read fields"
_USUAL_FIELDS = ("content", "scope", "created_at")
_NO_COLUMN = "(none)"


def show_how_read(store: str | None) -> None:
    st.session_state[_SHOWN] = store


def how_read_button(view: View) -> None:
    if view.store in (UPLOADED, LAUNCHED):
        st.button("Change how it is read", on_click=show_how_read, args=(view.store,))


def how_read_panel(view: View) -> None:
    """Open after an upload and on request, and for as long as files cannot be read."""
    pending = view.pending
    if pending is None and st.session_state.get(_SHOWN) != view.store:
        st.session_state.pop(_MORE_FIELDS, None)
        st.session_state.pop(_FOUND, None)
        return
    names, options = (pending.files, pending.options) if pending else files_in_view(view)
    found = _found(view, names, options, pending.problem if pending else None)
    with st.container(border=True, key="mapping", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            show.text(found.sentence or "This could not be read.", "heading")
            st.button(
                "Cancel" if pending else "Looks right", key="mapping-done", on_click=_close, args=(view,)
            )
        if pending and pending.problem:
            show.error(pending.problem)
        show.notices(found.notices)
        if view.mask:
            show.needs_real_text("see the first rows, and change how they are read")
            return
        if not found.rows.is_empty():
            fields = {
                column: f"{column} → {_name(field)}"
                for field, column in (found.mapping or {}).items()
                if column != field
            }
            labels = {column: st.column_config.Column(label) for column, label in fields.items()}
            st.dataframe(redactor().table(found.rows), placeholder="", column_config=labels, row_height=28)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _fields(view, found, options)
            for option, values in found.choices.items():
                _option(view, option, getattr(options, option), values)
        if found.mapping and "scope" not in found.mapping and len(found.rows.columns) > len(found.mapping):
            show.text("No column is read as the user. If one names users, choose it, or they share one cap.")


def _name(field: str) -> str:
    return "user" if field == "scope" else field


def _found(
    view: View, names: Sequence[str | Upload], options: ReadOptions, problem: InputError | None
) -> HowRead:
    """Kept while the panel is open, so that a slider does not have the files read again."""
    asked, found = st.session_state.get(_FOUND, (None, None))
    if asked != (names, options):
        outcome = problem or opened(tuple(names), options.model_copy(update={"infer": view.infer})).store
        found = how_read(names, options, outcome)
        st.session_state[_FOUND] = (names, options), found
    assert isinstance(found, HowRead)
    return found


def _close(view: View) -> None:
    view.pending = None
    show_how_read(None)


def _read_with(view: View, **changes: Any) -> None:
    upload = view.pending or Uploaded(*files_in_view(view))
    view.pending = replace(upload, options=upload.options.model_copy(update=changes), problem=None)


def _option(view: View, option: str, value: Any, values: Sequence[Any]) -> None:
    def choose(chosen: Any) -> None:
        # Another sheet or format has other columns.
        _read_with(
            view, **{option: chosen}, **({"map": {}} if option in ("sheet", "table", "format") else {})
        )

    if values == (True,):
        st.checkbox(LABELS[option], **bound(option, value, choose))
        return
    st.selectbox(
        LABELS[option],
        list(dict.fromkeys([*values, *filter(None, [value])])),
        index=None,
        format_func=lambda each: VALUES.get(each, each),
        placeholder="As detected",
        accept_new_options=option == "encoding",
        width=150,
        **bound(option, value, choose),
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
    st.selectbox(
        "Another field",
        [name for name in RECORD if name not in shown],
        index=None,
        format_func=_name,
        placeholder="Choose",
        width=150,
        **bound("map-another", None, more.append),
    )


_SHOWN_EXPORTS = "export order shown"


def show_order(shown: bool) -> None:
    st.session_state[_SHOWN_EXPORTS] = shown


def _exports(view: View) -> list[Export]:
    """Empty unless several are open as files."""
    if view.store not in (UPLOADED, LAUNCHED) or len(files_in_view(view)[0]) < 2:
        return []
    exports = study_of(view).exports()
    return exports if len(exports) > 1 else []


def order_button(view: View) -> None:
    if _exports(view):
        st.button("Change the order or the dates", on_click=show_order, args=(True,))


def order_panel(view: View) -> None:
    """Open after an upload and on request, and for as long as the order is a guess."""
    exports = _exports(view)
    doubt = next((export.doubt for export in exports if export.doubt), "")
    if not (exports and (doubt or st.session_state.get(_SHOWN_EXPORTS))):
        return
    with st.container(border=True, key="export-order", gap="xsmall"):
        question = f"Is this the right order? It is a guess: {doubt}."
        show.text(
            question if doubt else f"{len(exports)} exports, oldest first. The newest is the store.",
            "heading",
        )
        for place in range(len(exports)):
            _row(view, exports, place)
        st.button("The order is right", type="primary", **once("order-right", partial(_agree, view, exports)))


def _row(view: View, exports: list[Export], place: int) -> None:
    export = exports[place]
    first, *more = files_of(export, files_in_view(view)[0])
    name = count(1 + len(more), "file") if view.mask else PurePath(str(first)).name
    name += f" and {count(len(more), 'more file')}" if more and not view.mask else ""
    when = f"{day(export.taken_at)}, {HOW[export.date.by]}" if export.taken_at else "no date"
    with st.container(horizontal=True, vertical_alignment="center"):
        known = export.date.known and export.date.known.date()
        dating = bound(f"export-date-{place}", known, lambda on: _redate(view, exports, {export: on}))
        label = f"Date of export {place + 1}"
        st.date_input(
            label,
            None,
            EARLIEST,
            LATEST,
            format="YYYY-MM-DD",
            label_visibility="collapsed",
            width=185,
            **dating,
        )
        with st.container(width="content"):
            show.text(f"{place + 1}. {name}: {when}. It has {count(export.present.height, 'memory')}.")
        if place and export.could_precede(exports[place - 1]):
            swapped = [*exports[: place - 1], export, exports[place - 1], *exports[place + 1 :]]
            st.button("This one is older", **once(f"order-swap-{place}", partial(_redate, view, swapped, {})))


def _agree(view: View, exports: Sequence[Export]) -> None:
    _redate(view, exports, {})
    show_order(False)


def _redate(view: View, exports: Sequence[Export], dates: Mapping[Export, date | None]) -> None:
    """The order in view stands, unless the dates now rule it out."""
    names, options = arranged(*files_in_view(view), exports, dates)
    _use(view, names, options)
    if any(export.doubt for export in study_of(view).exports()):
        _use(view, names, options.model_copy(update={"in_order": False}))
    show_order(True)


def _use(view: View, names: tuple[Any, ...], options: ReadOptions) -> None:
    if view.store == UPLOADED and view.upload is not None:
        view.upload = replace(view.upload, files=names, options=options)
        view.upload.name = study_of(view).store.name
    else:
        view.launched = names, options
