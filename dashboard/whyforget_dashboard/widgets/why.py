"""One memory's explanation, as any page shows it."""

import streamlit as st

from whyforget.api.asking import Explanation, Why
from whyforget.model.text import join_and, quote
from whyforget.present.charts.waterfall import waterfall
from whyforget_dashboard.widgets import show

MOST_NOTES = 3
"""More would run off the screen, so they fold away."""


def show_why(explanation: Explanation) -> None:
    sentences = (explanation.sentence, explanation.tie_break, explanation.fade_sentence)
    st.html(
        show.paragraph(quote(explanation.content, 130), "memory")
        + show.paragraph(" ".join(filter(None, sentences)))
        + ("" if explanation.rank is None else waterfall(explanation))
        + show.paragraph(explanation.remedy_sentence)
    )


def show_evidence(explanation: Why) -> None:
    """The small print, which comes after any controls."""
    if explanation.rank is None:
        return
    rival = ""
    if (line := explanation.line) and line.content and not explanation.tie_break:
        rival = f"The {line.kind} is {quote(line.content, 60)}. No tie-break was needed."
    terms = [*explanation.terms, *filter(None, [explanation.decay])]
    notes = [f"{term.label.capitalize()}: {term.evidence}." for term in terms if term.evidence and term.value]
    if explanation.absent:
        notes.append(f"Absent for this memory, so not counted: {join_and(explanation.absent)}.")
    if len(notes) > MOST_NOTES:
        listed = "".join(show.paragraph(note, "note") for note in notes)
        evidence = f"<details><summary>The evidence for each step</summary>{listed}</details>"
    else:
        evidence = show.paragraph(" ".join(notes), "note")
    if rival or notes:
        st.html(show.paragraph(rival, "note") + evidence)
