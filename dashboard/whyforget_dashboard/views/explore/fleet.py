"""Explore, for a store of many users: whom the cap binds for, and a way through to each."""

import polars as pl
import streamlit as st

from whyforget import InputError, Study
from whyforget.caps.capacity import DORMANT_RULE
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.text import count
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import live, mask, show
from whyforget_dashboard.widgets.controls import bound_to_part, user_table
from whyforget_dashboard.widgets.offers import offer_a_policy

MOST_LISTED, IN_VIEW = 500, 11
_COLUMNS = {
    "scope": "user",
    "failing": "questions failing",
    "safety_evicted": "safety facts evicted",
    "evicted": "evicted",
    "kept": "kept",
    "faded": "faded",
    "last_active": "last active",
    "failing_question": "worst failure",
}
NOTES = (
    "The cap binds for a user when it evicts one of their memories.",
    DORMANT_RULE,
    "Safety facts are found by words for allergies, medication, diet and conditions, in seven languages.",
)


def fleet_view(view: View, study: Study) -> None:
    try:
        notices = study.notices
    except InputError as error:  # an exam that names no users suits one user, and must not hide the fleet
        show.error(error)
        study = study.replace(exam=None)
        notices = study.notices
    live.verdict(study)
    cap, users = st.columns([1, 2.1], gap="medium")
    with cap:
        live.cap_slider(view, study)
        offer_a_policy(view, study)
        for note in (*NOTES, *([NO_LANGUAGE_MODEL] if study.grading else [])):
            show.text(note, "note")
    with users:
        _users(view, study)
    show.notices(notices)


def _users(view: View, study: Study) -> None:
    sizes = {"active": study.fleet().active, "dormant": study.fleet().dormant}
    groups = [group for group, size in sizes.items() if size] or list(sizes)
    names = {group: f"{size:,} {group}" for group, size in sizes.items()}
    with show.row():
        show.label("Hit worst")
        chosen = bound_to_part(view, "user-group", groups, groups[0])
        group = st.radio(
            "Users to list",
            groups,
            format_func=names.__getitem__,
            horizontal=True,
            label_visibility="collapsed",
            **chosen,
        )
        named = st.text_input(
            "Find a user", placeholder="Find a user", key=mask.key("find-user"), label_visibility="collapsed"
        ).strip()
    found = study.fleet().users(study.cap, group=None if named else group, named=named)
    if found.is_empty():
        show.text("No user matches. Clear the search, or try a part of the name.")
        return
    found = found if study.ranking.fades else found.drop("faded")
    listed = found.head(MOST_LISTED).with_columns(pl.col("last_active").dt.strftime("%F"))
    shown = listed.select(pl.col(name).alias(title) for name, title in _COLUMNS.items() if name in found)
    user_table(view, shown, f"users-{hash((study.key, group, named))}", IN_VIEW)
    part = f"The {MOST_LISTED} worst hit of " * (found.height > MOST_LISTED) + count(found.height, "user")
    part = f"{part}: scroll for the rest. " * (found.height > IN_VIEW)
    order = "Critical questions weigh most. " if "failing" in found.columns else "Safety facts weigh most. "
    show.text(f"{part}{order}Click a user to see what they lose, and why.", "note")
