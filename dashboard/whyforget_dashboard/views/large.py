"""The page for a store too large for memory. It replaces every other until a user is chosen."""

import polars as pl
import streamlit as st

from whyforget.model.errors import InputError
from whyforget.model.policy import LARGEST_CAP, Policy
from whyforget.model.text import cap_label, count, fold, unaccented, unit_label
from whyforget.present.report.command import Inputs, cluster_command
from whyforget.sources.live.live import Live
from whyforget_dashboard.state.large import LargeStore
from whyforget_dashboard.state.view import View, launch
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound_to_policy, user_table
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
    held = f"{count(int(large.users['memories'].sum()), 'memory')} of {count(large.users.height, 'user')}"
    if is_home:
        show.answer(
            f"{held}: too many to open at once, so choose a user.", _over_the_cap(large.users, view.policy)
        )
    else:
        show.answer(
            "This page needs a user. For all of them at once, run the command.",
            f"{held} are too many to open at once.",
        )
    fleet, users = st.columns([1, 1.25], gap="large")
    with fleet:
        unit = unit_label(view.policy.unit)
        st.number_input(
            f"Cap ({unit} a user)", 1, LARGEST_CAP, width=220, **bound_to_policy(view, "cap", "large-cap")
        )
        show.text(_sizes(large.users))
        show.text(_COUNTED, "note")
        show.text("For every user at once", "heading")
        command(view, large)
    with users:
        _users(view, large)
    show.notices(large.outline.store.notices)


def command(view: View, large: LargeStore) -> None:
    if view.mask:
        return show.needs_real_text("see the command, which names your files")
    study, is_live = large.outline, isinstance(large.outline.source, Live)
    inputs = Inputs(
        store="memories.parquet" if is_live else study.source.names()[0],
        usage=None if study.log is None else str(study.log),
        options=study.options.model_copy(update={"table": None, "collection": None}),
        exam=study.exam_file,
        as_of=view.as_of,
    )
    st.code(cluster_command(view.policy, inputs), language=None, wrap_lines=True)
    first = "Export the store as Parquet or JSON Lines first: a cluster reads only files. " * is_live
    return show.text(f"{first}It ranks every user, a part at a time, and writes the report.", "note")


def one_user_only(view: View, large: LargeStore) -> None:
    with st.expander("This is one user's answer. A cap for every user needs a command"):
        command(view, large)


def _users(view: View, large: LargeStore) -> None:
    def open_named() -> None:
        found = _find(large.users, named())
        if named() and (found.height == 1 or named() in found["scope"].head(1).to_list()):
            view.open_scope(found["scope"][0])

    def named() -> str:
        return redactor().original(st.session_state.get(box, "").strip())

    box = mask.key("find-large-user")
    st.text_input(
        "Find a user", placeholder="A name or a part of one, then Enter", key=box, on_change=open_named
    )
    found = _find(large.users, named())
    if found.is_empty():
        return show.text("No user matches. Clear the search, or try a part of the name.")
    last_active = pl.col("last_active").dt.strftime("%F").alias("last active")
    listed = found.head(MOST_LISTED).select(pl.col("scope").alias("user"), "memories", last_active)
    numbers = {"memories": st.column_config.NumberColumn(format="%,d")}
    user_table(view, listed, mask.key(f"large-users-{hash(named())}"), 9, column_config=numbers)
    part = f"The {MOST_LISTED} largest of {count(found.height, 'user')}. " * (found.height > MOST_LISTED)
    return show.text(f"{part}Click a user to read their memories.", "note")


def _over_the_cap(users: pl.DataFrame, policy: Policy) -> str:
    if policy.unit != "memories":
        return f"The cap is in {policy.unit}, so whom it binds for is not known until their text is read."
    over, cap = int((users["memories"] > policy.cap).sum()), cap_label(policy.cap, policy.unit)
    if not over:
        return f"No user has more stored than {cap}."
    have = "has" if over == 1 else "have"
    return f"{over:,} of {count(users.height, 'user')} {have} more stored than {cap}."


def _sizes(users: pl.DataFrame) -> str:
    """How large the users are, in a sentence."""
    sizes = users["memories"]
    most, least = sizes[0], sizes[-1]
    if most == least:
        return f"Each user has {count(most, 'memory')}."
    tenth, half = (sizes[len(sizes) // part] for part in (10, 2))
    return (
        f"Users have from {least:,} to {count(most, 'memory')}."
        f" Half have at most {half:,}, and nine in ten at most {tenth:,}."
    )


def _find(users: pl.DataFrame, words: str) -> pl.DataFrame:
    """The `users` with these words in their name; one who has just that name comes first."""
    name, wanted = (unaccented(fold(each)) for each in (pl.col("scope"), pl.lit(words)))
    found = users.filter(name.str.contains(wanted, literal=True)) if words else users
    return found.sort(name != wanted, maintain_order=True) if words else found
