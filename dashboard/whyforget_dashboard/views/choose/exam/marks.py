"""Marking one memory must-keep or must-forget."""

from collections.abc import Collection

import polars as pl
import streamlit as st

from whyforget.caps.exam_edits import MUST_FORGET, MUST_KEEP, mark_of, with_drawn, with_mark, without_drawn
from whyforget.caps.labelling import draw_order, still_to_mark
from whyforget.caps.sweep import corrected, exact, fewest_questions
from whyforget.model.exam import Exam
from whyforget.model.memo import for_every_policy
from whyforget.model.record import Identity
from whyforget.policy.ranking import matching
from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.current import change, exam_of, question_scopes
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, once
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
    found = matching(study.ranking.memories, words).select("scope", "id", "content")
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


def random_draw(view: View, study: Study) -> None:
    marks: dict[Identity, bool] = st.session_state.setdefault(f"drawn {study.store.fingerprint}", {})
    drawn = _draw(study, [memory for memory, needed in marks.items() if not needed])

    def mark(memory: Identity, content: str, needed: bool) -> None:
        marks[memory] = needed
        if needed:
            change(view, lambda exam: with_drawn(exam, memory, content))

    def undo() -> None:
        if marks and (last := marks.popitem())[1]:
            change(view, lambda exam: without_drawn(exam, last[0]))

    show.text("Would the agent need this memory? It is drawn at random; its status is hidden on purpose.")
    with st.container(border=True, key="drawn"):
        if drawn is None:
            show.text("No live memory is left to mark. Import a retrieval log for more questions.")
        else:
            scope, id, content = drawn
            st.html(show.excerpt(content, 1500, "memory"))
            if len(study.store.scopes) > 1:
                show.text(f"User {scope}", "note")
    with st.container(horizontal=True):
        if drawn is not None:
            st.button("Needed", **once("needed", lambda: mark((scope, id), content, True)))
            st.button("Not needed", **once("not-needed", lambda: mark((scope, id), content, False)))
        st.button("Undo", type="tertiary", disabled=not marks, **once("undo-draw", undo))
    _progress(view, study)


def _progress(view: View, study: Study) -> None:
    if view.target == 1:
        show.text("No sample can certify a target of 100%. Lower it under Answer.", "note")
        return
    sampled, fewest = _sample_size(study)
    st.progress(
        min(1.0, sampled / fewest),
        f"{sampled:,} drawn or logged. A certificate takes at least {fewest:,}.",
    )


@for_every_policy
def _draw_order(study: Study) -> pl.DataFrame:
    return draw_order(study.ranking)


def _sample_size(study: Study) -> tuple[int, int]:
    """How many questions were drawn or logged, and the fewest that can certify a target below 1."""
    grading = None if None in question_scopes(study).values() else study.grading
    sampled = grading.questions.filter("has_needs", critical=False).height if grading else 0
    return sampled, fewest_questions(exact(study.target), corrected(study.confidence, study.policy.compared))


def _draw(study: Study, not_needed: Collection[Identity] = ()) -> tuple[str, str, str] | None:
    """The scope, id and text of the next random memory that is not marked yet."""
    left = still_to_mark(_draw_order(study), study.exam or Exam(), not_needed)
    return None if left.is_empty() else left.row(0)
