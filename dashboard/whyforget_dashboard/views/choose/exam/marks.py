"""Marking one memory must-keep or must-forget."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.model.exam_edits import MUST_FORGET, MUST_KEEP, mark_of, with_mark
from whyforget.model.record import Identity
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.current import change, exam_of
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.mask import redactor

MOST_SHOWN = 8
_EFFECTS = {
    None: "A mark adds a critical question to the exam. It does not pin or delete.",
    MUST_KEEP: "A critical question of the exam fails unless this memory is retrievable. It is not pinned.",
    MUST_FORGET: "A critical question of the exam fails if this memory is retrievable. It is not deleted.",
}


def mark_control(view: View, study: Study, memory: Identity, key: str) -> None:
    def choose(mark: str | None) -> None:
        found = study.store.records.filter(pl.col("scope") == memory[0], pl.col("id") == memory[1])
        change(view, lambda exam: with_mark(exam, memory, found["content"][0], mark))

    st.segmented_control(
        "In the exam",
        [MUST_KEEP, MUST_FORGET],
        format_func=lambda mark: mark.capitalize(),
        label_visibility="collapsed",
        **bound(f"mark-{key}", mark_of(exam_of(study), memory), choose),
    )


def mark_panel(view: View, study: Study, memory: Identity) -> None:
    """The control, and what its mark does to the exam."""
    mark_control(view, study, memory, "explained")
    show.text(_EFFECTS[mark_of(exam_of(study), memory)])


def mark_a_memory(view: View, study: Study) -> None:
    words = st.text_input("Find the memory", placeholder="Words or an id")
    if not words.strip():
        return show.text(_EFFECTS[None], "note")
    found = study.memories_with(words)
    for scope, id, content in found.head(MOST_SHOWN).iter_rows():
        text, control = st.columns([3, 2], vertical_alignment="center")
        with text:
            show.text((f"{scope}: " if study.scope is None else "") + redactor().text(content))
        with control:
            mark_control(view, study, (scope, id), str(hash((scope, id))))
    if found.is_empty():
        show.text("No memory matches. Try fewer words.")
    elif found.height > MOST_SHOWN:
        show.text(f"The first {MOST_SHOWN} of {found.height:,}. Add words or choose a user.", "note")
    return None
