"""Uploading files, and the step that asks how to read one when its content does not say."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from whyforget.api.loading import load_exam, load_policy, preview_columns
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.text import join_and
from whyforget_dashboard.state.recorded import tell
from whyforget_dashboard.state.study import has_unsaved_exam, opened, store_of
from whyforget_dashboard.state.view import UPLOADED, Uploaded, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.asking import ask_first
from whyforget_dashboard.widgets.controls import bound, uploader
from whyforget_dashboard.widgets.export_order import show_order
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
    dated = view.upload.options.dated if view.upload and earlier else {}
    view.pending = Uploaded((*earlier, *files), ReadOptions(dated=dated))


def _add_exam(view: View, files: list[Upload]) -> None:
    exam = load_exam(files[0])

    def replace_exam() -> None:
        view.exam, view.exam_as_uploaded, view.question = exam, exam, None

    question = "The exam in view has edits that are not saved. Replace it with the file?"
    ask_first(view, question if has_unsaved_exam(view) else "", {"Replace the exam": replace_exam})


def _add_policy(view: View, files: list[Upload]) -> None:
    question = "The policy in view has edits that are not saved. Replace it with the file?"
    load = partial(view.load_policy, load_policy(files[0]))
    ask_first(view, question if view.is_edited else "", {"Replace the policy": load})


def _add_usage(view: View, files: list[Upload]) -> None:
    store_of(replace(view, usage=files[0]))  # refuse a bad log at once
    view.usage = files[0]


_FILES: dict[str, Callable[[View, list[Upload]], None]] = {
    "Store files (one export, or several)": _add_store,
    "Exam file": _add_exam,
    "Usage log": _add_usage,
    "Policy file": _add_policy,
}


def read_pending(view: View) -> None:
    """Read a new upload. The store that is open stays open unless this succeeds."""
    if (upload := view.pending) is None or upload.asking:
        return
    try:
        with show.progress() as progress:
            options = upload.options.model_copy(update={"infer": view.infer})
            upload.name = opened(upload.files, options, progress=progress).store.name
    except InputError as error:
        upload.problem, upload.asking = error, True
    else:
        view.pending = None
        _open_or_ask(view, upload)
        if view.mask:
            st.rerun()  # the placeholders in force are the last store's


def _open_or_ask(view: View, upload: Uploaded) -> None:
    """A tab holds one upload, so a new one takes the place of the last, and of the work on it."""
    is_in_view = view.store == UPLOADED
    last = replace(view, **({} if is_in_view else view.set_aside.get(UPLOADED, {})))
    made = {
        "exam": last.exam is not None and last.exam is not last.exam_as_uploaded,
        "edited policy": not is_in_view and last.is_edited,
        "what-ifs": bool(last.what_ifs),
    }
    at_stake = [name for name, is_there in made.items() if is_there]
    keep, drop = (partial(_open, view, upload, keep=keep) for keep in (True, False))
    if view.upload is not None and upload.files[: len(view.upload.files)] == view.upload.files:
        keep()  # the same files, read another way or with more beside them
    elif at_stake and (is_in_view or UPLOADED in view.set_aside):
        question = f"The new upload takes the place of the last, with its unsaved {join_and(at_stake)}."
        ask_first(view, question, {"Keep that for the new upload": keep, "Drop it": drop})
    else:
        drop()


def _open(view: View, upload: Uploaded, *, keep: bool) -> None:
    waiting = view.exam if view.exam is view.exam_as_uploaded else None
    if waiting is not None:
        view.exam = None
    if not keep:
        view.set_aside.pop(UPLOADED, None)
        if view.store == UPLOADED:
            if view.usage is not None:
                tell("The usage log was closed with the last upload.")
            view.exam, view.usage, view.what_ifs = None, None, ()
            view.change_policy({"compared": 1})
    left, view.upload = view.store, upload
    view.open_store(UPLOADED)
    show_order(True)
    if waiting is not None and view.exam is None:
        view.exam = view.exam_as_uploaded = waiting
        tell("The exam file that you opened is kept for this store.")
    elif waiting is not None:
        view.set_aside[left]["exam"] = waiting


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
    if (seen := preview_columns(upload.files, upload.options)) is None:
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
