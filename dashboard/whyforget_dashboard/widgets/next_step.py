"""One line that tells a newcomer where to go with their own store, or that a cap is in effect there."""

import streamlit as st

from whyforget.enforcement.status import effect_sentence
from whyforget_dashboard import navigation
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, View, recorded_name
from whyforget_dashboard.widgets import show

_DONE = "next steps done"
# The button, and the section of Choose a cap that it opens.
_WAYS = {
    "exam": ("Start an exam", "Exam"),
    "backtest": ("See the backtest", "Backtest"),
    "cap": ("See the cap", "Answer"),
    "effect": ("Go to Defend", "Defend"),
}


def next_step(view: View, path: str) -> None:
    """Always on Store. Elsewhere for a file just opened, until it is followed or dismissed."""
    if recorded_name(view) and _cap_in_effect(view, path):
        return
    is_new, is_on_store = view.store in (UPLOADED, LAUNCHED), path == "store"
    if not (is_new or (is_on_store and recorded_name(view))):
        return
    study = study_of(view, every_scope=True, what_ifs=False)
    found, done = study.next_step(), st.session_state.setdefault(_DONE, set())
    this = study.store.name, found.step
    if path == "choose":  # every step leads here
        done.add(this)
    if this in done and not is_on_store:
        return
    label, section = _WAYS[found.step]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="next-step"):
        show.text(f"Next: {found.sentence}")
        if st.button(label, key="take-next-step"):
            view.section, view.part = section, None
            navigation.go_to("choose")
        if not is_on_store:
            st.button("Dismiss", type="tertiary", on_click=done.add, args=(this,))


def _cap_in_effect(view: View, path: str) -> bool:
    """It takes the place of the next step, on every page."""
    study = study_of(view, every_scope=True, what_ifs=False)
    if not (study.enforcement and study.enforcement.last_pass):
        return False
    if (path, view.section) != ("choose", "Defend"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="next-step"):
            show.text(effect_sentence(study))
            if st.button("Change or take back", key="take-next-step"):
                view.section, view.part = "Defend", None
                navigation.go_to("choose")
    return True
