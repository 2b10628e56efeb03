"""Policies: how long each type of memory lasts, and what is recalled."""

from whyforget_dashboard.controls import section_chooser
from whyforget_dashboard.study import study_of
from whyforget_dashboard.view import current_view
from whyforget_dashboard.views.policies.lifespans import lifespans_section
from whyforget_dashboard.views.policies.recall import recall_section
from whyforget_dashboard.views.policies.time import time_section
from whyforget_dashboard.views.policies.what_if import what_if_section

SECTIONS = {
    "Lifespans": lifespans_section,
    "Time": time_section,
    "What if": what_if_section,
    "Recall": recall_section,
}


def page() -> None:
    view = current_view()
    SECTIONS[section_chooser(view, list(SECTIONS))](view, study_of(view))
