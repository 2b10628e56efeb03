"""In place of any page, while no user is chosen in a store too large to hold."""

import polars as pl
import streamlit as st

from whyforget.fleet import LargeStore
from whyforget.model.errors import InputError
from whyforget.model.policy import LARGEST_CAP
from whyforget.model.text import count, unit_label
from whyforget_dashboard.state.view import View, launch
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound_to_policy
from whyforget_dashboard.widgets.mask import redactor

MOST_LISTED = 500
_COUNTED = (
    "These figures count what is stored, even if deleted or expired. Nothing has been ranked,"
    " so they do not say what the cap forgets."
)


def summary(view: View, large: LargeStore, *, is_home: bool) -> None:
    try:
        if view.scope is not None:
            large.outline.store.one_scope(view.scope)
    except InputError as error:
        place = "--scope" if view.scope == launch().scope else "The address"
        show.error(InputError(place, error.problem, error.mend))
    if is_home:
        show.answer(large.headline, large.over_the_cap(view.policy))
    else:
        show.answer(
            "This page needs a user. For all of them at once, run the command.",
            f"{large.held} are too many to open at once.",
        )
    fleet, users = st.columns([1, 1.25], gap="large")
    with fleet:
        unit = unit_label(view.policy.unit)
        st.number_input(
            f"Cap ({unit} a user)", 1, LARGEST_CAP, width=220, **bound_to_policy(view, "cap", "large-cap")
        )
        show.text(large.spread)
        show.text(_COUNTED, "note")
        show.text("For every user at once", "heading")
        command(view, large)
    with users:
        _users(view, large)
    show.notices(large.outline.store.notices)


def command(view: View, large: LargeStore) -> None:
    if view.mask:
        return show.needs_real_text("see the command, which names your files")
    line, first = large.command(view.policy, view.as_of)
    st.code(line, language=None, wrap_lines=True)
    return show.text(f"{first} It ranks every user, a part at a time, and writes the report.".strip(), "note")


def one_user_only(view: View, large: LargeStore) -> None:
    with st.expander("This is one user's answer. A cap for every user needs a command"):
        command(view, large)


def _users(view: View, large: LargeStore) -> None:
    def open_named() -> None:
        found = large.find(named())
        if named() and (found.height == 1 or named() in found["scope"].head(1).to_list()):
            view.open_scope(found["scope"][0])

    def named() -> str:
        return redactor().original(st.session_state.get(box, "").strip())

    def open_clicked() -> None:
        if cells := st.session_state[table]["selection"]["cells"]:
            view.open_scope(listed["scope"][cells[0][0]])

    box = mask.key("find-large-user")
    st.text_input(
        "Find a user", placeholder="A name or a part of one, then Enter", key=box, on_change=open_named
    )
    found = large.find(named())
    if found.is_empty():
        return show.text("No user matches. Clear the search, or try a part of the name.")
    listed, table = found.head(MOST_LISTED), mask.key(f"large-users-{hash(named())}")
    shown = listed.select(
        "memories", user="scope", **{"last active": pl.col("last_active").dt.strftime("%F")}
    )
    st.dataframe(
        redactor().table(shown.select("user", "memories", "last active")),
        height=353 if listed.height > 9 else "content",
        column_config={"memories": st.column_config.NumberColumn(format="%,d")},
        on_select=open_clicked,
        selection_mode="single-cell",
        placeholder="–",
        key=table,
    )
    part = f"The {MOST_LISTED} largest of {count(found.height, 'user')}. " * (found.height > MOST_LISTED)
    return show.text(f"{part}Click a user to read their memories.", "note")
