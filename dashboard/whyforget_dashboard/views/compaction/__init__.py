"""Compaction: what a summary of a summary loses."""

import streamlit as st

from whyforget.charts.drift import drift_curves
from whyforget.compaction.loops import DROP_RULES, drift
from whyforget_dashboard import show
from whyforget_dashboard.address import MOST_ROUNDS
from whyforget_dashboard.controls import bound_to_view
from whyforget_dashboard.study import study_of
from whyforget_dashboard.view import current_view


def page() -> None:
    view = current_view()
    result = drift(study_of(view).ranking, keep=view.keep, rounds=view.rounds, drop=view.drop)
    detail = "Naive compacts the last round's summary. Re-derived compacts the original memories every time."
    show.answer(result.sentence, detail)
    controls, chart = st.columns([1, 2], gap="large")
    with controls:
        st.slider("Keep ratio", 0.05, 1.0, step=0.05, **bound_to_view(view, "keep"))
        st.slider("Rounds", 1, MOST_ROUNDS, **bound_to_view(view, "rounds"))
        ends = {"tail": "the tail (newest)", "head": "the head (oldest)"}
        st.radio("Drop", list(DROP_RULES), format_func=ends.__getitem__, **bound_to_view(view, "drop"))
        show.text("What naive compaction still holds", "heading")
        st.dataframe(result.naive.rounds[-1].select(claim="content").head(1000), height=220)
    with chart:
        show.chart(drift_curves(result, height=480), "drift")
