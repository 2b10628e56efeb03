"""An answer on the page: the verdict, the evidence, and only then the simulation."""

from datetime import date, datetime

import polars as pl
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from whyforget.api.auditing import Inquiry
from whyforget.api.study import Study
from whyforget.model.errors import Notice
from whyforget.model.text import quote
from whyforget.present.charts.timeline import memory_timeline
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, download
from whyforget_dashboard.widgets.mask import redactor

EARLIEST, LATEST = date(1970, 1, 1), date(2100, 1, 1)
MOST_FACTS = 8
MOST_ROWS = 5000


def show_answer(inquiry: Inquiry) -> None:
    answer = inquiry.answer
    show.answer(answer.headline, f"{answer.cause_label} {answer.remedy}", "loss" if answer.loss else "plain")
    if answer.memory and answer.outcome != "overwritten":
        show.text(quote(answer.memory["matched"], 200), "memory")
    show.text(answer.why, "memory" if answer.outcome == "overwritten" else "body")
    show.notices(Notice("caution", caution) for caution in answer.cautions)


def show_details(inquiry: Inquiry, row: DeltaGenerator) -> None:
    answer, points = inquiry.answer, inquiry.course
    with row:
        named = answer.unowned and st.checkbox("Put its text in the dossier")
        download(
            "Download the dossier",
            lambda: inquiry.dossier(unowned_text=named),
            "dossier.html",
            "text/html",
            type="primary",
            on_click="ignore",
            disabled=redactor().on,
        )
    evidence, simulation = st.columns(2, gap="medium")
    with evidence:
        show.text("Evidence", "heading")
        for fact in answer.facts[-MOST_FACTS:]:
            detail = "" if fact is answer.loss else fact.detail
            show.text(f"{fact.kind.capitalize()} {fact.when}. {detail}")
        for link, other in answer.related:
            show.text(f"{link} {other}")
        if len(answer.facts) > MOST_FACTS:
            with st.expander(f"All {len(answer.facts):,} events"):
                show.table(inquiry.events)
        show.text(f"From {inquiry.study.case().basis}.", "note")
    if answer.simulation or not points.is_empty():
        with simulation:
            show.text("Simulation, not evidence", "heading")
            show.text(answer.simulation, "note")
            if not points.is_empty():
                show.chart(memory_timeline(answer, points), "memory-timeline")


def _chosen_day(view: View, usual: date) -> date:
    first, last = min(EARLIEST, usual), max(LATEST, usual)
    try:
        day = min(max(date.fromisoformat(view.part or ""), first), last)
    except ValueError:
        day = usual
    st.date_input(
        "As of",
        min_value=first,
        max_value=last,
        format="YYYY-MM-DD",
        label_visibility="collapsed",
        width=150,
        **bound("store-on", day, lambda picked: setattr(view, "part", picked and picked.isoformat())),
    )
    return day


def show_store(view: View, study: Study, scope: str, at: datetime | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**This user's store as of**" if at else "**This user's store**", width="content")
        memories = study.store_on(scope, at and _chosen_day(view, at.date()))
    if memories.is_empty():
        return show.text("These files hold nothing of this user by that date. Choose a later one.")
    if memories.height > MOST_ROWS:
        show.text(f"The first {MOST_ROWS:,} of {memories.height:,}, by rank.", "note")
    return show.table(memories.head(MOST_ROWS).select(pl.exclude("content"), memory="content"))
