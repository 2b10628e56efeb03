"""One button that finds a better policy for the log, and one that takes it."""

import streamlit as st

from whyforget.api.study import Study
from whyforget.model.settings import differences
from whyforget.model.text import cap_label
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show

_TUNED = "tuned"


def tune_part(view: View, study: Study) -> None:
    if not study.traffic.is_later.any():
        return
    if st.session_state.get(_TUNED) != study.tuning_key:
        slot = st.empty()
        if not slot.button(
            "Tune the policy on this log", help="Tries other policies and settings at this cap."
        ):
            return
        slot.empty()
    with show.progress() as progress:
        found = study.tune(progress)
    st.session_state[_TUNED] = study.tuning_key
    with st.container(border=True):
        show.text(found.sentence, "heading")
        show.text(found.detail)
        if found.is_better:
            cap = found.same_service_cap or study.cap
            st.button(
                f"Use {found.policy.name} at {cap_label(cap, found.policy.unit)}",
                type="primary",
                on_click=view.change_policy,
                args=(differences(found.policy, found.yours) | {"cap": cap},),
            )
        show.notices(notice for notice in found.notices if notice not in study.traffic.notices)
