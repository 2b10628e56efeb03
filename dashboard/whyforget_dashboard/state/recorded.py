"""The workspace, as the dashboard sees it. Every write asks `identity` for its actor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import streamlit as st

from whyforget import InputError, Pass, Study, restore
from whyforget.model.errors import Notice
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.study import drop_caches
from whyforget_dashboard.state.view import (
    LAUNCHED,
    UPLOADED,
    WORKSPACE,
    Asked,
    View,
    home_store,
    live_name,
    workspace,
)
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import ERASURES_SEEN, once

_NEWS = "workspace news"
_erasures_when_cached = 0


def writes(key: str, write: Callable[[str], str]) -> dict[str, Any]:
    """Keyword arguments for a button that runs `write(actor)` once, and reports its sentence."""
    return once(key, lambda: tell(write(identity.actor())))


@contextmanager
def form(key: str, button: str, write: Callable[[str], str] | None = None) -> Iterator[None]:
    """A row of the fields that the block draws, and then a button that `writes`."""
    with st.form(f"{key}-form", border=False), show.row(vertical_alignment="bottom"):
        yield
        st.form_submit_button(button, type="primary", **writes(key, write) if write else {"key": key})


def restore_in(study: Study, yes: bool = True, **which: Any) -> Pass:
    """Clear marks in the study's live store, which is then read again."""
    assert study.saved is not None
    done = restore(study.source, name=study.saved.name, workspace=workspace(), yes=yes, **which)
    if yes:
        drop_caches()
    return done


def tell(sentence: str) -> None:
    st.session_state.setdefault(_NEWS, []).append(Notice("workspace", sentence))


def show_news() -> None:
    # The container is always there, so that the page under it keeps its place and its open parts.
    with st.container():
        show.notices(st.session_state.pop(_NEWS, []))


def keep_up(view: View) -> None:
    """After an erasure, by anyone, drop every copy that could still hold the text."""
    global _erasures_when_cached
    try:
        erasures = workspace().erasures()
    except InputError as error:
        view.problems.append(error)
        return
    if erasures != _erasures_when_cached:
        drop_caches()
        _erasures_when_cached = erasures
    if erasures != st.session_state.setdefault(ERASURES_SEEN, erasures):
        _drop_copies(view)
        st.session_state[ERASURES_SEEN] = erasures
    if view.store == f"{WORKSPACE}{live_name()}":  # the live store shows all that its snapshots would
        view.open_store(LAUNCHED)
    elif view.store in workspace().names():  # as on the command line, a saved store wins over a sample
        view.set_aside.setdefault(WORKSPACE + view.store, {"exam": view.exam, "log": view.log})
        view.open_store(WORKSPACE + view.store)


def erasures() -> int | None:
    """None if the workspace cannot be read, which `keep_up` reports."""
    with suppress(InputError):
        return workspace().erasures()
    return None


def _drop_copies(view: View) -> None:
    if view.upload or view.pending or view.exam or any(work["exam"] for work in view.set_aside.values()):
        tell("A memory was erased, so this tab's uploads and unsaved exam were closed. Open them again.")
    view.upload = view.uploaded_transcript = view.pending = view.question = view.memory = None
    if view.store == UPLOADED:
        view.open_store(home_store())
    view.exam, view.exam_as_uploaded, view.set_aside, view.asked = None, None, {}, Asked()
    for key in set(st.session_state) - {"view", _NEWS}:
        del st.session_state[key]
