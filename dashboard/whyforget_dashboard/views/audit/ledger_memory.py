"""Recording something about one memory."""

from typing import Any

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.model.record import IDENTITY
from whyforget.model.text import mentions
from whyforget_dashboard.state.recorded import workspace, writes
from whyforget_dashboard.views.audit.ledger_entries import reason_given
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import ERASURES_SEEN
from whyforget_dashboard.widgets.mask import redactor

MOST_CHOICES = 200
_KINDS: dict[str, Any] = {
    "A use": "use",
    "A confirmation": "confirm",
    "Pin": "pin",
    "Unpin": "unpin",
    "A change of type": "retype",
    "Supersession": "supersede",
}


def choose_memory(label: str, records: pl.DataFrame, key: str) -> tuple[str, str] | None:
    """A memory's scope and id."""
    # A browser keeps a choice for as long as its key lasts, even one that is no longer offered.
    key = f"{key}-{st.session_state.get(ERASURES_SEEN)}"
    with st.container(horizontal=True):
        if records.height > MOST_CHOICES and (
            words := st.text_input(
                f"Words or id, to narrow {records.height:,}", key=f"{key}-words", width=260
            )
        ):
            records = records.filter(mentions(pl.col("content"), [words]) | (pl.col("id") == words.strip()))
        several = records["scope"].n_unique() > 1
        rows = records.head(MOST_CHOICES).select(*IDENTITY, "content").iter_rows()
        choices = {
            f"{redactor().text(content, 90)} ({f'{scope}, ' if several else ''}{id})": (scope, id)
            for scope, id, content in rows
        }
        chosen = st.selectbox(label, list(choices), index=None, placeholder="Type to search", key=key)
    if chosen is None or chosen not in choices:
        return None
    scope, id = choices[chosen]
    show.in_full(records.filter(scope=scope, id=id)["content"][0], 90)
    return scope, id


def record_form(study: Study, name: str) -> None:
    records = study.ranking.memories
    if (memory := choose_memory("Memory", records, "record-memory")) is None:
        return
    scope, id = memory
    kind = _KINDS[st.radio("What to record", list(_KINDS), horizontal=True)]
    value = None
    if kind == "retype":
        value = st.selectbox("New type", list(study.policy.half_life_days), accept_new_options=True)
    elif kind == "supersede":
        others = records.filter(pl.col("scope") == scope, pl.col("id") != id)
        if (successor := choose_memory("Superseded by", others, "record-successor")) is None:
            return
        value = successor[1]

    def record(actor: str) -> str:
        reason = reason_given("record-reason")
        study.catch_up(actor=actor)
        seq = workspace().record(name, kind, id, actor=actor, scope=scope, reason=reason, value=value)
        return (
            f"Recorded as entry {seq}. It counts on the store's date. Apply the policy to record its effect."
        )

    with st.form("record", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Reason", key="record-reason")
        st.form_submit_button("Record it", type="primary", **writes("record", record))
