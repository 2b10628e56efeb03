"""Compaction: which facts a summary of a summary loses."""

import streamlit as st

from whyforget import File, Study
from whyforget.compaction.summariser import SummariserRun, read_run
from whyforget.model.text import count, quote
from whyforget.present.charts.compaction import loop_curves
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.transcript import TRANSCRIPT, WHICH_FACTS, has_transcript
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.compaction.lineage import lineage_section
from whyforget_dashboard.views.compaction.rules import facts_section, summary_section
from whyforget_dashboard.views.compaction.transcript import transcript_section
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import keep, section_chooser, uploader
from whyforget_dashboard.widgets.mask import redactor

_RUN = "summariser run"
_COMMAND = 'whyforget drift STORE --summariser "python summarise.py" -o result.json'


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
    show.answer(nothing, step="Choose another date, user or store in the bar above.")
    if view.as_of is not None:
        st.button("Go to the latest date", type="primary", on_click=setattr, args=(view, "as_of", None))


def _summariser(view: View, study: Study) -> None:
    """A saved run of the user's own summariser, on any store. The page shows it and runs nothing."""
    if run := st.session_state.get(_RUN):
        _result(run)
    else:
        detail = "It can be any program that reads text and prints a summary."
        show.answer("See what your own summariser loses.", detail, step="Run this, then open the result.")
        show.command(_COMMAND)
    uploader("Open a saved result", lambda files: keep(_RUN, read_run(File.read(files[0]))))


def _result(run: SummariserRun) -> None:
    show.answer(run.sentence, run.caveat, step="Choose a loop and a round.")
    chart, claims = st.columns([2, 3], gap="large")
    with chart:
        show.chart(loop_curves(run.naive.claims, run.rederived.claims, height=340), "summariser-curves")
        show.text(run.idempotence, "note")
        store, command = redactor().text(run.store), redactor().text(run.command, 200)
        show.text(f"From the store {store}, through: {command}", "note")
    with claims:
        left, right = st.columns(2)
        name = left.radio("Loop", list(run.loops), horizontal=True)
        number = right.slider("Round", 1, run.last_round, run.last_round) if run.last_round > 1 else -1
        held = run.loops[name].rounds[number]
        widths = {"claim": 290, "verdict": 75, "evidence": 300}
        show.table(run.claim_table(held), 4, columns=widths, height=318, row_height=70)  # so that cells wrap
        for sentence in held.invented:
            show.text(f"Invented: {quote(sentence, 300)}", "memory")
        if held.failing:
            failing = redactor().text(", ".join(held.failing), 300)
            show.text(f"The summary fails {count(len(held.failing), 'exam question')}: {failing}", "note")
        with st.expander("The summary itself"):
            st.text(redactor().text(held.text))


SECTIONS = {
    TRANSCRIPT: transcript_section,
    WHICH_FACTS: facts_section,
    "Summary": summary_section,
    "Lineage": lineage_section,
    "Summariser": _summariser,
}
