"""Undoing an entry, replaying a decision, and checking the chain against a head kept elsewhere."""

import polars as pl
import streamlit as st

from whyforget.model.errors import InputError
from whyforget.model.text import shorten
from whyforget_dashboard.state.recorded import workspace, writes
from whyforget_dashboard.widgets import show

_UNDOABLE = ("use", "confirm", "pin", "unpin", "retype", "supersede", "sign-off")


def reason_given(key: str) -> str:
    if not (reason := str(st.session_state[key]).strip()):
        raise InputError("Reason", "it is empty, so nothing was recorded", "Say why, for the ledger")
    return reason


def undo_form(log: pl.DataFrame, name: str) -> None:
    standing = log.filter(pl.col("kind").is_in(_UNDOABLE), ~pl.col("undone")).reverse()
    if standing.is_empty():
        show.text("There is nothing to undo yet.")
        return
    labels = {
        seq: shorten(f"{seq}: {kind} {id or ''} by {actor}")
        for seq, kind, id, actor in standing.select("seq", "kind", "id", "actor").iter_rows()
    }

    def undo(actor: str) -> str:
        seq = st.session_state["undo-entry"]
        later = workspace().undo(name, seq, actor=actor, reason=reason_given("undo-reason"))
        return f"Entry {later} undoes entry {seq}. Both stay in the ledger."

    with st.form("undo", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Entry", list(labels), format_func=labels.__getitem__, key="undo-entry")
        st.text_input("Reason", key="undo-reason")
        st.form_submit_button("Undo the entry", type="primary", **writes("undo", undo))


def replay_form(log: pl.DataFrame) -> None:
    decisions = log.filter((pl.col("kind") == "apply") | pl.col("status").is_not_null())["seq"]
    if decisions.is_empty():
        show.text("No decision is recorded yet. Apply the policy first.")
        return
    with st.form("replay", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        seq = st.number_input("Entry", 1, value=int(decisions[-1]), width=200)
        asked = st.form_submit_button("Replay the decision", type="primary")
    if asked:
        try:
            show.text(workspace().replay(seq).message, "heading")
        except InputError as error:
            show.error(error)


def verify_form() -> None:
    show.text("Only a head hash kept elsewhere, as in a report, catches a chain cut off or rewritten.")
    with st.form("verify", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        head = st.text_input("Head hash").strip()
        asked = st.form_submit_button("Verify against it", type="primary")
    if asked and not head:
        show.error(InputError("Head hash", "it is empty", "Paste the one printed in a report"))
    elif asked:
        try:
            show.text(workspace().verify(head).message, "heading")
        except InputError as error:
            show.error(error)
