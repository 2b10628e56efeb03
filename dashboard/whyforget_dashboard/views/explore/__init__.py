"""Explore: drag the cap, and see who is forgotten and why."""

import streamlit as st

from whyforget.analysis.fleet import is_fleet
from whyforget.api.study import Study
from whyforget.exam.grading import NO_LANGUAGE_MODEL
from whyforget_dashboard.state.study import store_of, study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.explore.fleet import fleet_view
from whyforget_dashboard.views.explore.memories import (
    chosen_explanation,
    chosen_why,
    memory_table,
    offered_memories,
)
from whyforget_dashboard.views.explore.question import question_frames
from whyforget_dashboard.views.explore.signals import last_moves, show_moves, signal_weights
from whyforget_dashboard.widgets import live, show
from whyforget_dashboard.widgets.questions import question_box
from whyforget_dashboard.widgets.suggestion import reason_to_switch, suggest_a_policy


def page() -> None:
    view = current_view()
    store = store_of(view)
    if is_fleet(store) and view.scope not in store.scopes:
        fleet_view(view, study_of(view, every_scope=True))
    else:
        _one_scope(view, study_of(view))


def _one_scope(view: View, study: Study) -> None:
    explanation, moved = chosen_explanation(view, study), last_moves(study)
    stops, recall = live.scope_stops(view, study), question_frames(view, study)
    notices = [*study.plan().notices, *(study.grading.notices if study.grading else ())]
    offered_memories(study)
    reason_to_switch(study)
    live.verdict(study, explanation.id if explanation else None)
    cap, weights, why = st.columns([1.08, 1, 1], gap="medium")
    with cap:
        live.cap_slider(view, stops)
    with weights:
        live.weight_slider(view, recall)
        question_box(view, study)
        signal_weights(view, study)
        suggest_a_policy(view, study)
        show_moves(moved)
    with why:
        chosen_why(view, study, explanation)
    show.notices(notices)
    if study.grading is not None:
        show.text(NO_LANGUAGE_MODEL, "note")
    memory_table(study)
