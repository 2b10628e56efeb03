"""One line that tells a newcomer where to go with their own store, or that a cap is in effect there."""

from collections.abc import Callable

import streamlit as st

from whyforget import Study
from whyforget.enforcement.status import status_of
from whyforget_dashboard.navigation import HOME, go_to
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, View
from whyforget_dashboard.widgets import show

# By the section of Choose a cap that it opens: the button, and what it is for.
_STEPS = {
    "Defend": ("Go to Defend", "This store is live: sign off a cap, then preview what it would hide."),
    "Backtest": ("See the backtest", "Replay your log, to see which real searches a cap would have missed."),
    "Answer": ("See the cap", "See the smallest cap that passes your exam, and what breaks first below it."),
    "Exam": ("Start an exam", "Say what must not be forgotten, to learn what a cap breaks."),
}


def next_step(view: View, page: str, arrives: bool) -> None:
    """Always on Store. Elsewhere for a file just opened, until it is followed or dismissed.

    A cap in effect takes its place on every page, and whoever `arrives` by a bare address sees Status.
    """
    is_new = view.store in (UPLOADED, LAUNCHED)
    if not (is_new or view.recorded_name):
        return
    study = study_of(view, every_scope=True, what_ifs=False)
    if view.recorded_name and study.enforcement and study.enforcement.last_pass:
        if arrives and page == HOME:
            go_to("choose")
        if page != "choose":
            found = status_of(study)
            said = f"{'⚠ ' * bool(found.problems)}{found.answer} {found.enforcement.sentence}"
            _line(view, said, "See its status", None, None)
        return
    section, done = _section_for(study), st.session_state.setdefault("next steps done", set())
    (button, sentence), this = _STEPS[section], (study.store.name, section)
    if section == "Exam":
        has_log = study.log is not None and not study.uses_only
        log = "Your log has no dated searches to replay" if has_log else "Or add your agent's search log"
        sentence += f" {log}."
    if page == "choose" and is_new:  # every step leads here
        done.add(this)
    if page == "store" or (is_new and this not in done):
        _line(view, f"Next: {sentence}", button, section, None if page == "store" else lambda: done.add(this))


def _section_for(study: Study) -> str:
    """A log outranks an exam, as it does in choosing the cap. A live store needs one of them first."""
    has_exam = study.exam and (study.exam.questions or study.exam.rules)
    if study.source.can_mark and (has_exam or study.goes_by_traffic):
        return "Defend"
    return "Backtest" if study.goes_by_traffic else "Answer" if has_exam else "Exam"


def _line(
    view: View, said: str, button: str, section: str | None, dismiss: Callable[[], None] | None
) -> None:
    with show.row(gap="xsmall", key="next-step"):
        show.text(said)
        st.button(button, key="take-next-step", on_click=view.open_section, args=(section, "choose"))
        if dismiss:
            st.button("Dismiss", type="tertiary", on_click=dismiss)
