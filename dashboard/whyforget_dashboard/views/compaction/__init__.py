"""Compaction: which facts a summary of a summary loses."""

from whyforget_dashboard.controls import section_chooser
from whyforget_dashboard.study import study_of
from whyforget_dashboard.view import current_view
from whyforget_dashboard.views.compaction.lineage import lineage_section
from whyforget_dashboard.views.compaction.rules import ends_section, facts_section, summary_section
from whyforget_dashboard.views.compaction.summariser import summariser_section

SECTIONS = {
    "Which facts": facts_section,
    "Which end": ends_section,
    "Summary": summary_section,
    "Lineage": lineage_section,
    "Summariser": summariser_section,
}


def page() -> None:
    view = current_view()
    SECTIONS[section_chooser(view, list(SECTIONS))](view, study_of(view))
