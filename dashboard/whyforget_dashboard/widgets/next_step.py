"""One line that tells a newcomer where to go with their own store."""

import streamlit as st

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
