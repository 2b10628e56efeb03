"""Saving the store in view to the workspace, so that it outlives the tab."""

from dataclasses import replace
from datetime import UTC, date, datetime, time

import streamlit as st

from whyforget.api.loading import with_signals
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import change, recorded_name, workspace
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import WORKSPACE, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import popover


def save_to_workspace(view: View) -> None:
    if recorded_name(view) is None and identity.may_change():
        popover("Save to the workspace", "saving", lambda: _form(view))


def _form(view: View) -> None:
    with st.form("save", border=False):
        st.text_input("Name", key="save-name", help="Saving under a name already in use adds a snapshot.")
        st.date_input("Date of the newest export (optional)", None, date(1970, 1, 1), key="save-date")
        show.text("Each export becomes a dated snapshot. The exam in view is saved too.", "note")
        st.form_submit_button("Save", type="primary", on_click=change, args=(lambda who: _save(view, who),))


def _save(view: View, actor: str) -> str:
    name, chosen = st.session_state["save-name"].strip(), st.session_state["save-date"]
    if not name:
        raise InputError("Save to the workspace", "the store has no name", "Type one, such as support-bot")
    study = study_of(view)
    *earlier, newest = study.exports()
    taken_at = max(filter(None, [newest.taken_at, newest.store.latest]), default=None) if earlier else None
    if chosen is not None:
        taken_at = datetime.combine(chosen, time(), UTC)
        if earlier and earlier[-1].taken_at and taken_at < earlier[-1].taken_at:
            problem = f"the date is before the previous export, of {earlier[-1].when}"
            raise InputError("Save to the workspace", problem, "Choose a later date, or none")
    exam = study.exam
    store = with_signals(newest.store, ReadOptions(infer=False), view.usage)
    saved = [
        workspace().import_store(replace(each, exam=exam), name, actor=actor, taken_at=when)
        for each, when in [*((export.store, export.taken_at) for export in earlier), (store, taken_at)]
    ]
    view.open_store(WORKSPACE + name)
    left_out = " Erased memories were left out." if any(each.left_out for each in saved) else ""
    return f"Saved {count(len(saved), 'snapshot')} as {name}.{left_out}"
