"""Erasing one memory, or one user."""

import polars as pl
import streamlit as st

from whyforget.model.errors import InputError
from whyforget.model.record import IDENTITY
from whyforget.present.sentences import changes, erasure_headline
from whyforget.study import Study
from whyforget_dashboard.state.recorded import workspace, writes
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.audit.ledger_forms import choose_memory, reason_given
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import ERASURES_SEEN


def erase_form(view: View, study: Study, name: str) -> None:
    # A memory that has gone from the newest snapshot still has its text in the earlier ones.
    records = (
        study.case().runs.select(*IDENTITY, "content").unique(IDENTITY, keep="last", maintain_order=True)
    )
    users = sorted(filter(None, set(records["scope"]) | study.store.known_users))
    if (
        users
        and st.radio("What to erase", ["One memory", "All of one user"], horizontal=True) != "One memory"
    ):
        key = f"erase-user-{st.session_state.get(ERASURES_SEEN)}"
        if user := st.selectbox("User to erase", users, index=None, key=key):
            erase_memory(name, user, None)
        return
    if view.scope is not None:
        records = records.filter(scope=study.scope)
    if records.is_empty():
        show.text("Every memory of this store has been erased.")
        return
    if (memory := choose_memory("Memory to erase", records, "erase-memory")) is None:
        return
    erase_memory(name, *memory)


def erase_memory(name: str, scope: str, id: str | None) -> None:
    memory = scope, id
    effects = workspace().erasure_effects(name, id, scope=scope)
    show.text(erasure_headline(effects), "heading")
    quoting = list(dict.fromkeys(each.id for store in effects.stores for each in store.quoting))
    key = f"erase-leave {memory!r} {effects.head}"
    leave = st.multiselect("Memories that keep their quotation", quoting, key=key) if quoting else []
    effects = workspace().erasure_effects(name, id, scope=scope, leave=leave) if leave else effects
    listed = pl.DataFrame(
        list(changes(effects)),
        dict.fromkeys(["store", "change", "content"], pl.String),
        orient="row",
    )
    show.table(listed, rows=6)
    show.text("Erasure cannot be undone. It cannot reach source files, downloaded reports or backups.")
    sure = f"erase-sure {memory!r} {leave!r} {effects.head}"  # another preview needs another tick

    def erase(actor: str) -> str:
        reason = reason_given("erase-reason")
        if not st.session_state.get(sure):
            raise InputError("Erase", "it was not confirmed, so nothing was erased", "Tick the box first")
        workspace().erase(name, id, actor=actor, reason=reason, scope=scope, leave=leave, shown=effects)
        left = [each for store in effects.stores for each in workspace().remains(store.name)]
        done = "The user was erased." if id is None else "The memory was erased."
        return " ".join([done, *(f"{each.sentence} {'; '.join(each.calls)}" for each in left)])

    with st.form("erase", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Reason", key="erase-reason")
        st.checkbox("I understand that this is permanent", key=sure)
        st.form_submit_button("Erase for good", type="primary", **writes("erase", erase))
