"""One memory's explanation, as any page shows it."""

import streamlit as st

from whyforget.charts.waterfall import steps_of, waterfall
from whyforget.model.text import join_and, quote
from whyforget.policy.explain import Explanation
from whyforget_dashboard import mask, show

MOST_NOTES = 3
"""More would run off the screen, so they fold away."""


def show_why(explanation: Explanation, key: str) -> None:
    show.text(quote(explanation.content, 130), "memory")
    show.text(
        " ".join(filter(None, (explanation.sentence, explanation.tie_break, explanation.fade_sentence)))
    )
    if explanation.rank is None:
        return
    show.chart(waterfall(explanation, height=min(250, 76 + 40 * len(steps_of(explanation)))), key)
    if explanation.remedies:
        show.text(explanation.remedy_sentence)
    if (line := explanation.line) and line.content and not explanation.tie_break:
        show.text(f"The {line.kind} is {quote(line.content, 60)}. No tie-break was needed.", "note")
    terms = [*explanation.terms, *filter(None, [explanation.decay])]
    notes = [f"{term.label.capitalize()}: {term.evidence}." for term in terms if term.evidence and term.value]
    if mask.is_masked():
        notes = []  # evidence quotes the memory's words
    if explanation.absent:
        notes.append(f"Absent from the store, so not counted: {join_and(explanation.absent)}.")
    if len(notes) > MOST_NOTES:
        with st.expander("The evidence for each step", key=f"{key}-evidence", type="compact"):
            for note in notes:
                show.text(note, "note")
    elif notes:
        show.text(" ".join(notes), "note")
