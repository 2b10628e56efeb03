"""One line that tells a newcomer where to go with their own store, or that a cap is in effect there."""

from typing import NamedTuple

import streamlit as st

from whyforget.enforcement.status import status_of
from whyforget.sources.opening import can_mark
from whyforget.study import Study
from whyforget_dashboard import navigation
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, View, recorded_name
from whyforget_dashboard.widgets import show

_DONE = "next steps done"


class NextStep(NamedTuple):
    button: str
    section: str
    """Of Choose a cap, which the button opens."""
    sentence: str


def step_for(study: Study) -> NextStep:
    """A log outranks an exam, as it does in choosing the cap. A live store needs one of them first."""
    has_exam = bool(study.exam and (study.exam.questions or study.exam.rules))
    if can_mark(study.source) and (has_exam or study.goes_by_traffic):
        sentence = "This store is live: sign off a cap, then preview what it would hide."
        return NextStep("Go to Defend", "Defend", sentence)
    if study.goes_by_traffic:
        sentence = "Replay your log, to see which real searches a cap would have missed."
        return NextStep("See the backtest", "Backtest", sentence)
    if has_exam:
        sentence = "See the smallest cap that passes your exam, and what breaks first below it."
        return NextStep("See the cap", "Answer", sentence)
    has_log = study.log is not None and not study.uses_only
    log = "Your log has no dated searches to replay" if has_log else "Or add your agent's search log"
    return NextStep(
        "Start an exam", "Exam", f"Say what must not be forgotten, to learn what a cap breaks. {log}."
    )


def next_step(view: View, path: str, arrives: bool) -> None:
    """Always on Store. Elsewhere for a file just opened, until it is followed or dismissed."""
    if recorded_name(view) and _cap_in_effect(view, path, arrives):
        return
    is_new, is_on_store = view.store in (UPLOADED, LAUNCHED), path == "store"
    if not (is_new or (is_on_store and recorded_name(view))):
        return
    study = study_of(view, every_scope=True, what_ifs=False)
    found, done = step_for(study), st.session_state.setdefault(_DONE, set())
    this = study.store.name, found.section
    if path == "choose":  # every step leads here
        done.add(this)
    if this in done and not is_on_store:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="next-step"):
        show.text(f"Next: {found.sentence}")
        if st.button(found.button, key="take-next-step"):
            view.section, view.part = found.section, None
            navigation.go_to("choose")
        if not is_on_store:
            st.button("Dismiss", type="tertiary", on_click=done.add, args=(this,))


def _cap_in_effect(view: View, path: str, arrives: bool) -> bool:
    """It takes the place of the next step on every page. Who `arrives` by a bare address sees Status."""
    study = study_of(view, every_scope=True, what_ifs=False)
    if not (study.enforcement and study.enforcement.last_pass):
        return False
    if arrives and path in ("", navigation.HOME):
        navigation.go_to("choose")
    if path != "choose":
        found = status_of(study)
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="next-step"):
            show.text(f"{'⚠ ' * bool(found.problems)}{found.answer} {found.enforcement.sentence}")
            if st.button("See its status", key="take-next-step"):
                view.section = view.part = None
                navigation.go_to("choose")
    return True
