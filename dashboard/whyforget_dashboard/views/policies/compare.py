"""Compare: every policy on the exam, and what two of them disagree on."""

from dataclasses import replace
from functools import partial

import polars as pl
import streamlit as st

from whyforget.analysis import compare as comparing
from whyforget.analysis.ceiling import Point, ceiling, ceiling_caps, ceiling_sentence
from whyforget.analysis.compare import Comparison
from whyforget.api.study import Study
from whyforget.exam.decision import CERTIFICATE_ASSUMPTIONS
from whyforget.exam.grading import Grading
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.policy import LARGEST_CAP
from whyforget.policy.registry import SCORERS
from whyforget.present.charts.compare import policy_curves
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, bound_to_policy

MOST_ROWS = 1000
_SOLVED = "solved ceiling"


def compare_section(view: View, study: Study) -> None:
    cap, current = study.policy.cap, study.policy.name
    comparison = _comparison(view, study)
    names = (
        view.compare or current,
        view.against or (comparison.proposed(cap) if comparison else comparing.usual_rival(current)),
    )
    first, second = (study.replace(policy=comparing.under(study.policy, name)) for name in names)
    memories = comparing.differing_memories(first.ranking, second.ranking, cap)
    if comparison is None or study.grading is None:
        detail = f"{comparing.NEEDS_AN_EXAM} Add one under Choose a cap, Exam."
        show.answer(comparing.difference_sentence(memories, "memory", *names), detail)
        _controls(view, names, compared=1)
        _rows(memories, "memory")
        _assumptions(first, second)
        return
    show.answer(comparison.headline(cap))
    _controls(view, names, len(comparison.standings))
    left, right = st.columns([1.15, 1])  # narrower, and the table would cut its last figures short
    with left:
        chart, note = st.empty(), st.empty()
    with right:
        show.table(comparison.table(cap), rows=9)
    # The solver runs last, so that it never holds up the answer.
    key = ("ceiling", study.ranking_key, cap)
    solve = partial(remembered, key, partial(_ceiling, study.grading, comparison, cap))

    def draw(points: list[Point]) -> None:
        with chart:
            show.chart(policy_curves(comparison, *names, cap, points, 330), f"policies-{bool(points)}")
        with note:
            show.text(ceiling_sentence(points, cap) if points else "Working out the ceiling…", "note")

    solved = st.session_state.get(_SOLVED) == key
    draw(solve() if solved else [])
    show.text(f"{comparison.correction} {comparison.certificate_note(names[1], cap)}")
    if first.grading is not None and second.grading is not None:
        questions = comparing.differing_questions(first.grading, second.grading, cap)
        show.text(comparing.difference_sentence(questions, "question", *names), "heading")
        _rows(questions, "question")
    show.text(comparing.difference_sentence(memories, "memory", *names), "heading")
    _rows(memories, "memory")
    _assumptions(first, second)
    with st.expander("What every policy and the certificates assume"):
        for name, standing in comparison.standings.items():
            show.text(" ".join([f"{name}: {SCORERS[name].summary}", *(n.message for n in standing.notices)]))
        show.text(" ".join((NO_LANGUAGE_MODEL, *CERTIFICATE_ASSUMPTIONS)), "note")
    if not solved:
        points = solve()
        st.session_state[_SOLVED] = key
        draw(points)


def _comparison(view: View, study: Study) -> Comparison | None:
    if study.grading is None:
        return None
    run = partial(
        comparing.compare, study.ranking, study.grading.exam, as_of=study.as_of, events=study.what_ifs
    )
    with st.spinner("Comparing the policies…"):
        return remembered(
            ("comparison", study.ranking_key, view.target, view.confidence),
            lambda: run(target=view.target, confidence=view.confidence),
        )


def _ceiling(grading: Grading, comparison: Comparison, cap: int) -> list[Point]:
    return ceiling(grading, ceiling_caps(cap, max(one.full_cap for one in comparison.standings.values())))


def _controls(view: View, names: tuple[str, str], compared: int) -> None:
    def switch() -> None:
        view.change_policy({"name": names[1], "compared": max(view.policy.compared, compared)})
        view.compare, view.against = names

    with st.container(horizontal=True, vertical_alignment="bottom"):
        for side, label, name in zip(("compare", "against"), ("Compare", "With"), names, strict=True):
            choice = bound(f"compare-{side}", name, partial(setattr, view, side))
            st.selectbox(label, list(SCORERS), width=230, **choice)
        st.number_input("Cap", 1, LARGEST_CAP, width=150, **bound_to_policy(view, "cap", "compare-cap"))
        if names[1] != view.policy.name:
            st.button(f"Switch to {names[1]}", type="primary", on_click=switch)


def _rows(differing: pl.DataFrame, noun: str) -> None:
    if differing.is_empty():
        return
    hidden = ["scope"] if differing["scope"].n_unique() == 1 else []
    shown = differing.head(MOST_ROWS).drop(hidden)
    show.table(shown.select(pl.col("kept_by").alias(comparing.only_by(noun)), pl.exclude("kept_by")), rows=6)
    if differing.height > MOST_ROWS:
        show.text(f"These are the first {MOST_ROWS:,}; whyforget compare --json lists them all.", "note")


def _assumptions(*studies: Study) -> None:
    for name, ranking in {study.policy.name: study.ranking for study in studies}.items():
        show.notices(replace(one, message=f"{name}: {one.message}") for one in comparing.assumed_by(ranking))
    show.notices(studies[0].store.notices)
