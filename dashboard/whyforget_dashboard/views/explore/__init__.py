"""Explore: drag the cap, and see who is forgotten and why."""

import streamlit as st

from whyforget.enforcement.status import held_sentence
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget_dashboard.frames import question_frames
from whyforget_dashboard.state.study import is_fleet, study_of
from whyforget_dashboard.state.view import current_view
from whyforget_dashboard.views.explore.fleet import fleet_view
from whyforget_dashboard.views.explore.memories import chosen_why, memory_table, simulated_why
from whyforget_dashboard.views.explore.signals import adjust, show_moves
from whyforget_dashboard.widgets import live, show
from whyforget_dashboard.widgets.fitting import offer_to_fit
from whyforget_dashboard.widgets.suggestion import suggest_a_policy
from whyforget_dashboard.widgets.why import asked_question, question_box


def page() -> None:
    view = current_view()
    study = study_of(view)
    if is_fleet(study) and view.scope not in study.store.scopes:
        return fleet_view(view, study.replace(scope=None))

    explained = simulated_why(study, view.memory)
    live.verdict(study, explained.id if explained else None)
    controls, picture, why = st.columns([0.86, 1.62, 1], gap="small")
    with controls:
        live.cap_slider(view, study)
        if held := held_sentence(study):
            show.text(held, "note")
        if not study.ranking.cuts_a_file:  # such an agent loads its file, and searches nothing
            live.weight_slider(view, question_frames(study, asked_question(view, study)[0]))
            question_box(view, study)
    with picture:
        suggest_a_policy(view, study)
        live.memory_map(view, study)
        adjust(view, study, explained)
        show_moves(study)
    with why:
        chosen_why(view, study, explained)
    offer_to_fit(view, study)
    show.notices(study.notices)
    if study.grading is not None:
        show.text(NO_LANGUAGE_MODEL, "note")
    return memory_table(study)
