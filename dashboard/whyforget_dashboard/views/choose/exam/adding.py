"""Adding to the exam: by marking memories, or from a file or log."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import polars as pl
import streamlit as st

from whyforget.caps.estimate import questions_in
from whyforget.caps.exam_edits import (
    MUST_FORGET,
    MUST_KEEP,
    draw_order,
    mark_of,
    merged,
    scopes_of,
    still_to_mark,
    with_drawn,
    with_mark,
    with_scopes,
    without_drawn,
    without_scopes,
)
from whyforget.caps.sweep import corrected, exact, fewest_questions
from whyforget.model.errors import Notice
from whyforget.model.exam import OMITS_THE_FORGOTTEN, Exam
from whyforget.model.memo import for_every_policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import Identity
from whyforget.model.text import count
from whyforget.policy.ranking import matching
from whyforget.read.exams import exam_bytes
from whyforget.read.logs import read_log
from whyforget.read.usage import questions_of
from whyforget.sources.opening import load_exam
from whyforget.study import Study
from whyforget_dashboard.state.study import has_unsaved_exam
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.editor import change, exam_of, question_scopes
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import ask_first, bound, download, once, uploader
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


def downloads(view: View, exam: Exam) -> None:
    saved = partial(setattr, view, "exam_downloaded", exam.fingerprint)
    download("Download TOML", lambda: exam_bytes(exam), "exam.toml", on_click=saved)
    download("Download spreadsheet", lambda: exam_bytes(exam, spreadsheet=True), "exam.xlsx", on_click=saved)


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
    options = ReadOptions(top=study.options.top, map=study.options.map)
    exam, notices = (
        questions_in(study.store, read_log(file, options)) if is_log else (load_exam(file, options), ())
    )
    if len(study.store.scopes) > 1:
        exam = with_scopes(exam, scopes_of(exam, study.store, study.scope))
    return without_scopes(exam) if is_log and list(study.store.scopes) == [""] else exam, list(notices)


def _log_questions(study: Study) -> Exam | None:
    """A question for each search in the log that has one."""
    if study.store.searches is None:
        return study.store.asked
    hits = study.store.searches.drop_nulls("question")
    key = "log questions", study.store.fingerprint
    found: Exam | None = study.memo(key, lambda: questions_of(hits, "log")) if hits.height else None
    return found
