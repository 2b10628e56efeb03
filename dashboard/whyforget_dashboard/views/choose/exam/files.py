"""The exam as a file."""

from functools import partial
from pathlib import Path

import streamlit as st

from whyforget.api.logs import questions_in
from whyforget.caps.exam_edits import merged, scopes_of, with_scopes, without_scopes
from whyforget.model.errors import Notice
from whyforget.model.exam import OMITS_THE_FORGOTTEN, Exam
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.text import count
from whyforget.read.exams import exam_bytes
from whyforget.read.logs import read_log
from whyforget.read.usage import questions_of
from whyforget.sources.opening import load_exam
from whyforget.study import Study
from whyforget_dashboard.state.study import has_unsaved_exam
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.current import change
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.asking import ask_first
from whyforget_dashboard.widgets.controls import download, uploader


def downloads(exam: Exam) -> None:
    download("Download TOML", lambda: exam_bytes(exam), "exam.toml", on_click="ignore")
    download(
        "Download spreadsheet", lambda: exam_bytes(exam, spreadsheet=True), "exam.xlsx", on_click="ignore"
    )


def import_files(view: View, study: Study) -> None:
    if logged := _log_questions(study):
        label = f"Add the log's {count(len(logged.questions), 'question')} to the exam"
        st.button(label, on_click=change, args=(view, lambda exam: merged(exam, logged)))
    replaces = st.toggle("Replace the exam instead of adding to it")

    def take(files: list[Upload], is_log: bool = False) -> None:
        new, notices = _read_exam(study, files[0], is_log=is_log)
        st.session_state["log notices"] = [n for n in notices if n.message != OMITS_THE_FORGOTTEN]
        add = partial(change, view, lambda exam: merged(exam, new))
        if not replaces:
            return add()
        question = "The exam in view has edits that are not saved. Replace it with the file?"
        answers = {"Replace the exam": partial(change, view, lambda _: new), "Add to it": add}
        return ask_first(view, question if has_unsaved_exam(view) else "", answers)

    exam, log = st.columns(2)
    with exam:
        uploader("Exam to import", take)
        show.text("TOML, JSON or a spreadsheet with a row for each question.", "note")
    with log:
        uploader("Retrieval log", partial(take, is_log=True))
        show.text(f"Questions, with the ids that reached the prompt. {OMITS_THE_FORGOTTEN}", "note")
    show.notices(st.session_state.pop("log notices", ()))


def _read_exam(study: Study, file: str | Path | Upload, *, is_log: bool = False) -> tuple[Exam, list[Notice]]:
    """An exam file or retrieval log, with its questions' scopes fitted to this store, and notes."""
    options = ReadOptions(top=study.options.top)
    exam, notices = questions_in(study.store, read_log(file), options) if is_log else (load_exam(file), ())
    if len(study.store.scopes) > 1:
        exam = with_scopes(exam, scopes_of(exam, study.store.holding(study.scope, exam), study.scope))
    return without_scopes(exam) if is_log and list(study.store.scopes) == [""] else exam, list(notices)


def _log_questions(study: Study) -> Exam | None:
    """A question for each search in the log that has one."""
    if study.store.searches is None:
        return study.store.asked
    hits = study.store.searches.drop_nulls("question")
    key = "log questions", study.store.fingerprint
    found: Exam | None = study.memo(key, lambda: questions_of(hits, "log")) if hits.height else None
    return found
