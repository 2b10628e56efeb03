"""Explore: drag the cap, and see who is forgotten and why."""

import streamlit as st

from whyforget.exam.grading import NO_LANGUAGE_MODEL
from whyforget.policy.explain import at_the_cut
from whyforget_dashboard import live, show
from whyforget_dashboard.study import study_of
from whyforget_dashboard.view import current_view
from whyforget_dashboard.views.explore.memories import chosen_why, memory_table
from whyforget_dashboard.views.explore.question import question_recall
from whyforget_dashboard.views.explore.signals import last_moves, signal_weights


def page() -> None:
    view = current_view()
    study = study_of(view)
    is_stored = view.memory is not None and (study.ranking.memories["id"] == view.memory).any()
    explained = view.memory if is_stored else at_the_cut(study.plan)
    live.verdict(study, explained)
    cap, weights, why = st.columns([1.08, 1, 1], gap="medium")
    with cap:
        live.cap_slider(view, study)
    with weights:
        question_recall(view, study)
        signal_weights(view, study)
        last_moves(study)
    with why:
        chosen_why(view, study, explained)
    show.notices([*study.plan.notices, *(study.grading.notices if study.grading else ())])
    if study.grading is not None:
        show.text(NO_LANGUAGE_MODEL, "note")
    memory_table(study)
