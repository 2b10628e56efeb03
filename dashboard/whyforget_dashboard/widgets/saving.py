"""Saving the store, exam and policy in view to the workspace, so that they outlive the tab."""

from datetime import UTC, date, datetime, time
from functools import partial
from uuid import uuid4

import streamlit as st

from whyforget import InputError
from whyforget.enforcement.saving import exam_warning, order_warning, policy_warning, save, store_warning
from whyforget.model.text import count
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import tell
from whyforget_dashboard.state.study import large_store, study_of
from whyforget_dashboard.state.view import LAUNCHED, WORKSPACE, View, home_store, launch, live_name, workspace
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import ask_first, date_box, once, popover

_EPOCH = date(1970, 1, 1)
_PANEL = "key of the saving panel"


def save_to_workspace(view: View) -> None:
    if identity.may_change():
        popover("Save to the workspace", st.session_state.get(_PANEL, "saving"), lambda: _form(view))


def _form(view: View) -> None:
    if large_store(view):
        show.text("A snapshot holds every user, and they are too many to open here. Use whyforget import.")
        return
    with st.form("save", border=False):
        if view.recorded_name:
            show.text("The exam and the policy in view are saved with this store.", "note")
        else:
            st.text_input("Name", key="save-name", help="Saving under a name already in use adds a snapshot.")
            date_box("Date of the newest export (optional)", None, key="save-date", min_value=_EPOCH)
            show.text("Each export becomes a dated snapshot. The exam and policy are saved too.", "note")
        st.form_submit_button("Save", type="primary", **once("save", lambda: _save_or_ask(view)))


def _save_or_ask(view: View) -> None:
    name, day = view.recorded_name, None
    if name is None:
        name, day = st.session_state["save-name"].strip(), st.session_state["save-date"]
    st.session_state[_PANEL] = f"saving-{uuid4().hex}"  # a new key closes it, or it would cover the answer
    if not name:
        raise InputError("Save to the workspace", "the store has no name", "Type one, such as support-bot")
    study, taken_at = study_of(view), datetime.combine(day, time(), UTC) if day else None

    def about_the_rest(newest: bool) -> None:
        mine, its = (partial(_save, view, name, taken_at, newest, is_mine) for is_mine in (True, False))
        either = {"Save, and keep its policy": its, "Save with my policy": mine}
        ask_first(view, question, either if policy else {"Save anyway": mine})

    stranger = store_warning(study, name, workspace())
    order = "" if stranger else order_warning(study, name, workspace(), taken_at)
    is_guess = not view.recorded_name and any(export.doubt for export in study.exports())
    guess = "The order of the open exports is still a guess." if is_guess else ""
    policy, exam = policy_warning(study, name, workspace()), exam_warning(study, name, workspace())
    waiting = view.set_aside.get(WORKSPACE + name, {})
    edits = waiting.get("exam") or waiting.get("policy") != waiting.get("baseline")
    dropped = f"This tab's unsaved edits to {name} will be dropped." if edits else ""
    which = policy and f"{policy} Which policy should stand?"
    question = " ".join(filter(None, [stranger, guess, exam, dropped, which]))
    if order:
        newer, older = partial(about_the_rest, True), partial(about_the_rest, False)
        ask_first(view, f"{order} Which is it?", {"It is newer": newer, "It is older": older})
    else:
        about_the_rest(True)


def _save(view: View, name: str, at: datetime | None, newest: bool, with_policy: bool) -> None:
    study, actor = study_of(view), identity.actor()
    written = save(
        study,
        name,
        actor=actor,
        workspace=workspace(),
        taken_at=at,
        with_policy=with_policy,
        newest=newest,
        force=True,
    )
    # The view stays as it is, but for what the saved store now holds itself.
    view.store = LAUNCHED if (view.store, name) == (LAUNCHED, live_name()) else WORKSPACE + name
    view.baseline = workspace().saved_policy(name) or view.policy
    view.set_aside.pop(view.store, None)
    if not (view.store == home_store() and launch().exam):  # which would come before the saved one
        view.exam = None
    kept = "" if with_policy else " Its policy stands; yours is still in view until you Reset."
    tell(written.sentence + kept + _record_mends(view, name, actor))


def _record_mends(view: View, name: str, actor: str) -> str:
    """Store shows them as done, so they are part of what was saved."""
    if not (mends := [event for event in view.what_ifs if event in view.mends]):
        return ""
    workspace().record_all(name, mends, actor=actor)
    view.what_ifs, view.mends = tuple(event for event in view.what_ifs if event not in mends), ()
    return f" Its mends are recorded, as {count(len(mends), 'ledger entry')}."
