"""The offer of a better policy, when the default has nothing but age to go on."""

import streamlit as st

from whyforget.analysis.health_basis import BETTER_POLICY, suggestion
from whyforget.api.study import Study
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show


def reason_to_switch(study: Study) -> str | None:
    return remembered(("suggestion", study.ranking_key), lambda: suggestion(study.ranking))


def suggest_a_policy(view: View, study: Study) -> None:
    if (reason := reason_to_switch(study)) is None:
        return
    with st.container(
        horizontal=True, wrap=False, vertical_alignment="center", gap="small", key="suggestion"
    ):
        st.button(
            f"Use {BETTER_POLICY}",
            type="primary",
            on_click=view.change_policy,
            args=({"name": BETTER_POLICY},),
        )
        show.text(reason, "note")
