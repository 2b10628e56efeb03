"""Explore: drag the cap, and see who is forgotten and why."""

import streamlit as st

from whyforget.analysis.fleet import is_fleet
from whyforget.exam.grading import NO_LANGUAGE_MODEL
from whyforget.policy.explain import at_the_cut
from whyforget_dashboard import live, show
from whyforget_dashboard.study import Study, store_of, study_of
from whyforget_dashboard.suggestion import suggest_a_policy
from whyforget_dashboard.view import View, current_view
from whyforget_dashboard.views.explore.fleet import fleet_view
from whyforget_dashboard.views.explore.memories import chosen_why, memory_table
from whyforget_dashboard.views.explore.question import question_recall
from whyforget_dashboard.views.explore.signals import last_moves, signal_weights


def page() -> None:
    view = current_view()
    store = store_of(view)
    if is_fleet(store) and view.scope not in store.scopes:
        fleet_view(view, study_of(view, every_scope=True))
    else:
        _one_scope(view, study_of(view))


def _one_scope(view: View, study: Study) -> None:
    is_stored = view.memory is not None and (study.ranking.memories["id"] == view.memory).any()
    explained = view.memory if is_stored else at_the_cut(study.plan)
    live.verdict(study, explained)
    cap, weights, why = st.columns([1.08, 1, 1], gap="medium")
    with cap:
        live.cap_slider(view, study)
    with weights:
        question_recall(view, study)
        signal_weights(view, study)
        suggest_a_policy(view, study)
        last_moves(study)
    with why:
        chosen_why(view, study, explained)
    show.notices([*study.plan.notices, *(study.grading.notices if study.grading else ())])
    if study.grading is not None:
        show.text(NO_LANGUAGE_MODEL, "note")
    memory_table(study)
