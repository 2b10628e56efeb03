"""A question before work is dropped or replaced."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import once

_ASKED = "asked first"


def ask_first(view: View, question: str, answers: Mapping[str, Callable[[], object]]) -> None:
    """For callbacks. With no question, the first answer is carried out at once."""
    if question:
        st.session_state[_ASKED] = view.store, question, answers
    else:
        next(iter(answers.values()))()


def open_question(view: View) -> None:
    if _ASKED in st.session_state and st.session_state[_ASKED][0] == view.store:
        _dialog()
    else:  # the answers were about the store that was in view
        _close()


def _close() -> None:
    st.session_state.pop(_ASKED, None)


def _answer(action: Callable[[], object]) -> None:
    if st.session_state.pop(_ASKED, None):
        action()


@st.dialog("Before you go on", width="medium", on_dismiss=_close)
def _dialog() -> None:
    if _ASKED not in st.session_state:
        st.rerun()  # an answer reruns the dialog alone
    _, question, answers = st.session_state[_ASKED]
    with st.container(key="question-first"):
        show.text(question)
        with st.container(horizontal=True):
            for number, (label, action) in enumerate({**answers, "Cancel": _close}.items()):
                st.button(label, **once(f"answer-{number}", partial(_answer, action)))
