"""Erasing one memory."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.model.errors import InputError
from whyforget.model.record import IDENTITY
from whyforget.model.text import count, quote
from whyforget_dashboard.state.recorded import workspace, writes
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.audit.ledger_entries import reason_given
from whyforget_dashboard.views.audit.ledger_memory import choose_memory
from whyforget_dashboard.widgets import show


def erase_form(view: View, study: Study, name: str) -> None:
    # A memory that has gone from the newest snapshot still has its text in the earlier ones.
    records = pl.concat(export.store.records.select(*IDENTITY, "content") for export in study.exports())
    records = records.unique(IDENTITY, keep="last", maintain_order=True)
    if view.scope is not None and study.scope is not None:
        records = records.filter(scope=study.scope)
    if (memory := choose_memory("Memory to erase", records, "erase-memory")) is None:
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
