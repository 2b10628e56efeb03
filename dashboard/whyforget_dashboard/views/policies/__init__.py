"""Policies: how long each type of memory lasts, and what is recalled."""

from whyforget_dashboard.controls import section_chooser
from whyforget_dashboard.study import study_of
from whyforget_dashboard.view import current_view
from whyforget_dashboard.views.policies.lifespans import lifespans_section

SECTIONS = {
    "Lifespans": lifespans_section,
}


def page() -> None:
    view = current_view()
    SECTIONS[section_chooser(view, list(SECTIONS))](view, study_of(view))
