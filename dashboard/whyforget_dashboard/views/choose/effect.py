"""A cap in effect: putting it there, whether it is holding, and taking it back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from whyforget import InputError, Pass, Status, Study
from whyforget.enforcement.status import raised_cap, status_of
from whyforget.model.enforcement import HOLD_REASONS, Enforcement
from whyforget.model.text import count, quote
from whyforget.present.charts.caps import served_by_day
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import form, restore_in, writes
from whyforget_dashboard.state.study import drop_caches
from whyforget_dashboard.state.view import View, workspace
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import show_problems


@dataclass
class _Preview:
    """A dry run, kept while its dialog is open, so that what is written is what was shown."""

    shown: Pass | None = None
    done: bool = False


def effect_part(view: View, study: Study) -> Callable[[], None] | None:
    """Gives the dialog that was asked for, since a page can open only one."""
    state = study.enforcement
    show.text("Put it into effect", "heading")
    if state and (state.last_pass or state.paused):
        show.text(" ".join(list(dict.fromkeys([state.sentence, *status_of(study).lines]))[:2]))
    if not study.source.can_mark:
        _without_the_store(view, state)
    elif state is None:
        show.text("Save to the workspace and sign off a cap. Then preview what it would hide.")
    elif not identity.may_change():
        show.text("Someone who may change the workspace can preview the pass here.")
    else:
        return _buttons(view, study, state)
    return None


def _without_the_store(view: View, state: Enforcement | None) -> None:
    if state is None or not (state.last_pass or state.setup.address):
        show.text("Start whyforget on your live LangGraph, mem0 or Chroma store to go on from here.")
    elif view.mask:
        show.needs_real_text("see the commands")
    else:
        show.text("This page has only the store's snapshots. These commands run a pass, and take it back:")
        again = ["--resume"] if state.paused else []
        show.command(f"{state.command('sync', *again)}\n{state.command('restore')}")


def _buttons(view: View, study: Study, state: Enforcement) -> Callable[[], None] | None:
    is_signed = workspace().sign_off_of(state.name, study.policy) is not None
    with show.row():
        # Each reads the store again first, so that the preview is of now.
        previews = st.button(
            "Preview the pass…", key="preview-pass", disabled=not is_signed, on_click=drop_caches
        )
        taking_back = _take_back_button(state)
        show.text(
            "A pass marks memories as hidden in the live store, and deletes nothing."
            if is_signed
            else f"Sign off {study.policy.cap_label} under the policy in view first."
        )
    if previews:
        return partial(_pass_dialog, view, study.replace(scope=None), _Preview())
    return partial(_restore_dialog, view, study, _Preview()) if taking_back else None


def _take_back_button(state: Enforcement) -> bool:
    is_in_effect = bool(state.last_pass) and not state.paused
    return is_in_effect and st.button("Take it back…", key="take-back", on_click=drop_caches)


def _previewed(view: View, study: Study, preview: _Preview, work: Callable[[], Pass]) -> Pass | None:
    if preview.done:
        st.rerun()
    show_problems(view)
    try:
        shown = preview.shown = preview.shown or work()
    except InputError as error:
        show.error(error)
        return None
    store = "your store" if view.mask else study.source.names()[0]
    detail = f"{shown.setting} It writes to {store}, and nothing is written yet."
    show.answer(shown.sentence, detail.strip(), "bad" if shown.guards else "plain")
    for guard in shown.guards:
        show.text(f"⚠ {guard.message}")
    show.notices(notice for notice in shown.notices if notice.kind in ("fails-gate", "log-skipped", "erased"))
    if shown.unmarked:
        show.text(f"Something else has removed the mark from {count(len(shown.unmarked), 'memory')}.")
    return shown


def _lists(shown: Pass) -> None:
    if shown.changes.height:
        show.text("What would change", "heading")  # also keeps the table's toolbar off the button above
        show.table(shown.changes.select("change", "status", memory="content", user="scope"), rows=5)
    if shown.holds.height:
        show.text("Held visible", "heading")
        because = shown.holds["reason"].replace(HOLD_REASONS)
        show.table(shown.holds.select(memory="content", because=because, user="scope"), 3, ["because"])


def _confirm(label: str, preview: _Preview, needs_reason: bool, write: Callable[..., Pass]) -> None:
    def carry_out(actor: str) -> str:
        reason = st.session_state["pass-reason"].strip()
        if needs_reason and not reason:
            raise InputError("The pass", "a guard objects, so nothing was written", "Give a reason to go on")
        done = write(actor=actor, reason=reason)
        preview.done = True
        drop_caches()
        left = f" The agent changed {len(done.left_alone):,} meanwhile, which were left alone."
        unrecorded = "" if done.recorded else f" {done.notices[0].message}"
        return done.sentence + left * bool(done.left_alone) + unrecorded

    with form("pass", label, carry_out):
        st.text_input(f"Reason ({'required' if needs_reason else 'optional'})", key="pass-reason")


@st.dialog("The next pass", width="large")
def _pass_dialog(view: View, study: Study, preview: _Preview) -> None:
    if (shown := _previewed(view, study, preview, lambda: study.sync(resume=True))) is None:
        return
    force = bool(shown.guards)

    def write(actor: str, reason: str) -> Pass:
        if study.saved and workspace().sign_off_of(study.saved.name, study.policy) is None:
            raise InputError("The pass", "its sign-off no longer stands", "Sign the cap off again")
        return study.sync(yes=True, force=force, resume=True, actor=actor, reason=reason)

    _confirm("Go past the guards" if force else "Put it into effect", preview, force, write)
    _lists(shown)


@st.dialog("Take the cap back", width="large")
def _restore_dialog(view: View, study: Study, preview: _Preview) -> None:
    if shown := _previewed(view, study, preview, partial(restore_in, study, yes=False)):
        show.text("Nightly passes are then paused, until a cap is put into effect again.")
        _confirm("Restore every memory", preview, False, partial(restore_in, study))
        _lists(shown)


def status_section(view: View, study: Study) -> None:
    found, taking_back = status_of(study), False
    detail = " ".join(problem.message for problem in found.problems)
    step = "See what was missed, below." if found.most_missed.height else "Look again after the next pass."
    show.answer(
        found.answer, detail, "bad" if found.problems else "loss" if found.objection else "good", step
    )
    show.text(" ".join(found.lines))
    may_mark = study.source.can_mark and identity.may_change()
    with st.container(horizontal=True):
        if found.most_missed.height or found.objection:
            st.button("Raise the cap…", type="primary", on_click=_raise, args=(view, study))
        if may_mark:
            taking_back = _take_back_button(found.enforcement)
    if found.searches:
        chart, misses = st.columns(2, gap="large")
        with chart:
            show.text("Promised against delivered", "heading")
            show.chart(served_by_day(found), "served-by-day")
        with misses:
            _misses(study, found, may_mark)
    if not study.source.can_mark:
        _without_the_store(view, found.enforcement)
    if taking_back:
        _restore_dialog(view, study, _Preview())


def _misses(study: Study, found: Status, may_mark: bool) -> None:
    show.text("Most missed", "heading")
    if found.most_missed.is_empty():
        show.text("No search in the log was kept from a memory.")
    for place, missed in enumerate(found.most_missed.to_dicts()):
        with show.row(wrap=False):
            whose = f"{quote(missed['scope'])} missed" if missed["scope"] else "Missed"
            what = f"{whose} {quote(missed['content'] or missed['id'])} {count(missed['missed'], 'time')}."
            st.html(show.paragraph(what) + show.paragraph(missed["why"], "note"))
            if may_mark and missed["is_hidden"]:
                pin = partial(_pin, study, missed["scope"], missed["id"])
                st.button("Pin", help="Make it visible now, and keep it so.", **writes(f"pin-{place}", pin))


def _pin(study: Study, scope: str, id: str, actor: str) -> str:
    return f"Pinned. {restore_in(study, actor=actor, id=id, scope=scope, pin=True).sentence}"


def _raise(view: View, study: Study) -> None:
    view.change_policy({"cap": raised_cap(study)})
    view.open_section("Defend")
