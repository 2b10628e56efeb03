"""One memory's explanation and the question in view, as any page shows them."""

import streamlit as st

from whyforget import Explanation, Study
from whyforget.model.text import quote
from whyforget.present.charts.waterfall import waterfall
from whyforget_dashboard.frames import offered_questions
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, pick
from whyforget_dashboard.widgets.mask import redactor

MOST_NOTES = 3
"""More would run off the screen, so they fold away."""


def show_why(explanation: Explanation) -> None:
    memory = quote(explanation.content, 130)
    said = " ".join(filter(None, (explanation.sentence, explanation.tie_break, explanation.fade_sentence)))
    tied = explanation.line.content if explanation.line and explanation.tie_break else None
    st.html(
        show.paragraph(memory, "memory")
        + show.paragraph(said)
        + _in_full(memory + said, explanation.content, tied, explanation.successor)
        + ("" if explanation.rank is None else waterfall(explanation))
        + show.paragraph(explanation.remedy_sentence)
    )


def _in_full(said: str, *texts: str | None) -> str:
    """Folded away, those of the texts that `said` cuts short."""
    quoted = [quote(text, 10 * len(text)) for text in texts if text]  # hidden characters are spelt out
    cut = "".join(show.paragraph(text) for text in quoted if text not in said)
    return f"<details><summary>Read in full</summary>{cut}</details>" if cut and not redactor().on else ""


def show_evidence(explanation: Explanation) -> None:
    """The small print, which comes after any controls."""
    if explanation.rank is None:
        return
    rival = ""
    if (line := explanation.line) and line.content and not explanation.tie_break:
        said = f"The {line.kind} is {quote(line.content, 60)}. No tie-break was needed."
        rival = show.paragraph(said, "note") + _in_full(said, line.content)
    terms = [*explanation.terms, *filter(None, [explanation.decay])]
    notes = [f"{term.label.capitalize()}: {term.evidence}." for term in terms if term.evidence and term.value]
    if len(notes) > MOST_NOTES:
        listed = "".join(show.paragraph(note, "note") for note in notes)
        evidence = f"<details><summary>The evidence for each step</summary>{listed}</details>"
    else:
        evidence = show.paragraph(" ".join(notes), "note")
    if rival or notes:
        st.html(rival + evidence)


def asked_question(view: View, study: Study) -> str:
    """As typed, or else the exam's."""
    if isinstance(view.question, str):
        return view.question
    texts = {number: text for text, number in offered_questions(study).items()}
    return texts.get(view.question or 0, next(iter(texts.values()), ""))


def question_box(view: View, study: Study, placeholder: str = "Type a question") -> None:
    offered, text = offered_questions(study), asked_question(view, study)
    numbers = {redactor().text(asked): number for asked, number in offered.items()}
    shown = redactor().text(text) if text in offered else text
    tie = bound("question", shown or None, lambda new: setattr(view, "question", numbers.get(new, new)))
    options = dict.fromkeys(filter(None, [*numbers, shown]))
    pick("Question", options, tie, placeholder=placeholder, accept_new_options=True)
