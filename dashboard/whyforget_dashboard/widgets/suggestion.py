"""The offer of a better policy, when the default has little to go on or the agent has its own."""

import streamlit as st

from whyforget.health.ranking import suggestion
from whyforget.model.memo import for_every_cap
from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show


def suggest_a_policy(view: View, study: Study) -> None:
    if (offer := _suggestion(study)) is None:
        return
    name, reason = offer
    with st.container(
        horizontal=True, wrap=False, vertical_alignment="center", gap="small", key="suggestion"
    ):
        st.button(f"Use {name}", type="primary", on_click=view.choose_policy, args=(name,))
        show.text(reason, "note")


@for_every_cap
def _suggestion(study: Study) -> tuple[str, str] | None:
    return suggestion(study.ranking)
