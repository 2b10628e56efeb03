"""The workspace, as the dashboard sees it. Every write goes through `change`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import streamlit as st

from whyforget.model.errors import InputError, Notice
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.study import drop_caches
from whyforget_dashboard.state.view import (
    LAUNCHED,
    UPLOADED,
    WORKSPACE,
    View,
    home_store,
    live_name,
    recorded_name,
    workspace,
)
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import ERASURES_SEEN, attempt, once

__all__ = [
    "change",
    "erasures",
    "keep_up",
    "recorded_name",
    "show_news",
    "tell",
    "workspace",
    "writes",
]

_NEWS = "workspace news"


@dataclass
class _Caches:
    erasures: int = 0


_caches = _Caches()


def change(write: Callable[[str], str]) -> None:
    """Run `write(actor)` if this user may, and report the sentence that it returns."""

    def guarded() -> None:
        if not identity.may_change():
            raise InputError("The workspace", "you may view it but not change it", "Ask someone who may")
        tell(write(identity.actor()))

    attempt(guarded)


def writes(key: str, write: Callable[[str], str]) -> dict[str, Any]:
    """Keyword arguments for a button that makes a `change`, once."""
    return once(key, lambda: change(write))


def tell(sentence: str) -> None:
    st.session_state.setdefault(_NEWS, []).append(Notice("workspace", sentence))


def show_news() -> None:
    # The container is always there, so that the page under it keeps its place and its open parts.
    with st.container():
        show.notices(st.session_state.pop(_NEWS, []))


def keep_up(view: View) -> None:
    """After an erasure, by anyone, drop every copy that could still hold the text."""
    try:
        erasures = workspace().erasures()
    except InputError as error:
        view.problems.append(error)
        return
    if erasures != _caches.erasures:
        drop_caches()
        _caches.erasures = erasures
    if erasures != st.session_state.setdefault(ERASURES_SEEN, erasures):
        _drop_copies(view)
        st.session_state[ERASURES_SEEN] = erasures
    if view.store == f"{WORKSPACE}{live_name()}":  # the live store shows all that its snapshots would
        view.open_store(LAUNCHED)
    elif view.store in workspace().names():  # as on the command line, a saved store wins over a sample
        view.set_aside.setdefault(WORKSPACE + view.store, {"exam": view.exam, "usage": view.usage})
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
    view.exam = view.exam_as_uploaded = None
    view.set_aside.clear()
    for key in set(st.session_state) - {"view", _NEWS}:
        del st.session_state[key]
