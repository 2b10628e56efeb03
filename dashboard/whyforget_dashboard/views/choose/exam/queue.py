"""Randomly drawn memories, to mark as needed or not. Nothing here may show how one is ranked."""

import streamlit as st

from whyforget.api.study import Study
from whyforget.model.exam_edits import with_drawn, without_drawn
from whyforget.model.record import Identity
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.current import change
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import once


def random_draw(view: View, study: Study) -> None:
    marks: dict[Identity, bool] = st.session_state.setdefault(f"drawn {study.store.fingerprint}", {})
    drawn = study.draw([memory for memory, needed in marks.items() if not needed])

    def mark(memory: Identity, content: str, needed: bool) -> None:
        marks[memory] = needed
        if needed:
            change(view, lambda exam: with_drawn(exam, memory, content))

    def undo() -> None:
        if marks and (last := marks.popitem())[1]:
            change(view, lambda exam: without_drawn(exam, last[0]))

    show.text("Would the agent need this memory? It is drawn at random; its status is hidden on purpose.")
    with st.container(border=True, key="drawn"):
        if drawn is None:
            show.text("No live memory is left to mark. Import a retrieval log for more questions.")
        else:
            scope, id, content = drawn
            st.html(show.excerpt(content, 1500, "memory"))
            if len(study.store.scopes) > 1:
                show.text(f"User {scope}", "note")
    with st.container(horizontal=True):
        if drawn is not None:
            st.button("Needed", **once("needed", lambda: mark((scope, id), content, True)))
            st.button("Not needed", **once("not-needed", lambda: mark((scope, id), content, False)))
        st.button("Undo", type="tertiary", disabled=not marks, **once("undo-draw", undo))
    _progress(view, study)


def _progress(view: View, study: Study) -> None:
    if view.target == 1:
        show.text("No sample can certify a target of 100%. Lower it under Answer.", "note")
        return
    sampled, fewest = study.sample_size()
    st.progress(
        min(1.0, sampled / fewest),
        f"{sampled:,} drawn or logged. A certificate takes at least {fewest:,}.",
    )
