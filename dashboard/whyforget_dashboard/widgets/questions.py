"""Choosing one of the exam's questions, or typing another."""

import streamlit as st

from whyforget.api.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.mask import redactor


def asked_question(view: View, study: Study) -> tuple[str, int | None]:
    """Its text, and its number if it is the exam's."""
    offered, chosen = study.questions(), view.question
    texts = {number: text for text, number in offered.items()}
    text = chosen if isinstance(chosen, str) else texts.get(chosen or 0, next(iter(offered), ""))
    return text, offered.get(text)


def question_box(view: View, study: Study, placeholder: str = "Type a question") -> None:
    offered, (text, _) = study.questions(), asked_question(view, study)
    numbers = {redactor().text(asked): number for asked, number in offered.items()}
    shown = redactor().text(text) if text in offered else text
    st.selectbox(
        "Question",
        list(dict.fromkeys(filter(None, [*numbers, shown]))),
        index=None,
        accept_new_options=True,
        placeholder=placeholder,
        label_visibility="collapsed",
        **bound(
            "question", shown or None, lambda picked: setattr(view, "question", numbers.get(picked, picked))
        ),
    )
