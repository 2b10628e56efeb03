"""Choosing a memory to explain."""

import polars as pl
import streamlit as st

from whyforget.exam.labels import UNTESTED_IS_NOT_SAFE, label_memories
from whyforget.model.errors import InputError
from whyforget.model.text import count, shorten
from whyforget.policy.explain import explain
from whyforget.policy.lookup import matching
from whyforget_dashboard import mask, show
from whyforget_dashboard.controls import bound
from whyforget_dashboard.study import Study, remembered
from whyforget_dashboard.view import View
from whyforget_dashboard.views.choose.exam.marks import mark_control
from whyforget_dashboard.what_ifs import try_controls
from whyforget_dashboard.why import show_why

MOST_LISTED = 1000
MOST_OFFERED = 100
"""Any other memory is found by typing its words."""


def _nearest_the_cut(study: Study, memories: pl.DataFrame, most: int = MOST_LISTED) -> pl.DataFrame:
    """As many as can be shown, in rank order."""
    listed = memories.select("rank", "status", "strength", pl.col("^exam$"), "content", "id")
    distance = (pl.col("rank") - study.plan.counts["kept"]).abs()
    return listed.bottom_k(most, by=distance).sort("rank", "id", nulls_last=True)


def memory_chooser(view: View, study: Study, label: str, placeholder: str) -> None:
    key = ("nearest the cut", study.key, study.policy.cap)
    listed = remembered(key, lambda: _nearest_the_cut(study, study.plan.memories, MOST_OFFERED))
    offered = {
        f"{shorten(content, 70)} [{mask.masked(id, 'Id')}]": id
        for id, content in listed.select("id", "content").iter_rows()
    }

    def choose(picked: str | None) -> None:
        if picked is None or picked in offered:
            view.memory = offered.get(picked or "")
        elif (found := matching(study.plan.memories, picked)).is_empty():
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


def chosen_why(view: View, study: Study, explained: str | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<p class="wf-heading">Why</p>', width="content")
        memory_chooser(view, study, "Memory to explain", "Explain another memory")
    with st.container(key="why"):
        if explained is None:
            show.text("No memory is live on this date. Choose one above to see what retired it.")
        else:
            key = ("explanation", study.key, study.policy.cap, explained)
            show_why(remembered(key, lambda: explain(study.plan, explained)), "waterfall")
    if explained is not None:
        memory = (study.store.one_scope(study.scope), explained)
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            mark_control(view, study, memory)
            # A new key closes it after each try, or it would cover who came in and went out.
            if (tries := st.popover("Try", key=f"try-{len(view.what_ifs)}", on_change="rerun")).open:
                with tries:
                    st.caption("A what-if, on the as-of date. Nothing is saved.")
                    try_controls(view, study, *memory)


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
        labelled = study.plan.memories.with_columns(exam=label_memories(study.ranking, study.grading))
        found = matching(labelled, words) if words.strip() else labelled
        if found.is_empty():
            return show.text("No memory matches. Clear the search to see them all.")
        listed = _nearest_the_cut(study, found)
        picked = st.dataframe(
            mask.frame(listed),
            on_select="rerun",
            selection_mode="single-row",
            placeholder="–",
            column_config={"strength": st.column_config.NumberColumn(format="%.3f"), "content": "memory"},
            key=f"table-{hash((study.key, study.policy.cap, words))}",
        )
        show.text(UNTESTED_IS_NOT_SAFE, "note")
        if found.height > listed.height:
            show.text(f"The {listed.height:,} nearest the cut, of {count(found.height, 'memory')}.", "note")
    with why:
        if rows := picked["selection"]["rows"]:
            return show_why(explain(study.plan, listed["id"][rows[0]]), "table-waterfall")
        return show.text("Tick a row to see its why.", "note")
