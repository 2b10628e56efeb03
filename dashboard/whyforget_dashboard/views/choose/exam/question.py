"""Typing a question, and ticking its evidence."""

import streamlit as st

from whyforget.api.study import Study
from whyforget.model.exam_edits import with_question
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.current import change
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import once
from whyforget_dashboard.widgets.mask import redactor


def type_a_question(view: View, study: Study) -> None:
    scope = study.scope
    if scope is None:
        scopes = list(study.store.scopes)
        scope = st.selectbox("Whose question", scopes) if len(scopes) > 1 else scopes[0]
    text = st.text_input("Question", placeholder="What might the agent be asked?", key="typed-question")
    if not text.strip():
        return show.text("A typed question is critical: it must pass, but it certifies nothing.", "note")
    one = study.replace(scope=scope)
    hits = one.searcher().recall(one.plan(), text, archive=True)
    if hits.is_empty():
        return show.text("No memory shares a word with this question. Try the words that its answer has.")
    show.text("Tick the memories that answer it.")
    rows = st.dataframe(
        redactor().table(hits.select("content", "status", "id")),
        column_config={"content": st.column_config.TextColumn("memory", width="large")},
        height=min(215, 38 + 35 * hits.height),
        on_select="rerun",
        selection_mode="multi-row",
        key=f"evidence-{hash((one.state_key, text))}",
    )["selection"]["rows"]
    show.say_what_is_cut(hits.select("content"), hits.height, rows=5)
    any_one = len(rows) > 1 and st.checkbox("Any one of them will do")

    def add() -> None:
        ids = [hits["id"][row] for row in rows]
        change(view, lambda exam: with_question(exam, scope, text, ids, any_one=any_one))
        st.session_state["typed-question"] = ""

    st.button("Add the question", type="primary", disabled=not rows, **once("add-question", add))
    return None
