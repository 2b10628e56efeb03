"""What the cap evicts and saves: all that can be said of it without an exam."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.model.text import cap_label, count
from whyforget.present.charts.capacity import capacity_curves
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.mask import redactor


def capacity_section(view: View, study: Study, costs: pl.DataFrame | None = None) -> None:
    """`costs` are those of the caps that an exam points to."""
    found, cap = study.capacity(), study.policy.cap
    show.text(found.sentence(cap), "memory")
    if costs is not None:
        names = {"name": " ", "passed": "questions that pass", "tokens": "retrievable tokens (estimate)"}
        show.table(costs.rename(names | {"cap": f"cap ({found.unit})"}))
    show.chart(capacity_curves(found, cap, height=260), "capacity")
    _untouched_caps(view, study)
    show.text(found.caveat, "note")
    _worst_losses(study)


def _untouched_caps(view: View, study: Study) -> None:
    found = study.capacity()
    offers = {f"leaves {found.untouched(cap)} users untouched": cap for cap in found.untouched_caps.values()}
    with st.container(horizontal=True, key="untouched"):
        for effect, cap in (offers if found.users > 1 else {"evicts nothing": found.full_cap}).items():
            st.button(
                f"**{cap_label(cap, found.unit).capitalize()}** {effect}",
                on_click=view.change_policy,
                args=({"cap": cap},),
            )


def _worst_losses(study: Study) -> None:
    found, losses = study.capacity(), study.worst_losses()
    if losses.height:
        show.text(f"Worst losses at {cap_label(study.cap, found.unit)}", "heading")
        whose = ["scope"] if found.users > 1 else []
        st.dataframe(
            listed := redactor().table(losses.head(show.MOST_ROWS)),
            column_order=[*whose, "content", "why", "status", "strength", "needs_cap", "id"],
            column_config={
                "content": st.column_config.TextColumn("memory", width="large"),
                "why": "why it matters",
                "strength": st.column_config.NumberColumn(format="%.3f"),
                "needs_cap": f"kept from cap ({found.unit})",
                "scope": "user",
            },
            placeholder="none",
            key="worst-losses",
        )
        show.say_what_is_cut(listed, losses.height)
    if losses.height > show.MOST_ROWS:
        show.text("The plan, under Defend, lists every forgotten memory.", "note")
    if found.faded:
        faded = f"No cap brings back {count(found.faded, 'faded memory')}"
        show.text(f"{faded}. The chart leaves them out, and only safety facts among them are listed.", "note")
