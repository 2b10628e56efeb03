"""The ledger: what was decided, by whom, and whether the record is whole."""

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget.enforcement.saving import catch_up
from whyforget.model.record import IDENTITY
from whyforget.model.text import count, join_and
from whyforget.present.sentences import DETAIL, KIND
from whyforget.study import Study
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import recorded_name, workspace, writes
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.audit.ledger_forms import (
    REPLAYABLE,
    UNDOABLE,
    erase_form,
    record_form,
    replay_form,
    undo_form,
    verify_form,
    withdraw_form,
)
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part
from whyforget_dashboard.widgets.mask import redactor

MOST_TO_CHECK = 10_000
"""More entries or records than this would slow every drawing, and are checked on request."""


def ledger_section(view: View, study: Study) -> None:
    if (name := recorded_name(view)) is None or study.saved is None:
        mend = "Exploring writes nothing. To record decisions, press Save to the workspace."
        show.answer("This store has no ledger yet.", mend)
        return
    size = partial(study.saved.workspace.log_size, study.saved.name)
    _verdict(f"This store has {count(size(), 'entry')}")
    user = None if view.scope is None else study.scope

    def log(**which: Any) -> pl.DataFrame:
        entries = study.ledger(user=user, **which)
        assert entries is not None
        return entries

    forms = {"Replay": lambda: replay_form(log(kinds=REPLAYABLE, last=1)), "Verify": verify_form}
    if identity.may_change() and view.mask:
        show.needs_real_text("record, undo, withdraw or erase")
    elif identity.may_change():
        forms = {
            "Apply the policy": lambda: _apply_form(view, study, name),
            "Record": lambda: record_form(study, name),
            "Undo": lambda: undo_form(log(kinds=UNDOABLE), name),
            "Withdraw a snapshot": lambda: withdraw_form(name),
            **forms,
            "Erase": lambda: erase_form(view, study, name),
        }
    action = bound_to_part(view, "ledger-action", list(forms), None)
    chosen = st.pills("Action", list(forms), label_visibility="collapsed", **action)
    if chosen in forms:
        with st.container(border=True, key="ledger-form"):
            forms[chosen]()
    texts = study.store.records.select(*IDENTITY, memory="content")
    if not (flaps := study.flapping()).is_empty():
        show.text(f"Flapping: {count(flaps.height, 'memory')} went in and out across passes", "heading")
        flaps = flaps.join(texts, on=IDENTITY, how="left", maintain_order="left")
        show.table(flaps.select("memory", pl.col("statuses").list.join(" → "), *IDENTITY), rows=3)
    _entries(log, size(scope=user), texts)


def _verdict(size: str) -> None:
    """Never cached: an alteration does not move the head."""
    entries, records = workspace().sizes()
    asked, large = st.session_state.get("check-all", False), max(entries, records) > MOST_TO_CHECK
    if entries > MOST_TO_CHECK and not asked:
        show.answer(
            f"{size}, not yet verified.",
            f"A ledger this long is checked on request. Head hash: {workspace().head()}",
        )
    elif (checked := workspace().verify(content=asked or not large)).ok:
        show.answer(
            f"{size}, and the chain verifies.",
            f"{checked.content} Head hash: {checked.head}",
            "good",
            "Choose an action below.",
        )
    else:
        broken = "saved content was changed" if checked.content_checked else "the chain is broken"
        show.answer(f"{size}, and {broken}.", checked.message, "bad")
    if large:
        st.button("Verify everything now", key="check-all")


def _entries(log: Callable[..., pl.DataFrame], size: int, texts: pl.DataFrame) -> None:
    newest = log(last=show.MOST_ROWS).reverse().join(texts, on=IDENTITY, how="left", maintain_order="left")
    show.table(
        newest.select(
            pl.col("seq").alias("entry"),
            pl.col("at").dt.strftime("%-d %b %Y %H:%M").alias("at (UTC)"),
            "actor",
            KIND,
            "memory",
            DETAIL,
            "reason",
            "value",
            *IDENTITY,
        ),
        own=["detail"],
        of=size,
    )
    reasons = log(with_reason=True, last=show.MOST_ROWS).reverse().select("seq", "kind", "reason")
    if not reasons.is_empty() and not redactor().on:
        with st.expander("Reasons in full"):
            lines = (f"Entry {seq}, {kind}: {reason}" for seq, kind, reason in reasons.iter_rows())
            st.html("".join(map(show.paragraph, lines)))
    more = " The newest come first; whyforget log lists all." * (size > newest.height)
    show.text(f"A decision is enforced only where an entry of the kind hidden follows it.{more}", "note")


def _apply_form(view: View, study: Study, name: str) -> None:
    policy, scope = study.policy, study.scope if view.scope is not None else None

    def apply(actor: str) -> str:
        reason = st.session_state["apply-reason"].strip()
        as_of = "now" if st.session_state["apply-now"] else study.as_of
        catch_up(study, actor=actor)
        applied = workspace().apply(
            name, policy, actor=actor, as_of=as_of, scope=scope, infer=view.infer, reason=reason
        )
        changes = [f"{number:,} {status}" for status, number in applied.changes.items() if number]
        return f"Recorded {join_and(changes)}." if changes else "No status changed."

    where = "every user" if scope is None else f"user {scope}"
    cap = policy.cap_label
    show.text(f"Record each change of status under policy {policy.name} at {cap}, for {where}.")
    with st.form("apply", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Reason", key="apply-reason")
        st.checkbox("As of now, not the date in view", key="apply-now")
        st.form_submit_button("Apply and record", type="primary", **writes("apply", apply))
