"""The order and dates of exports that were opened together, and changing them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from whyforget.api.ordering import Export, arranged, files_of
from whyforget.model.export_date import HOW
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count
from whyforget.model.times import EARLIEST, LATEST, day
from whyforget_dashboard.state.study import files_in_view, study_of
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, once

_SHOWN = "export order shown"


def show_order(shown: bool) -> None:
    st.session_state[_SHOWN] = shown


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
    if not (exports and (doubt or st.session_state.get(_SHOWN))):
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
            width=140,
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
