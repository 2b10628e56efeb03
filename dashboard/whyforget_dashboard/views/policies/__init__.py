"""Policies: which keeps the most, how long each type of memory lasts, and what is recalled."""

from whyforget_dashboard.state.study import store_of, study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.policies.compare import compare_section
from whyforget_dashboard.views.policies.lifespans import lifespans_section
from whyforget_dashboard.views.policies.recall import recall_section
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import download, section_chooser

SECTIONS = {"Compare": compare_section, "Lifespans": lifespans_section, "Recall": recall_section}


def spans_scopes(view: View) -> bool:
    """Only Compare, the first section, can show every scope at once."""
    return view.section == "Compare" or view.section not in SECTIONS


def page() -> None:
    view = current_view()
    every_scope = spans_scopes(view) and view.scope not in store_of(view).scopes
    study = study_of(view, every_scope=every_scope)
    with show.row(horizontal_alignment="distribute"):
        section = section_chooser(view, list(SECTIONS))
        download("Download the policy", lambda: study.export("policy.toml"), "policy.toml")
    SECTIONS[section](view, study)
