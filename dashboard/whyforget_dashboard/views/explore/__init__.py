"""Explore: drag the cap, and see who is forgotten and why."""

from dataclasses import replace
from functools import partial

import polars as pl
import streamlit as st

from whyforget import Explanation, InputError, Study, explain
from whyforget.enforcement.status import held_sentence
from whyforget.model.exam import NO_LANGUAGE_MODEL, UNTESTED_IS_NOT_SAFE
from whyforget.model.memo import remembered
from whyforget.model.text import count
from whyforget.policy.explain import at_the_cut
from whyforget_dashboard.state.study import is_fleet, study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.explore.adjust import adjust, show_moves
from whyforget_dashboard.views.explore.fleet import fleet_view
from whyforget_dashboard.widgets import live, mask, show
from whyforget_dashboard.widgets.controls import bound, expander, pick
from whyforget_dashboard.widgets.offers import offer_a_policy, offer_to_fit
from whyforget_dashboard.widgets.why import asked_question, question_box, show_evidence, show_why

ALL_OFFERED_UP_TO = 100
NEAREST_OFFERED = 20
"""Of a user with more. Any other memory is found by typing its words."""


def page() -> None:
    view = current_view()
    study = study_of(view)
    if is_fleet(study) and view.scope not in study.store.scopes:
        fleet_view(view, study.replace(scope=None))
        return
    explained = _explanation(study, view.memory)
    live.verdict(study, explained.id if explained else None)
    controls, picture, why = st.columns([0.86, 1.62, 1], gap="small")
    with controls:
        live.cap_slider(view, study)
        if not study.ranking.cuts_a_file:  # such an agent loads its file, and searches nothing
            live.weight_slider(view, study, asked_question(view, study))
            question_box(view, study)
    with picture:
        offer_a_policy(view, study)
        live.memory_map(view, study)
        adjust(view, study, explained)
        show_moves(study)
    with why:
        with show.row():
            show.label("Why")
            _memory_chooser(view, study)
        with st.container(key="why"):
            _why(study, explained)
    offer_to_fit(view, study)
    show.notices(study.notices)
    if study.grading is not None:
        show.text(NO_LANGUAGE_MODEL, "note")
    expander("All memories", "all-memories", partial(_all_memories, study))


def _memory_chooser(view: View, study: Study) -> None:
    memories, redactor = study.plan().memories["rank", "status", "id", "content"], mask.redactor()
    label, most = (
        "Memory to explain",
        ALL_OFFERED_UP_TO if len(memories) <= ALL_OFFERED_UP_TO else NEAREST_OFFERED,
    )
    is_near = (pl.col("rank") - (pl.col("status") == "kept").sum()).abs().fill_null(0) <= most
    listed = _near_the_cut(memories.filter(is_near).sort("rank", "id", nulls_last=True), most)
    offered = {
        f"{redactor.text(text, 70)} [{redactor.id(id)}]": id for id, text in listed["id", "content"].rows()
    }

    def choose(picked: str | None) -> None:
        if picked is None or picked in offered:
            view.memory = offered.get(picked or "")
        elif (found := study.find(picked)).is_empty():
            raise InputError(label, f"no memory of this user has the words {picked!r}", "Try fewer words")
        else:
            view.memory = found["id"][0]

    tie = bound("explain", None, choose)
    pick(label, offered, tie, placeholder="Explain another memory", accept_new_options=True)


def _why(study: Study, explained: Explanation | None) -> None:
    if explained is None:
        show.text("No memory is live on this date. Choose one above to see what retired it.")
        return
    held = held_sentence(study, explained.id)
    show_why(replace(explained, sentence=f"{explained.sentence} {held}".strip()))
    show_evidence(explained)


def _all_memories(study: Study) -> None:
    table, why = st.columns([2.08, 1], gap="medium")
    with table:
        words = st.text_input(
            "Find", placeholder="Words or an id", key=mask.key("find"), label_visibility="collapsed"
        )
        listed, found = _matches(study, words)
        if not found:
            show.text("No memory matches. Clear the search to see them all.")
            return
        rows = show.cells(
            listed,
            on_select="rerun",
            selection_mode="single-row",
            column_config={"strength": show.STRENGTH, "content": "memory"},
            key=f"table-{hash((study.key, words))}",
        )["selection"]["rows"]
        show.text(UNTESTED_IS_NOT_SAFE, "note")
        if found > listed.height:
            show.text(f"The {listed.height:,} nearest the cut, of {count(found, 'memory')}.", "note")
    with why:
        if rows:
            _why(study, _explanation(study, listed["id"][rows[0]]))
        else:
            show.text("Tick a row to see its why.", "note")


@remembered
def _matches(study: Study, words: str) -> tuple[pl.DataFrame, int]:
    found = study.find(words).drop("scope")
    return _near_the_cut(found, show.MOST_ROWS), found.height


def _near_the_cut(found: pl.DataFrame, most: int) -> pl.DataFrame:
    """As many as can be shown of some memories, which are best first."""
    first = found.select((pl.col("status") == "kept").sum()).item() - most // 2
    return found.slice(max(0, min(first, found.height - most)), most)


@remembered
def _explanation(study: Study, id: str | None) -> Explanation | None:
    """With no such id, of the memory that the verdict blames, else the one at the cut."""
    if id is None or id not in study.ranking.memories["id"]:
        id = study.verdicts().blamed(study.cap) or at_the_cut(study.plan())
    return None if id is None else explain(study.plan(), id)
