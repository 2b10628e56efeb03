"""The offer of a better policy, when the default has little to go on or the agent has its own."""

import streamlit as st

from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show


def suggest_a_policy(view: View, study: Study) -> None:
    if (suggestion := study.suggestion()) is None:
        return
    name, reason = suggestion
    with st.container(
        horizontal=True, wrap=False, vertical_alignment="center", gap="small", key="suggestion"
    ):
        st.button(f"Use {name}", type="primary", on_click=view.choose_policy, args=(name,))
        show.text(reason, "note")
