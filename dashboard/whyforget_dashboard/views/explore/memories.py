"""Choosing a memory to explain."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.exam.labels import UNTESTED_IS_NOT_SAFE, label_memories
from whyforget.model.errors import InputError
from whyforget.model.text import count
from whyforget.policy.explain import Explanation, at_the_cut, explain
from whyforget.policy.lookup import matching
from whyforget.policy.plan import STATUS_NEEDS
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.marks import mark_control
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound, popover
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.what_ifs import try_controls
from whyforget_dashboard.widgets.why import show_evidence, show_why

MOST_LISTED = 1000
ALL_OFFERED_UP_TO = 100
NEAREST_OFFERED = 20
"""Of a larger scope. Any other memory is found by typing its words."""


def _nearest_the_cut(study: Study, memories: pl.DataFrame, most: int = MOST_LISTED) -> pl.DataFrame:
    """As many as can be shown, in rank order."""
    listed = memories.select("rank", pl.col("^exam$"), "content", "id", *STATUS_NEEDS)
    distance = (pl.col("rank") - study.plan().counts["kept"]).abs()
    if (near := listed.filter(distance <= most)).height >= most:
        listed = near
    nearest = listed.bottom_k(most, by=distance).sort("rank", "id", nulls_last=True)
    return study.plan().with_status(nearest).select("rank", "status", "strength", "^exam$", "content", "id")


def offered_memories(study: Study) -> pl.DataFrame:
    def compute() -> pl.DataFrame:
        memories = study.ranking.memories
        few = memories.height <= ALL_OFFERED_UP_TO
        return _nearest_the_cut(study, memories, ALL_OFFERED_UP_TO if few else NEAREST_OFFERED)

    return remembered(("offered memories", study.ranking_key, study.policy.cap), compute)


def memory_chooser(view: View, study: Study, label: str, placeholder: str) -> None:
    listed = offered_memories(study)
    offered = {
        f"{redactor().text(content, 70)} [{redactor().id(id)}]": id
        for id, content in listed.select("id", "content").iter_rows()
    }

    def choose(picked: str | None) -> None:
        if picked is None or picked in offered:
            view.memory = offered.get(picked or "")
        elif (found := matching(study.ranking.memories, picked)).is_empty():
            raise InputError(label, f"no memory of this scope has the words {picked!r}", "Try fewer words")
        else:
            view.memory = found.sort("rank", nulls_last=True)["id"][0]

    st.selectbox(
        label,
        list(offered),
        index=None,
        accept_new_options=True,
        placeholder=placeholder,
        label_visibility="collapsed",
        **bound("explain", None, choose),
    )


def chosen_explanation(view: View, study: Study) -> Explanation | None:
    """Of the memory in view, or else the one at the cut."""

    def compute() -> Explanation | None:
        is_stored = view.memory is not None and (study.ranking.memories["id"] == view.memory).any()
        id = view.memory if is_stored else at_the_cut(study.plan())
        return None if id is None else explain(study.plan(), id)

    return remembered(("explanation", study.ranking_key, study.policy.cap, view.memory), compute)


def chosen_why(view: View, study: Study, explanation: Explanation | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<p class="wf-heading">Why</p>', width="content")
        memory_chooser(view, study, "Memory to explain", "Explain another memory")
    if explanation is None:
        with st.container(key="why"):
            show.text("No memory is live on this date. Choose one above to see what retired it.")
        return
    with st.container(key="why"):
        show_why(explanation)
        memory = (explanation.scope, explanation.id)
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            mark_control(view, study, memory, "explained")
            # A new key closes it after each try, or it would cover who came in and went out.
            popover("Try", f"try-{len(view.what_ifs)}", lambda: _tries(view, study, *memory))
        show_evidence(explanation)


def _tries(view: View, study: Study, scope: str, id: str) -> None:
    st.caption("A what-if, on the as-of date. Nothing is saved.")
    try_controls(view, study, scope, id)


def memory_table(study: Study) -> None:
    """Drawn only when opened, since it is the page's heaviest part."""
    section = st.expander("All memories", key="all-memories", on_change="rerun")
    if not section.open:
        return None
    table, why = section.columns([2.08, 1], gap="medium")
    with table:
        words = st.text_input(
            "Find", placeholder="Words or an id", key=mask.key("find"), label_visibility="collapsed"
        )
        labelled = study.ranking.memories.with_columns(exam=label_memories(study.ranking, study.grading))
        found = matching(labelled, words) if words.strip() else labelled
        if found.is_empty():
            return show.text("No memory matches. Clear the search to see them all.")
        listed = _nearest_the_cut(study, found)
        picked = st.dataframe(
            redactor().table(listed),
            on_select="rerun",
            selection_mode="single-row",
            placeholder="–",
            column_config={"strength": st.column_config.NumberColumn(format="%.3f"), "content": "memory"},
            key=f"table-{hash((study.ranking_key, study.policy.cap, words))}",
        )
        show.text(UNTESTED_IS_NOT_SAFE, "note")
        if found.height > listed.height:
            show.text(f"The {listed.height:,} nearest the cut, of {count(found.height, 'memory')}.", "note")
    with why:
        if rows := picked["selection"]["rows"]:
            explanation = explain(study.plan(), listed["id"][rows[0]])
            show_why(explanation)
            return show_evidence(explanation)
        return show.text("Tick a row to see its why.", "note")
