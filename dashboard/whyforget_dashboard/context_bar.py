"""The row above every page: which store, scope, policy and date."""

from collections.abc import Callable

import streamlit as st

from whyforget.formats.exams import read_exam
from whyforget.formats.registry import read_store
from whyforget.formats.source import Source
from whyforget.model.times import day
from whyforget.policy.files import differences, read_policy
from whyforget_dashboard import show
from whyforget_dashboard.controls import attempt, bound
from whyforget_dashboard.study import store_choices, study_of
from whyforget_dashboard.view import UPLOADED, View


def context_bar(view: View) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="context"):
        choices = store_choices(view)
        st.selectbox(
            "Store",
            list(choices),
            format_func=choices.__getitem__,
            label_visibility="collapsed",
            width=240,
            **bound("store", view.store, view.open_store),
        )
        with st.popover("Open a file"):
            _uploads(view)
        study = study_of(view)
        scopes = study.store.scopes
        if len(scopes) > 1:
            st.selectbox(
                "Scope",
                list(scopes),
                format_func=lambda scope: f"{scope or '(no scope)'} ({scopes[scope]:,})",
                label_visibility="collapsed",
                width=240,
                **bound("scope", study.scope, view.open_scope),
            )
        edited = " (edited)" if differences(view.policy, view.baseline).keys() - {"cap"} else ""
        when = f"as of {day(study.ranking.as_of)}" if study.ranking.as_of else "no dates in this store"
        show.text(f"Simulated with policy {view.policy.name}{edited} · {when}", "note")


def _uploads(view: View) -> None:
    def open_store(source: Source) -> None:
        view.upload = read_store(source)
        view.open_store(UPLOADED)

    def open_exam(source: Source) -> None:
        view.exam, view.question = read_exam(source), None

    _uploader("Store file", open_store)
    _uploader("Exam file", open_exam)
    _uploader("Policy file", lambda source: view.load_policy(read_policy(source)))
    st.caption("An upload stays private to this browser tab.")


def _uploader(label: str, use: Callable[[Source], None]) -> None:
    def uploaded() -> None:
        if (file := st.session_state[label]) is not None:
            attempt(lambda: use(Source(file.name, file.getvalue())))

    st.file_uploader(label, key=label, on_change=uploaded)
