"""Choosing a memory to explain."""

from dataclasses import replace

import polars as pl
import streamlit as st

from whyforget.enforcement.status import held_sentence
from whyforget.model.errors import InputError
from whyforget.model.exam import UNTESTED_IS_NOT_SAFE
from whyforget.model.memo import remembered
from whyforget.model.text import count
from whyforget.policy.explain import at_the_cut, explain
from whyforget.present.answer import Why
from whyforget.study import Study
from whyforget_dashboard.frames import verdicts_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.why import show_evidence, show_why

MOST_LISTED = 1000
ALL_OFFERED_UP_TO = 100
NEAREST_OFFERED = 20
"""Of a user with more. Any other memory is found by typing its words."""


def memory_chooser(view: View, study: Study, label: str, placeholder: str) -> None:
    few = study.ranking.memories.height <= ALL_OFFERED_UP_TO
    listed, _ = near_the_cut(study, ALL_OFFERED_UP_TO if few else NEAREST_OFFERED)
    offered = {
        f"{redactor().text(content, 70)} [{redactor().id(id)}]": id
        for id, content in listed.select("id", "content").iter_rows()
    }

    def choose(picked: str | None) -> None:
        if picked is None or picked in offered:
            view.memory = offered.get(picked or "")
        elif (found := study.find(picked)).is_empty():
            raise InputError(label, f"no memory of this user has the words {picked!r}", "Try fewer words")
        else:
            view.memory = found["id"][0]

    st.selectbox(
        label,
        list(offered),
        index=None,
        accept_new_options=True,
        placeholder=placeholder,
        label_visibility="collapsed",
        **bound("explain", None, choose),
    )


def chosen_why(view: View, study: Study, explanation: Why | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<p class="wf-heading">Why</p>', width="content")
        memory_chooser(view, study, "Memory to explain", "Explain another memory")
    if explanation is None:
        with st.container(key="why"):
            show.text("No memory is live on this date. Choose one above to see what retired it.")
        return
    with st.container(key="why"):
        if held := held_sentence(study, explanation.id):
            explanation = replace(explanation, sentence=f"{explanation.sentence} {held}")
        show_why(explanation)
        show_evidence(explanation)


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
        listed, found = near_the_cut(study, MOST_LISTED, words)
        if not found:
            return show.text("No memory matches. Clear the search to see them all.")
        picked = st.dataframe(
            redactor().table(listed),
            on_select="rerun",
            selection_mode="single-row",
            placeholder="–",
            column_config={"strength": st.column_config.NumberColumn(format="%.3f"), "content": "memory"},
            key=f"table-{hash((study.key, words))}",
        )
        show.text(UNTESTED_IS_NOT_SAFE, "note")
        if found > listed.height:
            show.text(f"The {listed.height:,} nearest the cut, of {count(found, 'memory')}.", "note")
    with why:
        if (rows := picked["selection"]["rows"]) and (
            explanation := simulated_why(study, listed["id"][rows[0]])
        ):
            show_why(explanation)
            return show_evidence(explanation)
        return show.text("Tick a row to see its why.", "note")


@remembered
def near_the_cut(study: Study, most: int, words: str = "") -> tuple[pl.DataFrame, int]:
    """Within one scope, as many as can be shown of what `find` gives, and how many that is in all."""
    found = study.find(words).drop("scope")
    first = found.select((pl.col("status") == "kept").sum()).item() - most // 2
    return found.slice(max(0, min(first, found.height - most)), most), found.height


@remembered
def simulated_why(study: Study, id: str | None) -> Why | None:
    """For one user. With no such id, of the memory that the verdict blames, else the one at the cut."""
    if id is None or not (study.ranking.memories["id"] == id).any():
        id = verdicts_of(study).blamed(study.cap) or at_the_cut(study.plan())
    return None if id is None else Why(**vars(explain(study.plan(), id)))
