"""Uploading files, asking how to read one, and saying which uploads an address could not bring back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from whyforget import InputError, ReadOptions, load_exam, load_policy
from whyforget.compaction.transcripts import find_transcript
from whyforget.model.reading import Upload
from whyforget.model.text import join_and
from whyforget_dashboard.state.address import journey
from whyforget_dashboard.state.recorded import tell
from whyforget_dashboard.state.study import has_unsaved_exam, opened, store_choices, store_of
from whyforget_dashboard.state.transcript import leave_transcript, open_transcript
from whyforget_dashboard.state.view import UPLOADED, Uploaded, View, launch
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import REPLACING, ask_first, keep, uploader
from whyforget_dashboard.widgets.export_order import ORDER_SHOWN
from whyforget_dashboard.widgets.how_read import HOW_READ_SHOWN, how_read_panel

_PANEL = "file panel shown"


def file_button() -> None:
    st.button("Open a file", on_click=keep, args=(_PANEL, not st.session_state.get(_PANEL)))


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
        with show.row():
            if view.store == UPLOADED:
                st.checkbox("Add to the store files already open", key="add-to-upload")
            st.caption("An upload stays private to this browser tab.")
            st.button("Close", on_click=keep, args=(_PANEL, False))


def _take(view: View, use: Callable[[View, list[Upload]], None], files: list[Upload]) -> None:
    use(view, files)
    keep(_PANEL, False)


def _add_store(view: View, files: list[Upload]) -> None:
    if transcript := next(filter(find_transcript, files), None):
        if len(files) > 1:
            raise InputError(transcript.name, "it is a transcript, which is read alone", "Open it by itself")
        return open_transcript(view, transcript)
    earlier = view.upload.files if view.upload and st.session_state.get("add-to-upload") else ()
    options = view.upload.options if view.upload and earlier else ReadOptions()
    # Nobody has said yet where the new files stand among the others.
    view.pending = Uploaded((*earlier, *files), options.model_copy(update={"in_order": False}))
    return None


def _add_exam(view: View, files: list[Upload]) -> None:
    options = view.upload.options if view.upload and view.store == UPLOADED else launch().options
    exam = load_exam(files[0], options)

    def replace_exam() -> None:
        view.exam, view.exam_as_uploaded, view.question = exam, exam, None

    ask_first(view, REPLACING.format("exam") * has_unsaved_exam(view), {"Replace the exam": replace_exam})


def _add_policy(view: View, files: list[Upload]) -> None:
    load = partial(view.load_policy, load_policy(files[0]))
    ask_first(view, REPLACING.format("policy") * view.is_edited, {"Replace the policy": load})


def _add_log(view: View, files: list[Upload]) -> None:
    store_of(replace(view, log=files[0]))  # refuse a bad log at once
    view.log, view.corrections = files[0], ()


_FILES: dict[str, Callable[[View, list[Upload]], None]] = {
    "Store files, or a transcript": _add_store,
    "Exam file": _add_exam,
    "Log": _add_log,
    "Policy file": _add_policy,
}


def read_pending(view: View) -> None:
    """Read a new upload. The store that is open stays open unless this succeeds."""
    if (upload := view.pending) is None or upload.problem:
        return
    try:
        with show.progress() as progress:
            upload.name = opened(view, (upload.files, upload.options), progress=progress).store.name
    except InputError as error:
        upload.problem = error
    else:
        view.pending = None
        if isinstance(upload.files[0], Upload):
            _open_or_ask(view, upload)
        else:
            view.launched = upload.files, upload.options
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
    carry, drop = (partial(_open, view, upload, keeps_work=keeps) for keeps in (True, False))
    if view.upload is not None and upload.files[: len(view.upload.files)] == view.upload.files:
        carry()  # the same files, read another way or with more beside them
    elif at_stake and (is_in_view or UPLOADED in view.set_aside):
        question = f"The new upload takes the place of the last, with its unsaved {join_and(at_stake)}."
        ask_first(view, question, {"Keep that for the new upload": carry, "Drop it": drop})
    else:
        drop()


def _open(view: View, upload: Uploaded, *, keeps_work: bool) -> None:
    waiting = view.exam if view.exam is view.exam_as_uploaded else None
    if waiting is not None:
        view.exam = None
    if not keeps_work:
        view.set_aside.pop(UPLOADED, None)
        if view.store == UPLOADED:
            if view.log is not None:
                tell("The log was closed with the last upload.")
            view.exam, view.log, view.what_ifs = None, None, ()
            view.change_policy({"compared": 1})
    left, view.upload = view.store, upload
    view.open_store(UPLOADED)
    leave_transcript(view)
    st.session_state.update({ORDER_SHOWN: True, HOW_READ_SHOWN: UPLOADED})
    if waiting is not None and view.exam is None:
        view.exam = view.exam_as_uploaded = waiting
        tell("The exam file that you opened is kept for this store.")
    elif waiting is not None:
        view.set_aside[left]["exam"] = waiting


_KEEP_POLICY = "download the policy on Policies, and load it with Open a file"
# By its name in the address: what it was, and how to keep it.
_UNSAVED = {
    "topics": ("protected topics", _KEEP_POLICY),
    "words": ("protected words", _KEEP_POLICY),
    "always": ("topics that are always recalled", _KEEP_POLICY),
    "exam": ("a built or uploaded exam", "download the exam or Save to the workspace"),
    "log": ("an uploaded log", "start whyforget with --log"),
    "what-ifs": ("what-ifs", ""),
    "filter": ("Recall's topic filter", ""),
}


def say_what_is_missing() -> None:
    missing = [entry for name, entry in _UNSAVED.items() if name in journey().lost]
    # The container is always there, so that the page under it keeps its place.
    with st.container():
        if not missing:
            return
        things = ", ".join(thing for thing, _ in missing)
        mends = "; ".join(dict.fromkeys(mend for _, mend in missing if mend))
        with show.row(key="lost"):
            st.html(
                f'<p class="wf-error" role="alert"><b>This is not the same view. Missing: {things}.</b> '
                "An address cannot hold that, so the figures below may differ. "
                f"{f'Next time, {mends}.' if mends else ''}</p>"
            )
            st.button("Go on without", on_click=journey().give_up)


def ask_for_the_store(view: View) -> None:
    """In place of the page, whose figures would be another store's."""
    show.answer(
        "The uploaded store is not open in this tab.",
        "An upload does not outlast a refresh or a restart of the server. Upload it again to get this view "
        "back, then press Save to the workspace to keep it.",
        "loss",
    )
    uploader("Store files", lambda files: setattr(view, "pending", Uploaded(tuple(files))), several=True)
    read_pending(view)
    if view.upload:
        st.rerun()
    how_read_panel(view)
    st.button(f"Open {store_choices(view).get(view.store, 'the sample')} instead", on_click=journey().give_up)
