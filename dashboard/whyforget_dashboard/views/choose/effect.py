"""From a signed-off cap to the live store: the preview of a pass, and carrying it out."""

from dataclasses import dataclass

import streamlit as st

from whyforget.api.study import Study
from whyforget.api.syncing import sync
from whyforget.model.errors import InputError
from whyforget.model.passes import Pass
from whyforget.model.text import count
from whyforget_dashboard.state import live
from whyforget_dashboard.state.recorded import writes
from whyforget_dashboard.state.study import drop_caches
from whyforget_dashboard.state.view import View, launch, recorded_name, workspace
from whyforget_dashboard.widgets import show


@dataclass
class _Preview:
    """Outlives the runs of its dialog, so that what is written is what was shown."""

    shown: Pass | None = None
    done: bool = False


def effect_part(view: View) -> bool:
    """Whether the preview was asked for."""
    show.text("Put it into effect", "heading")
    if not live.is_markable():
        show.text("Start whyforget on your live LangGraph, mem0 or Chroma store to go on from here.")
    elif recorded_name(view) is None or workspace().saved_policy(str(recorded_name(view))) is None:
        show.text("Save to the workspace and sign off a cap. Then preview what it would hide.")
    elif not live.may_mark(view):
        show.text("Someone who may change the workspace can preview the pass here.")
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            asked = st.button("Preview the pass…", key="preview-pass")
            show.text("It marks memories as hidden in the live store, and deletes nothing.")
        return asked
    return False


def preview_pass(view: View, study: Study) -> None:
    _dialog(view, study, _Preview())


@st.dialog("The next pass", width="large")
def _dialog(view: View, study: Study, preview: _Preview) -> None:
    if preview.done:
        st.rerun()
    for problem in view.take_problems():
        show.error(problem)
    if preview.shown is None:
        try:
            with show.progress() as progress:
                preview.shown = sync(**live.target(view), log=launch().usage, progress=progress)
        except InputError as error:
            return show.error(error)
    shown = preview.shown
    assert study.saved is not None
    other = " That is the saved policy, not the one in view." * (study.saved.policy() != study.policy)
    show.answer(
        shown.sentence, f"{shown.setting}{other} Nothing is written yet.", "bad" if shown.guards else "plain"
    )
    for guard in shown.guards:
        show.text(f"⚠ {guard.message}")
    if shown.unmarked:
        show.text(f"Something else has removed the mark from {count(len(shown.unmarked), 'memory')}.")
    if shown.changes.is_empty():
        return None
    show.table(shown.changes.select("change", "status", memory="content", user="scope"), rows=6)

    def carry_out(actor: str) -> str:
        reason = st.session_state["pass-reason"].strip()
        if shown.guards and not reason:
            raise InputError("The pass", "a guard objects, so nothing was written", "Give a reason to go on")
        preview.shown = None
        done = sync(
            **live.target(view),
            log=launch().usage,
            yes=True,
            force=bool(shown.guards),
            shown=shown,
            actor=actor,
            reason=reason,
        )
        preview.done = True
        drop_caches()
        left = len(done.left_alone)
        return done.sentence + f" The agent changed {left:,} meanwhile, which were left alone." * bool(left)

    with st.form("pass-form", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(f"Reason ({'required' if shown.guards else 'optional'})", key="pass-reason")
        label = "Go past the guards" if shown.guards else "Put it into effect"
        st.form_submit_button(label, type="primary", **writes("pass", carry_out))
    return None
