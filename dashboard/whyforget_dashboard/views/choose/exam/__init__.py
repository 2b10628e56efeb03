"""Building an exam on the page, one way of adding at a time."""

import streamlit as st

from whyforget.model.exam import UNTESTED_IS_NOT_SAFE
from whyforget.study import Study
from whyforget_dashboard.state.study import has_unsaved_exam
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.adding import downloads, import_files, mark_a_memory, random_draw
from whyforget_dashboard.views.choose.exam.editor import (
    coverage,
    edit_questions,
    exam_of,
    must_keep_rules,
    place_questions,
    type_a_question,
)
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part
from whyforget_dashboard.widgets.mask import redactor

WAYS = {
    "Must-keep rules": must_keep_rules,
    "Random draw": random_draw,
    "Type a question": type_a_question,
    "Mark a memory": mark_a_memory,
    "Import a file or log": import_files,
    "Edit or remove": edit_questions,
}


def exam_section(view: View, study: Study) -> None:
    ways, work, summary = st.columns([1, 3.6, 1.35], gap="medium")
    names = list(WAYS)
    way = ways.radio("Build the exam", names, **bound_to_part(view, "exam-way", names, names[0]))
    with work, st.container(key="exam-work"):
        if view.mask:
            show.needs_real_text("build or download the exam")
        else:
            place_questions(view, study)
            WAYS[way](view, study)
    with summary, st.container(key="exam-summary", border=True):
        _summary(view, study)


def _summary(view: View, study: Study) -> None:
    exam = exam_of(study)
    is_empty = not (exam.questions or exam.rules)
    show.text("No exam yet" if is_empty else exam.size, "heading")
    show.text(coverage(study))
    show.text(UNTESTED_IS_NOT_SAFE, "note")
    if not is_empty and not redactor().on:
        downloads(view, exam)
    if has_unsaved_exam(view):
        show.text("Not saved yet: download it, or Save to the workspace.", "note")
