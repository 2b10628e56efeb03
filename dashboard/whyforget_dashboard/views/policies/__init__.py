"""Policies: which keeps the most, how long each type of memory lasts, and what is recalled."""

from functools import partial

import streamlit as st

from whyforget_dashboard.state.study import store_of, study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.policies.compare import compare_section
from whyforget_dashboard.views.policies.lifespans import lifespans_section
from whyforget_dashboard.views.policies.recall import recall_section
from whyforget_dashboard.widgets.controls import download, section_chooser

SECTIONS = {"Compare": compare_section, "Lifespans": lifespans_section, "Recall": recall_section}


def spans_scopes(view: View) -> bool:
    """Only Compare, the first section, can show every scope at once."""
    return view.section == "Compare" or view.section not in SECTIONS


def page() -> None:
    view = current_view()
    every_scope = spans_scopes(view) and view.scope not in store_of(view).scopes
    study = study_of(view, every_scope=every_scope)
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        section = section_chooser(view, list(SECTIONS))
        policy = partial(study.export, "policy.toml")
        download("Download the policy", policy, "policy.toml", on_click="ignore", disabled=view.mask)
    SECTIONS[section](view, study)
