"""The order and the dates of several exports that are open as files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import PurePath

import streamlit as st

from whyforget.history.exports import Export
from whyforget.model.text import count
from whyforget.model.times import HOW, day
from whyforget.sources.naming import arranged, files_of
from whyforget_dashboard.state.study import Files, files_in_view, study_of
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, date_box, keep, once

ORDER_SHOWN = "export order shown"


def _exports(view: View) -> list[Export]:
    """Empty unless several are open as files."""
    if view.store not in (UPLOADED, LAUNCHED) or len(files_in_view(view)[0]) < 2:
        return []
    exports = study_of(view).exports()
    return exports if len(exports) > 1 else []


def order_button(view: View) -> None:
    if _exports(view):
        st.button("Change the order or the dates", on_click=keep, args=(ORDER_SHOWN, True))


def order_panel(view: View) -> None:
    """Open after an upload and on request, and for as long as the order is a guess."""
    exports = _exports(view)
    doubt = next((export.doubt for export in exports if export.doubt), "")
    if not (exports and (doubt or st.session_state.get(ORDER_SHOWN))):
        return
    with st.container(border=True, key="export-order", gap="xsmall"):
        listed = f"{len(exports)} exports, oldest first. The newest is the store."
        show.text(f"Is this the right order? It is a guess: {doubt}." if doubt else listed, "heading")
        for place in range(len(exports)):
            _row(view, exports, place)
        agree = partial(_arrange, view, exports, {}, stays_open=False)
        st.button("The order is right", type="primary", **once("order-right", agree))


def _row(view: View, exports: list[Export], place: int) -> None:
    export = exports[place]
    first, *more = files_of(export, files_in_view(view)[0])
    name = count(1 + len(more), "file") if view.mask else PurePath(str(first)).name
    name += f" and {count(len(more), 'more file')}" if more and not view.mask else ""
    when = f"{day(export.taken_at)}, {HOW[export.date.by]}" if export.taken_at else "no date"
    with show.row():
        known = export.date.known and export.date.known.date()
        dating = bound(f"export-date-{place}", known, lambda on: _arrange(view, exports, {export: on}))
        date_box(f"Date of export {place + 1}", None, label_visibility="collapsed", width=185, **dating)
        show.label(f"{place + 1}. {name}: {when}. It has {count(export.present.height, 'memory')}.", "body")
        if place and export.could_precede(exports[place - 1]):
            swapped = [*exports[: place - 1], export, exports[place - 1], *exports[place + 1 :]]
            st.button(
                "This one is older", **once(f"order-swap-{place}", partial(_arrange, view, swapped, {}))
            )


def _arrange(
    view: View, order: Sequence[Export], dates: Mapping[Export, date | None], stays_open: bool = True
) -> None:
    """The order stands, unless the dates now rule it out."""
    names, options = arranged(*files_in_view(view), order, dates)
    _use(view, (names, options))
    if any(export.doubt for export in study_of(view).exports()):
        _use(view, (names, options.model_copy(update={"in_order": False})))
    keep(ORDER_SHOWN, stays_open)


def _use(view: View, files: Files) -> None:
    if view.store == UPLOADED and view.upload is not None:
        view.upload = replace(view.upload, files=files[0], options=files[1])
        view.upload.name = study_of(view).store.name
    else:
        view.launched = files
