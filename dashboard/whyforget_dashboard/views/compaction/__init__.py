"""Compaction: which facts a summary of a summary loses."""

import streamlit as st

from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.transcript import TRANSCRIPT, WHICH_FACTS, has_transcript
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.compaction.lineage import lineage_section
from whyforget_dashboard.views.compaction.rules import facts_section, summary_section
from whyforget_dashboard.views.compaction.summariser import summariser_section
from whyforget_dashboard.views.compaction.transcript import transcript_section
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import section_chooser

SECTIONS = {
    TRANSCRIPT: transcript_section,
    WHICH_FACTS: facts_section,
    "Summary": summary_section,
    "Lineage": lineage_section,
    "Summariser": summariser_section,
}


def _opening(view: View) -> str:
    return TRANSCRIPT if has_transcript(view) else WHICH_FACTS


def is_on_transcript(view: View) -> bool:
    return (view.section if view.section in SECTIONS else _opening(view)) == TRANSCRIPT


def page() -> None:
    view = current_view()
    study = study_of(view)
    section = SECTIONS[section_chooser(view, list(SECTIONS), _opening(view))]
    if section not in (facts_section, summary_section) or study.ranking.live_count:
        section(view, study)
        return
    nothing = "No memory of this user is live on this date, so there is nothing to compact."
    show.answer(nothing, "Choose another date, user or store in the bar above.")
    if view.as_of is not None:
        st.button("Go to the latest date", type="primary", on_click=setattr, args=(view, "as_of", None))
