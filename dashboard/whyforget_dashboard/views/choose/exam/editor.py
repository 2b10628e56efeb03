"""The exam being built, and editing its questions and must-keep rules."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.caps import exam_edits as edits
from whyforget.caps.verdict import RuleReach
from whyforget.model.exam import Contains, Exam, MustKeep, Question, Reference
from whyforget.model.memo import for_every_cap
from whyforget.model.secrets import without_secrets
from whyforget.model.text import count, quote, shorten
from whyforget.policy.ranking import matching
from whyforget_dashboard.state.study import of_ranking, study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import as_meant, ask_first, attempt, bound, keep, once, pick

MOST_OFFERED = 300
_PLACE = "question edited"
_FIELDS = {"contains": "Words", "topics": "Topics", "types": "Types"}


def exam_of(study: Study) -> Exam:
    return study.exam or Exam()


def change(view: View, edit: Callable[..., Exam], *arguments: Any, **named: Any) -> None:
    """For callbacks: the exam becomes `edit(exam, *arguments)`. Bad input is reported instead."""
    attempt(lambda: setattr(view, "exam", edit(exam_of(study_of(view)), *arguments, **named)))


def changes(view: View, key: str, edit: Callable[..., Exam], *arguments: Any) -> dict[str, Any]:
    """Keyword arguments for a button that makes a `change`, once."""
    return once(key, partial(change, view, edit, *arguments))


@for_every_cap
def question_scopes(study: Study) -> dict[Question, str | None]:
    """Whose each question is. None where nothing tells, and then the exam cannot be graded."""
    exam = exam_of(study)
    return dict(zip(exam.questions, edits.scopes_of(exam, study.store, study.scope), strict=True))


def place_questions(view: View, study: Study) -> None:
    """The way out for questions whose user nothing tells."""
    scopes = question_scopes(study)
    if not (open_ones := [question for question, scope in scopes.items() if scope is None]):
        return

    def give(user: str) -> None:
        change(view, edits.with_scopes, [user if one is None else one for one in scopes.values()])

    with show.row(border=True, key="no-user"):
        show.text(f"No user is known for {count(len(open_ones), 'question')}.")
        pick("Give them a user", study.store.scopes, bound("give-user", None, give), width=190)
        st.button("Remove them", **changes(view, "remove-open", edits.without_questions, open_ones))


def edit_questions(view: View, study: Study) -> None:
    exam, scopes = exam_of(study), question_scopes(study)
    if not (exam.questions or exam.rules):
        show.text("The exam is empty. Start with the must-keep rules.")
        return
    question = _chosen(exam.questions, scopes) if exam.questions else None
    if question is not None:
        _fields(view, study, question)
    with st.container(horizontal=True):
        if question is not None:
            st.button("Remove the question", **changes(view, "remove", edits.without_questions, [question]))
        answers = {"Remove it all": partial(change, view, lambda _: Exam())}
        asked = (view, f"Remove the whole exam ({exam.size})?", answers)
        st.button("Remove the exam", type="tertiary", on_click=ask_first, args=asked)


def _chosen(questions: Sequence[Question], scopes: dict[Question, str | None]) -> Question:
    names = [
        f"{number}. {shorten(one.text or one.id, 90)}" + (" (no user)" if scopes[one] is None else "")
        for number, one in enumerate(questions, 1)
    ]
    place: int = min(st.session_state.get(_PLACE, 0), len(names) - 1)
    picked = bound("edited", names[place], lambda name: keep(_PLACE, names.index(name)))
    st.selectbox("Question to edit", names, label_visibility="collapsed", **picked)
    return questions[place]


def _fields(view: View, study: Study, question: Question) -> None:
    def sets(field: str) -> Callable[[Any], None]:
        return lambda value: change(view, edits.with_changed, question, **{field: value})

    def field(name: str, shown: Any) -> dict[str, Any]:
        # Keyed by the question, so that a late edit cannot land on the next one.
        update = (lambda new: sets(name)(as_meant(new, question.text))) if name == "text" else sets(name)
        return bound(f"edit-{name}-{hash((question.scope, question.id))}", shown, update)

    with show.row(vertical_alignment="bottom"):
        st.text_input("Wording", **field("text", without_secrets(question.text)))
        if len(users := list(study.store.scopes)) > 1:
            scope = question_scopes(study)[question]
            users += [] if scope is None or scope in users else [scope]
            st.selectbox("User", users, index=None, placeholder="None", width=150, **field("scope", scope))
        words = st.text_input("Narrow the memories offered", placeholder="Words or an id", width=200)
        why = "Leave hand-picked questions critical, or the certificate will not hold."
        st.checkbox("Critical", help=why, **field("critical", question.critical))
    labels, more = _evidence_choices(study, question, words)
    by_label = {label: reference for reference, label in labels.items()}

    def picker(label: str, key: str, held: Sequence[Reference], update: Callable[[Any], None]) -> None:
        def picked(chosen: list[str]) -> None:
            update([by_label.get(one) or Contains(contains=one) for one in chosen if one.strip()])

        shown = bound(f"edit-{key}", list(dict.fromkeys(labels[one] for one in held)), picked)
        hint = "Pick a memory, or type words that it must have"
        st.multiselect(label, list(by_label), accept_new_options=True, placeholder=hint, **shown)

    def set_group(place: int, group: list[Reference]) -> None:
        sets("needs")([*question.needs[:place], *([group] if group else []), *question.needs[place + 1 :]])

    for place, group in enumerate([*question.needs, ()]):
        label = ("And needs" if place else "Needs") + (" (any one will do)" if group else "")
        picker(label, f"needs-{place}", group, partial(set_group, place))
    picker("Must not recall", "forbids", question.forbids, sets("forbids"))
    if more:
        show.text(f"{more:,} more memories are not offered. Narrow them by words.", "note")


def type_a_question(view: View, study: Study) -> None:
    scope = study.scope
    if scope is None:
        scopes = list(study.store.scopes)
        scope = st.selectbox("Whose question", scopes) if len(scopes) > 1 else scopes[0]
    text = st.text_input("Question", placeholder="What might the agent be asked?", key="typed-question")
    if not text.strip():
        show.text("A typed question is critical: it must pass, but it certifies nothing.", "note")
        return
    one = study.replace(scope=scope)
    hits = one.searcher().recall(one.plan(), text, archive=True)
    if hits.is_empty():
        show.text("No memory shares a word with this question. Try the words that its answer has.")
        return
    show.text("Tick the memories that answer it.")
    rows = show.table(
        hits["content", "status", "id"],
        rows=5,
        columns={"content": show.wide("memory")},
        on_select="rerun",
        selection_mode="multi-row",
        key=f"evidence-{hash((one.state_key, text))}",
    )["selection"]["rows"]
    any_one = len(rows) > 1 and st.checkbox("Any one of them will do")

    def add() -> None:
        change(view, edits.with_question, scope, text, hits["id"].gather(rows).to_list(), any_one=any_one)
        st.session_state["typed-question"] = ""

    st.button("Add the question", type="primary", disabled=not rows, **once("add-question", add))


def must_keep_rules(view: View, study: Study) -> None:
    rules = exam_of(study).rules
    starters = edits.missing_starters(exam_of(study))
    show.text("A rule makes every memory that it matches critical, for every user.")
    for rule in rules or starters:
        name, effect, edit = st.columns([1.1, 4, 1], vertical_alignment="center")
        name.html(show.paragraph(rule.id, "memory"))
        effect.html(show.paragraph(of_ranking(study, RuleReach, rule).sentence(study.cap)))
        if rules:
            with edit.popover("Edit", key=f"edit-rule-{hash(rule)}"):
                _form(view, rule)
    with st.container(horizontal=True):
        if starters:
            add = changes(view, "starters", edits.with_rules, starters)
            st.button("Add the starter rules", type="primary", **add)
        with st.popover("Write a rule", key=f"new-rule-{len(rules)}"):
            _form(view, None)


def _form(view: View, rule: MustKeep | None) -> None:
    key = f"rule-{hash(rule) if rule else 'new'}"
    real = {field: ", ".join(getattr(rule, field, ())) for field in _FIELDS}

    def saved(exam: Exam) -> Exam:
        name = rule.id if rule else st.session_state[f"{key}-name"]
        boxes = (as_meant(st.session_state[f"{key}-{field}"], real[field]) for field in _FIELDS)
        typed = edits.typed_rule(name, *boxes)
        # A new rule must not overwrite one of the same name.
        return edits.with_rules(exam, [typed]) if rule else edits.merged(exam, Exam(rules=(typed,)))

    with st.form(key, border=False, clear_on_submit=rule is None, width=420):
        if rule is None:
            st.text_input("Name", key=f"{key}-name")
        for field, label in _FIELDS.items():
            box = st.text_area if field == "contains" else st.text_input
            box(f"{label}, between commas", without_secrets(real[field]), key=f"{key}-{field}")
        show.text("A word matches from its start: allerg finds allergic.", "note")
        with st.container(horizontal=True):
            st.form_submit_button("Save the rule", type="primary", on_click=partial(change, view, saved))
            if rule is not None:
                remove = partial(change, view, edits.without_rule, rule.id)
                st.form_submit_button("Remove the rule", on_click=remove)


def _evidence_choices(study: Study, question: Question, words: str) -> tuple[dict[Reference, str], int]:
    """What a question names, then other memories of its scope with these words, each by a text of
    its own; and how many more there are."""
    scope = question_scopes(study).get(question)
    store = study.replace(scope=scope).store if scope in study.store.scopes else study.store
    mine = store.records.filter(scope is None or pl.col("scope") == scope).select("id", "content")
    found = matching(mine, words) if words.strip() else mine
    texts = dict(pl.concat([mine.filter(pl.col("id").is_in(question.ids)), found.head(MOST_OFFERED)]).rows())

    def label(reference: Reference) -> str:
        if isinstance(reference, Contains):
            return f"Any memory with {quote(reference.contains)}"
        return shorten(texts.get(reference.strip(), f"Not in the store: {reference}"), 90)

    labels = {reference: label(reference) for reference in (*question.references, *texts)}
    times = Counter(labels.values())
    unique = {one: text if times[text] == 1 else f"{text} ({one})" for one, text in labels.items()}
    return unique, max(0, found.height - MOST_OFFERED)
