"""Building an exam on the page, one way of adding at a time."""

from functools import partial

import streamlit as st

from whyforget import Study
from whyforget.caps.grading import label_memories
from whyforget.model.exam import UNTESTED_IS_NOT_SAFE
from whyforget.read.exams import exam_bytes
from whyforget_dashboard.state.study import has_unsaved_exam
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam import adding, editor
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part, download

WAYS = {
    "Must-keep rules": editor.must_keep_rules,
    "Random draw": adding.random_draw,
    "Type a question": editor.type_a_question,
    "Mark a memory": adding.mark_a_memory,
    "Import a file or log": adding.import_files,
    "Edit or remove": editor.edit_questions,
}


def exam_section(view: View, study: Study) -> None:
    ways, work, summary = st.columns([1, 3.6, 1.35], gap="medium")
    names = list(WAYS)
    way = ways.radio("Build the exam", names, **bound_to_part(view, "exam-way", names, names[0]))
    with work, st.container(key="exam-work"):
        if view.mask:
            show.needs_real_text("build or download the exam")
        else:
            editor.place_questions(view, study)
            WAYS[way](view, study)
    with summary, st.container(key="exam-summary", border=True):
        _summary(view, study)


def _summary(view: View, study: Study) -> None:
    exam = editor.exam_of(study)
    is_empty = not (exam.questions or exam.rules)
    show.text("No exam yet" if is_empty else exam.size, "heading")
    if None in editor.question_scopes(study).values():
        show.text("It cannot be graded until each question has a user.")
    else:
        counts = dict(label_memories(study.ranking, study.grading).value_counts().iter_rows())
        each = (f"{counts.get(label, 0):,} {label}" for label in ("needed", "replaced", "untested"))
        show.text(f"Memories: {', '.join(each)}.")
    show.text(UNTESTED_IS_NOT_SAFE, "note")
    if not is_empty and not view.mask:
        saved = partial(setattr, view, "exam_downloaded", exam.fingerprint)
        download("Download TOML", partial(exam_bytes, exam), "exam.toml", on_click=saved)
        download(
            "Download spreadsheet", partial(exam_bytes, exam, spreadsheet=True), "exam.xlsx", on_click=saved
        )
    if has_unsaved_exam(view):
        show.text("Not saved yet: download it, or Save to the workspace.", "note")
