"""Controls that add what-ifs, and the flag that shows while any is in force."""

from functools import partial

import streamlit as st

from whyforget.api.study import Study
from whyforget.model.events import Event, EventKind
from whyforget.model.text import count
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, once

_BUTTONS: dict[str, EventKind] = {"Use it": "use", "Confirm it": "confirm", "Pin it": "pin"}


def try_controls(view: View, study: Study, scope: str, id: str) -> None:
    memory = study.ranking.memories.filter(scope=scope, id=id).row(0, named=True)
    retired = memory["retired"] is not None

    def retype(name: str | None) -> None:
        if name is not None:
            view.try_out(Event(scope, id, "retype", value=name))

    with st.container(horizontal=True, vertical_alignment="center"):
        for label, kind in _BUTTONS.items():
            idle = (kind == "pin" and memory["pinned"]) or (kind == "confirm" and memory["as_of"] is None)
            event = Event(scope, id, kind)
            st.button(label, disabled=retired or idle, **once(f"try-{kind}", partial(view.try_out, event)))
        st.selectbox(
            "Another type",
            [name for name in study.policy.half_life_days if name != memory["type"]],
            index=None,
            placeholder="Another type",
            label_visibility="collapsed",
            width=180,
            disabled=retired,
            **bound("try-type", None, retype),
        )
    if retired:
        show.text(
            "It is not live on this date, so there is nothing to try. Choose an as-of date when it is.",
            "note",
        )


def what_if_flag(view: View) -> None:
    if view.what_ifs:
        st.button(
            f"{count(len(view.what_ifs), 'what-if')} · Clear",
            key="clear-what-ifs",
            type="primary",
            on_click=view.clear_what_ifs,
        )


def say_left_out(view: View) -> None:
    """For a page that shows the store as it really is."""
    if view.what_ifs:
        show.text("What-ifs are left out here: this is the store as it is.", "note")
