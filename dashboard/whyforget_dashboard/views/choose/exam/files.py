"""The exam as a table and as a file."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.exam.building import merged, with_scopes, without_scopes
from whyforget.formats.exam_tables import exam_table
from whyforget.formats.exams import exam_toml, read_exam
from whyforget.formats.retrieval_log import OMITS_THE_FORGOTTEN, read_retrieval_log
from whyforget.formats.text.file import File
from whyforget.formats.writing import table_csv, table_xlsx
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.reading import Upload
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.current import change, exam_of
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import uploader


def downloads(exam: Exam) -> None:
    st.download_button("Download TOML", lambda: exam_toml(exam), "exam.toml", on_click="ignore")
    st.download_button(
        "Download spreadsheet", lambda: table_xlsx(exam_table(exam)), "exam.xlsx", on_click="ignore"
    )


def import_files(view: View, study: Study) -> None:
    replaces = st.toggle("Replace the exam instead of adding to it")

    def take(new: Exam) -> None:
        new = with_scopes(new, study.store, study.scope)
        change(view, lambda exam: new if replaces else merged(exam, new))

    def take_log(files: list[Upload]) -> None:
        new, notices = read_retrieval_log(File.read(files[0]))
        take(without_scopes(new) if list(study.store.scopes) == [""] else new)
        st.session_state["log notices"] = [n for n in notices if n.message != OMITS_THE_FORGOTTEN]

    exam, log = st.columns(2)
    with exam:
        uploader("Exam to import", lambda files: take(read_exam(File.read(files[0]))))
        show.text("TOML, JSON or a spreadsheet with a row for each question.", "note")
    with log:
        uploader("Retrieval log", take_log)
        show.text(f"Questions, with the ids that reached the prompt. {OMITS_THE_FORGOTTEN}", "note")
    show.notices(st.session_state.pop("log notices", ()))


def edit_table(view: View, study: Study) -> None:
    exam = exam_of(study)
    if not (exam.questions or exam.rules):
        show.text("The exam is empty. Start with the must-keep rules.")
        return
    with st.form(f"exam-table-{exam.fingerprint}", border=False):
        edited = st.data_editor(
            exam_table(exam),
            num_rows="dynamic",
            placeholder="",
            column_config={"critical": st.column_config.CheckboxColumn(default=True)},
            key=f"exam-rows-{exam.fingerprint}",
        )
        show.text(
            "To remove a row, tick its left edge and press Delete. Needs read m1; m2|m3: m1, and m2 or m3. "
            "Leave hand-picked questions critical, or the certificate will not hold.",
            "note",
        )
        if not st.form_submit_button("Save the changes", type="primary"):
            return
    try:
        view.exam = with_scopes(_exam_in(pl.DataFrame(edited)), study.store, study.scope)
    except InputError as error:
        show.error(error)
    else:
        st.rerun()


def _exam_in(table: pl.DataFrame) -> Exam:
    is_filled = pl.any_horizontal(pl.exclude("critical").cast(pl.String).fill_null("") != "")
    rows = table.filter(is_filled)
    return Exam() if rows.is_empty() else read_exam(File("exam table", table_csv(rows)))
