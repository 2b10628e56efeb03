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
    store, question, answers = st.session_state.get(_ASKED, (None, "", {}))
    if store != view.store:  # the answers are about the store that was in view
        st.session_state.pop(_ASKED, None)
        return

    def answer(action: Callable[[], object]) -> None:
        if st.session_state.pop(_ASKED, None):
            action()

    with st.container(border=True, key="question-first"):
        show.text(question)
        with st.container(horizontal=True):
            for number, (label, action) in enumerate({**answers, "Cancel": lambda: None}.items()):
                st.button(label, **once(f"answer-{number}", partial(answer, action)))
