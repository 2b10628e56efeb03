"""Recording something about one memory, and erasing one."""

from typing import Any

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.model.errors import InputError
from whyforget.model.record import IDENTITY
from whyforget.model.text import count, mentions, quote
from whyforget_dashboard.state.recorded import workspace, writes
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.audit.ledger_entries import reason_given
from whyforget_dashboard.widgets import show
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


def _choose(label: str, records: pl.DataFrame, key: str) -> tuple[str, str] | None:
    """A memory's scope and id."""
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
    return choices.get(chosen or "")


def record_form(study: Study, name: str) -> None:
    records = study.ranking.memories
    if (memory := _choose("Memory", records, "record-memory")) is None:
        return
    scope, id = memory
    kind = _KINDS[st.radio("What to record", list(_KINDS), horizontal=True)]
    value = None
    if kind == "retype":
        value = st.selectbox("New type", list(study.policy.half_life_days), accept_new_options=True)
    elif kind == "supersede":
        others = records.filter(pl.col("scope") == scope, pl.col("id") != id)
        if (successor := _choose("Superseded by", others, "record-successor")) is None:
            return
        value = successor[1]

    def record(actor: str) -> str:
        reason = reason_given("record-reason")
        seq = workspace().record(name, kind, id, actor=actor, scope=scope, reason=reason, value=value)
        return (
            f"Recorded as entry {seq}, dated now. Apply the policy as of now to record any change of status."
        )

    with st.form("record", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Reason", key="record-reason")
        st.form_submit_button("Record it", type="primary", **writes("record", record))


def erase_form(view: View, study: Study, name: str) -> None:
    # A memory that has gone from the newest snapshot still has its text in the earlier ones.
    records = pl.concat(export.store.records.select(*IDENTITY, "content") for export in study.exports())
    records = records.unique(IDENTITY, keep="last", maintain_order=True)
    if view.scope is not None and study.scope is not None:
        records = records.filter(scope=study.scope)
    if (memory := _choose("Memory to erase", records, "erase-memory")) is None:
        return
    scope, id = memory
    effects = workspace().erasure_effects(name, id, scope=scope)
    copies = f" and {count(effects.copies, 'copy', 'copies')} of it" if effects.copies else ""
    show.text(
        f"Erasure cannot be undone. It removes {quote(effects.content)}{copies} from every snapshot."
        " It cannot reach source files, downloaded reports or backups."
    )
    if effects.derived:
        derived = count(len(effects.derived), "memory")
        show.text(f"{derived} derived from it could no longer be re-derived, and may say the same", "heading")
        show.table(pl.DataFrame(effects.derived, ["id", "content"], orient="row"), rows=3)
    if effects.quoting or effects.questions:
        others = count(effects.quoting, "other memory")
        show.text(f"It also affects {others} quoting it and {count(len(effects.questions), 'question')}.")
    sure = f"erase-sure {memory!r}"

    def erase(actor: str) -> str:
        reason = reason_given("erase-reason")
        if not st.session_state[sure]:
            raise InputError("Erase", "it was not confirmed, so nothing was erased", "Tick the box first")
        workspace().erase(name, id, actor=actor, reason=reason, scope=scope)
        return "The memory was erased."

    with st.form("erase", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Reason", key="erase-reason")
        st.checkbox("I understand that this is permanent", key=sure)
        st.form_submit_button("Erase for good", type="primary", **writes("erase", erase))
