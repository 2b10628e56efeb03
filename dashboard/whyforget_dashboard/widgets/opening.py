"""Uploading files, and the step that asks how to read one when its content does not say."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from whyforget.api.loading import load_exam, load_policy
from whyforget.formats.columns import preview
from whyforget.formats.text.file import File
from whyforget.model.errors import InputError
from whyforget.model.reading import Upload
from whyforget_dashboard.state.study import opened, store_of
from whyforget_dashboard.state.view import UPLOADED, Uploaded, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, uploader
from whyforget_dashboard.widgets.mask import redactor

MAPPED_FIELDS = ("content", "scope", "id", "created_at", "type", "topic", "access_count")
_PANEL = "file panel shown"
_DATE_ORDERS = {None: "As the file shows", "dmy": "Day first", "mdy": "Month first"}
_DECIMALS = {None: "As the file shows", ".": "0.5", ",": "0,5"}


def file_button() -> None:
    st.button("Open a file", on_click=_show_panel, args=(not st.session_state.get(_PANEL),))


def _show_panel(shown: bool) -> None:
    st.session_state[_PANEL] = shown


def file_panel(view: View) -> None:
    """Once drawn it is only ever hidden. Closing a popover would drop an upload that is on its way."""
    if _PANEL not in st.session_state:
        return
    if not st.session_state[_PANEL]:
        st.html("<style>div:has(> .st-key-files) { display: none; }</style>")
    with st.container(border=True, key="files"):
        for column, (label, use) in zip(st.columns(len(_FILES)), _FILES.items(), strict=True):
            with column:
                uploader(label, partial(_take, view, use), several=use is _add_store)
        with st.container(horizontal=True, vertical_alignment="center"):
            if view.store == UPLOADED:
                st.checkbox("Add to the store files already open", key="add-to-upload")
            st.caption("An upload stays private to this browser tab.")
            st.button("Close", on_click=_show_panel, args=(False,))


def _take(view: View, use: Callable[[View, list[Upload]], None], files: list[Upload]) -> None:
    use(view, files)
    _show_panel(False)


def _add_store(view: View, files: list[Upload]) -> None:
    earlier = view.upload.files if view.upload and st.session_state.get("add-to-upload") else ()
    view.pending = Uploaded((*earlier, *files))


def _add_exam(view: View, files: list[Upload]) -> None:
    view.exam, view.question = load_exam(files[0]), None


def _add_usage(view: View, files: list[Upload]) -> None:
    store_of(replace(view, usage=files[0]))  # refuse a bad log at once
    view.usage = files[0]


_FILES: dict[str, Callable[[View, list[Upload]], None]] = {
    "Store files (several load as one)": _add_store,
    "Exam file": _add_exam,
    "Usage log": _add_usage,
    "Policy file": lambda view, files: view.load_policy(load_policy(files[0])),
}


def read_pending(view: View) -> None:
    """Read a new upload. The store that is open stays open unless this succeeds."""
    if (upload := view.pending) is None or upload.asking:
        return
    try:
        with show.progress() as tell:
            options = upload.options.model_copy(update={"infer": view.infer})
            upload.name = opened(upload.files, options, progress=tell).store.name
    except InputError as error:
        upload.problem, upload.asking = error, True
    else:
        view.upload, view.pending = upload, None
        view.open_store(UPLOADED)
        if view.mask:
            st.rerun()  # the placeholders in force are the last store's


def ask_how_to_read(view: View) -> None:
    if (upload := view.pending) is None:
        return
    with st.container(border=True, key="mapping"):
        if upload.problem:
            show.error(upload.problem)
        _columns(upload)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for label, name, choices in (
                ("Dates", "date_order", _DATE_ORDERS),
                ("Decimals", "decimal", _DECIMALS),
            ):
                st.selectbox(label, list(choices.values()), width=190, **_named_option(upload, name, choices))
            skip = bound("skip", upload.options.skip_bad_rows, _setter(upload, "skip_bad_rows"))
            st.checkbox("Skip bad rows and list them", **skip)
            st.button("Read it this way", type="primary", on_click=setattr, args=(upload, "asking", False))
            st.button("Cancel", on_click=setattr, args=(view, "pending", None))


def _setter(upload: Uploaded, option: str) -> Callable[[Any], None]:
    return lambda value: setattr(upload, "options", upload.options.model_copy(update={option: value}))


def _named_option(upload: Uploaded, option: str, names: dict[str | None, str]) -> dict[str, Any]:
    values = {name: value for value, name in names.items()}
    return bound(
        option, names[getattr(upload.options, option)], lambda name: _setter(upload, option)(values[name])
    )


def _columns(upload: Uploaded) -> None:
    try:
        seen = next(filter(None, (preview(File.read(file), upload.options) for file in upload.files)), None)
    except InputError:
        seen = None
    if seen is None:
        return

    def mapper(field: str) -> Callable[[str | None], None]:
        def remap(column: str | None) -> None:
            others = {
                name: held
                for name, held in upload.options.map.items()
                if name != field and (held != column or not held)
            }
            _setter(upload, "map")(others | {field: column or ""})

        return remap

    show.text("Which column holds what? Only content is required; other columns are kept as metadata.")
    if redactor().on:
        show.needs_real_text("see the columns")
        return
    st.dataframe(seen.sample.head(3), placeholder="")
    for slot, field in zip(st.columns(len(MAPPED_FIELDS)), MAPPED_FIELDS, strict=True):
        chosen = bound(f"map-{field}", seen.mapping.get(field), mapper(field))
        slot.selectbox(field, seen.sample.columns, index=None, placeholder="None", **chosen)
