"""Adding to the exam: by marking memories, or from a file or log."""

from functools import partial

import streamlit as st

from whyforget import Exam, Explanation, ReadOptions, Study, load_exam
from whyforget.caps import exam_edits as edits
from whyforget.caps.estimate import questions_in
from whyforget.caps.exam_edits import MUST_FORGET, MUST_KEEP, draw_order, still_to_mark
from whyforget.caps.sweep import exact, fewest_questions, stricter
from whyforget.model.exam import OMITS_THE_FORGOTTEN
from whyforget.model.memo import for_every_policy
from whyforget.model.reading import Upload
from whyforget.model.record import Identity
from whyforget.model.text import count
from whyforget.policy.ranking import matching
from whyforget.read.logs import read_log
from whyforget.read.usage import questions_of
from whyforget_dashboard.state.study import has_unsaved_exam, of_memories
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.editor import change, changes, exam_of, question_scopes
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import REPLACING, ask_first, bound, keep, once, uploader
from whyforget_dashboard.widgets.mask import redactor

MOST_SHOWN = 8
_EFFECTS = {
    None: "A mark adds a critical question to the exam. It does not pin or delete.",
    MUST_KEEP: "A critical question of the exam fails unless this memory is retrievable. It is not pinned.",
    MUST_FORGET: "A critical question of the exam fails if this memory is retrievable. It is not deleted.",
}


def _mark_control(view: View, study: Study, memory: Identity, content: str, key: str) -> str | None:
    mark = edits.mark_of(exam_of(study), memory)
    chosen = bound(f"mark-{key}", mark, lambda new: change(view, edits.with_mark, memory, content, new))
    marks = [MUST_KEEP, MUST_FORGET]
    st.segmented_control(
        "In the exam", marks, format_func=str.capitalize, label_visibility="collapsed", **chosen
    )
    return mark


def mark_panel(view: View, study: Study, memory: Explanation) -> None:
    """The control, and what its mark does to the exam."""
    show.text(_EFFECTS[_mark_control(view, study, (memory.scope, memory.id), memory.content, "explained")])


def mark_a_memory(view: View, study: Study) -> None:
    words = st.text_input("Find the memory", placeholder="Words or an id")
    if not words.strip():
        show.text(_EFFECTS[None], "note")
        return
    found = matching(study.ranking.memories, words).select("scope", "id", "content")
    for scope, id, content in found.head(MOST_SHOWN).iter_rows():
        text, control = st.columns([3, 2], vertical_alignment="center")
        text.html(show.paragraph((f"{scope}: " if study.scope is None else "") + redactor().text(content)))
        with control:
            _mark_control(view, study, (scope, id), content, str(hash((scope, id))))
    if found.is_empty():
        show.text("No memory matches. Try fewer words.")
    elif found.height > MOST_SHOWN:
        show.text(f"The first {MOST_SHOWN} of {found.height:,}. Add words or choose a user.", "note")


def random_draw(view: View, study: Study) -> None:
    marks: dict[Identity, bool] = st.session_state.setdefault(f"drawn {study.store.fingerprint}", {})
    not_needed = [memory for memory, needed in marks.items() if not needed]
    left = still_to_mark(of_memories(study, draw_order), exam_of(study), not_needed)
    drawn = None if left.is_empty() else left.row(0)

    def mark(needed: bool) -> None:
        marks[scope, id] = needed
        if needed:
            change(view, edits.with_drawn, (scope, id), content)

    def undo() -> None:
        if marks and (last := marks.popitem())[1]:
            change(view, edits.without_drawn, last[0])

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
            st.button("Needed", **once("needed", partial(mark, True)))
            st.button("Not needed", **once("not-needed", partial(mark, False)))
        st.button("Undo", type="tertiary", disabled=not marks, **once("undo-draw", undo))
    _progress(study)


def _progress(study: Study) -> None:
    if study.target == 1:
        show.text("No sample can certify a target of 100%. Lower it under Answer.", "note")
        return
    grading = None if None in question_scopes(study).values() else study.grading
    sampled = grading.questions.filter("has_needs", critical=False).height if grading else 0
    fewest = fewest_questions(exact(study.target), stricter(study.confidence, study.policy.compared))
    st.progress(
        min(1.0, sampled / fewest), f"{sampled:,} drawn or logged. A certificate takes at least {fewest:,}."
    )


def import_files(view: View, study: Study) -> None:
    if logged := _log_questions(study):
        label = f"Add the log's {count(len(logged.questions), 'question')} to the exam"
        st.button(label, **changes(view, "add-logged", edits.merged, logged))
    replaces = st.toggle("Replace the exam instead of adding to it")
    options = ReadOptions(top=study.options.top, map=study.options.map)

    def take(new: Exam) -> None:
        if len(study.store.scopes) > 1:
            new = edits.with_scopes(new, edits.scopes_of(new, study.store, study.scope))
        answers = {"Replace the exam": partial(change, view, lambda _: new)} if replaces else {}
        answers["Add to it"] = partial(change, view, edits.merged, new)
        ask_first(view, REPLACING.format("exam") * (replaces and has_unsaved_exam(view)), answers)

    def take_log(files: list[Upload]) -> None:
        new, notices = questions_in(study.store, read_log(files[0], options))
        keep("log notices", [notice for notice in notices if notice.kind != "log-omits-forgotten"])
        take(edits.without_scopes(new) if list(study.store.scopes) == [""] else new)

    exam, log = st.columns(2)
    with exam:
        uploader("Exam to import", lambda files: take(load_exam(files[0], options)))
        show.text("TOML, JSON or a spreadsheet with a row for each question.", "note")
    with log:
        uploader("Retrieval log", take_log)
        show.text(f"Questions, with the ids that reached the prompt. {OMITS_THE_FORGOTTEN}", "note")
    show.notices(st.session_state.pop("log notices", ()))


@for_every_policy
def _log_questions(study: Study) -> Exam | None:
    """A question for each search in the log that has one."""
    if study.store.searches is None:
        return study.store.asked
    hits = study.store.searches.drop_nulls("question")
    return questions_of(hits, "log") if hits.height else None
