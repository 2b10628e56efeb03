"""Compare: every policy on the exam, and what two of them disagree on."""

from dataclasses import replace
from functools import partial

import streamlit as st

from whyforget import Study
from whyforget.caps.ceiling import Ceiling
from whyforget.caps.compare import Comparison, shared_notices
from whyforget.model.text import amount, unit_label
from whyforget.policy.registry import SCORERS
from whyforget.present.charts.caps import policy_curves
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, cap_box

_SOLVED = "solved ceiling"


def compare_section(view: View, study: Study) -> None:
    with st.spinner("Comparing the policies…"):
        result = study.compare(view.compare, view.against)
    if (leaderboard := result.leaderboard) is None or result.board is None:
        more = f"{result.needs_an_exam} Add one on Choose a cap."
        detail = "They are ranked by replaying the log." if result.board else more
        show.harm_first(study, result.sentence, detail, "plain", "Compare any two below.")
        _controls(view, study, result)
        if result.board:
            show.table(result.board.table, rows=6, own=["policy", "served"])
        _differences(study, result)
        return
    is_beaten = result.names[1] in result.better
    step = "See where they differ before you switch." if is_beaten else "Compare any two below."
    saved = result.saved_question
    show.answer(saved or result.sentence, result.sentence * bool(saved), step=step, of=study)
    _controls(view, study, result)
    left, right = st.columns([1.15, 1])  # narrower, and the table would cut its last figures short
    chart, note = left.empty(), left.empty()
    with right:
        show.table(result.board.table, rows=8, columns={"policy": 135})
        show.text(f"Caps are in {unit_label(study.policy.unit)}.", "note")

    def draw(ceiling: Ceiling | None) -> None:
        figure = policy_curves(leaderboard, *result.names, study.cap, ceiling.points if ceiling else (), 330)
        with chart:
            show.chart(figure, f"policies-{bool(ceiling)}")
        with note:
            show.text(ceiling.sentence if ceiling else "Working out the ceiling…", "note")

    solved = st.session_state.get(_SOLVED) == study.key
    draw(study.ceiling() if solved else None)
    _differences(study, result)
    with st.expander("What every policy and the certificates assume"):
        show.text(result.certificate_sentence)
        for name, scorer in SCORERS.items():
            show.text(" ".join([f"{name}: {scorer.summary}", *(one.message for one in result.assumed[name])]))
        show.text(result.caveats, "note")
    if not solved:  # last, so that the solver never holds up the answer
        draw(study.ceiling())
        st.session_state[_SOLVED] = study.key


def _controls(view: View, study: Study, result: Comparison) -> None:
    rival = result.names[1]

    def switch() -> None:
        view.change_policy({"name": rival, "compared": study.switch_to(rival).policy.compared})
        view.compare, view.against = result.names

    with show.row(vertical_alignment="bottom"):
        for side, label, name in zip(("compare", "against"), ("Compare", "With"), result.names, strict=True):
            choice = bound(f"compare-{side}", name, partial(setattr, view, side))
            st.selectbox(label, list(SCORERS), width=230, **choice)
        cap_box(view, f"Cap ({unit_label(study.policy.unit)})", "compare-cap")
        if rival in result.better:
            st.button(f"Switch to {rival}", type="primary", on_click=switch)
            if result.leaderboard and (cap := study.switch_to(rival).cap_by_exam().cap) is not None:
                show.text(f"The cap to defend is then {amount(cap, study.policy.unit)}.", "note")
        elif result.leaderboard and rival != study.policy.name:
            show.text(f"{rival} is no better than {study.policy.name}.", "note")


def _differences(study: Study, result: Comparison) -> None:
    for difference in filter(None, (result.questions, result.memories)):
        rows = difference.table
        if result.board:  # else it is the headline
            show.text(difference.sentence, "heading")
        if rows.height:
            show.table(rows.drop(["scope"] if rows["scope"].n_unique() == 1 else []), rows=6)
    for name in dict.fromkeys(result.names):
        show.notices(replace(one, message=f"{name}: {one.message}") for one in result.assumed[name])
    show.notices(shared_notices(study.store, study.grading))
