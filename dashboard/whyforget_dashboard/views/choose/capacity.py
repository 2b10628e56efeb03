"""What the cap evicts and saves: all that can be said of it without an exam."""

import streamlit as st

from whyforget.analysis.capacity import CAPACITY_NOT_CORRECTNESS, Capacity, worst_losses
from whyforget.api.study import Study
from whyforget.model.text import cap_label, count
from whyforget.present.charts.capacity import capacity_curves
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.mask import redactor


def capacity_of(study: Study) -> Capacity:
    key = ("capacity", study.state_key, study.policy.ranking_fingerprint)
    return remembered(key, lambda: Capacity(study.ranking))


def capacity_section(view: View, study: Study) -> None:
    found, cap = capacity_of(study), study.policy.cap
    show.text(found.sentence(cap), "memory")
    show.chart(capacity_curves(found, cap, height=260), "capacity")
    _untouched_caps(view, found)
    show.text(CAPACITY_NOT_CORRECTNESS, "note")
    _worst_losses(study, found)


def _untouched_caps(view: View, found: Capacity) -> None:
    most = {cap: percent for percent, cap in sorted(found.untouched_caps.items())}
    offers = {f"leaves {percent}% of users untouched": cap for cap, percent in most.items()}
    with st.container(horizontal=True, key="untouched"):
        for effect, cap in (offers if found.users > 1 else {"evicts nothing": found.full_cap}).items():
            st.button(
                f"**{cap_label(cap, found.unit).capitalize()}** {effect}",
                on_click=view.change_policy,
                args=({"cap": cap},),
            )


def _worst_losses(study: Study, found: Capacity) -> None:
    if found.at(study.policy.cap).evicted:
        show.text(f"Worst losses at {cap_label(study.policy.cap, found.unit)}", "heading")
        whose = ["scope"] if found.users > 1 else []
        st.dataframe(
            redactor().table(worst_losses(study.plan())),
            column_order=[*whose, "content", "why", "strength", "needs_cap", "id"],
            column_config={
                "content": st.column_config.TextColumn("memory", width="large"),
                "why": "why it matters",
                "strength": st.column_config.NumberColumn(format="%.3f"),
                "needs_cap": "kept from cap",
            },
            key="worst-losses",
        )
    if found.faded:
        show.text(
            f"Not counted here: {count(found.faded, 'faded memory')}, which no cap brings back.", "note"
        )
