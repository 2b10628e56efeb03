"""Lifespans: a half-life for each type of memory, against one for all."""

from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget import InputError, Study
from whyforget.caps.lifespans import Lifespans
from whyforget.model.record import DEFAULT_TYPE
from whyforget.model.text import shorten
from whyforget.present.charts.time import EBBINGHAUS_NOTE, lifespan_curves, salience_by_type
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import attempt, bound, bound_to_view, policy_button, popover
from whyforget_dashboard.widgets.mask import redactor

_MOST_LACKING = 40
_MOST_MOVED = 200
_MOST_NAMED = 12
_SHARED = "last shared half-life"
_SHARED_DAYS = (1, 7, 14, 30, 60, 90, 180, 365, 720, 1800, 3650)


def lifespans_section(view: View, study: Study) -> None:
    if (found := study.lifespans(view.shared_days)) is None:
        detail = "The default policy lets each type of memory decay at its own pace."
        show.answer(f"The {study.policy.name} policy has no half-lives.", detail)
        policy_button(view, "Use the default policy", {"name": "default"})
        return
    shared = view.shared_days is not None
    figure = lifespan_curves(found.plan, ebbinghaus=view.ebbinghaus, height=370, redactor=redactor())
    step = "Drag the shared half-life." if shared else "Change a half-life in the table."
    if shared:
        show.answer(found.sentence, found.detail, "loss" if found.vanishes.height else "plain", step, study)
    else:
        show.harm_first(study, found.sentence, found.detail, "plain", step)
    side, main = st.columns([1, 2.3], gap="medium")
    with side:
        if shared:
            _own_half_lives(found.types)
        else:
            _editor(view, found.types, found.usual_days)
    with main:
        _chart_controls(view, found.usual_days)
        show.chart(figure, "lifespans")
        if view.ebbinghaus:
            show.text(EBBINGHAUS_NOTE, "note")
        show.text(found.chart_note, "note")
    if shared:
        _who_moves(found)
    elif study.ranking.live_count:
        show.text("Salience by type", "heading")
        show.text("Before any decay: the median and range of each type's live memories.", "note")
        show.chart(salience_by_type(found.types), "salience by type")


def _own_half_lives(types: pl.DataFrame) -> None:
    """In place of the editor, whose edits would not move the curves that are in view."""
    listed = types.filter("listed").head(_MOST_NAMED).select("type", "days")
    lines = [
        show.paragraph(f"{shorten(name, 24)}: {'never decays' if days is None else f'{days:,g} days'}")
        for name, days in listed.iter_rows()
    ]
    note = show.paragraph("Turn off One half-life for all to edit these.", "note")
    st.html("".join([show.paragraph("Against a half-life by type", "heading"), *lines, note]))


def _editor(view: View, types: pl.DataFrame, usual: float) -> None:
    lacking = types.filter(~pl.col("listed")).head(_MOST_LACKING)
    rows = pl.concat([types.filter("listed"), lacking])
    # A new key after each edit, taken or refused, leaves the policy as the only truth.
    key = f"half-lives {st.session_state.setdefault('half-lives turn', 0)}"

    def edited() -> None:
        st.session_state["half-lives turn"] += 1
        edits = {rows["type"][int(row)]: edit for row, edit in st.session_state[key]["edited_rows"].items()}
        changes = {kind: _half_life(view, kind, edit, usual) for kind, edit in edits.items()}
        attempt(lambda: view.change_policy({"half_life_days": changes}))

    st.data_editor(
        rows.select("type", "days", "never"),
        key=key,
        on_change=edited,
        disabled=["type"],
        hide_index=True,
        placeholder="–",
        height=38 + 35 * min(rows.height, 9),
        column_config={
            "type": "Type",
            "days": st.column_config.NumberColumn("Half-life (days)"),
            "never": st.column_config.CheckboxColumn("Never"),
        },
    )
    popover("Add a type", "add-a-type", lambda: _add_form(view), tall=True)
    if lacking.height:
        show.text(f"A type with no half-life decays as {DEFAULT_TYPE}. Type its days into the table.", "note")


def _half_life(view: View, kind: str, edit: dict[str, Any], usual: float) -> Any:
    """Unticking Never gives back the days that ticking it took, or else those of the policy as loaded."""
    key = f"days before never {kind}"
    if edit.get("never"):
        st.session_state[key] = view.policy.half_life_days.get(kind)
        return "never"
    former = st.session_state.pop(key, None), view.baseline.half_life_days.get(kind), usual
    return edit.get("days", next(days for days in former if days not in (None, "never")))


def _add_form(view: View) -> None:
    with st.form("add a type", border=False):
        # A select box would drop a name that is typed without Enter.
        st.text_input("Type", placeholder="outage", key="new type")
        st.number_input("Half-life in days", value=30.0, step=1.0, format="%g", key="new half-life")
        st.form_submit_button("Add", on_click=lambda: attempt(lambda: _add(view)))


def _add(view: View) -> None:
    name = st.session_state["new type"].strip().lower()
    if not name:
        raise InputError("Add a type", "the type has no name", "Type one, such as outage")
    view.change_policy({"half_life_days": {name: st.session_state["new half-life"]}})


def _chart_controls(view: View, usual: float) -> None:
    switch, slider, overlay = st.columns([1, 1.3, 1.1], vertical_alignment="center")
    comparing, days = view.shared_days is not None, view.shared_days or st.session_state.get(_SHARED, usual)
    if comparing:
        st.session_state[_SHARED] = days
    share = partial(setattr, view, "shared_days")
    switched = bound("one-for-all", comparing, lambda on: share(days if on else None))
    switch.toggle("One half-life for all", **switched)
    slider.select_slider(
        "Shared half-life",
        sorted({*map(float, _SHARED_DAYS), usual, days}),
        format_func=lambda days: f"{days:,g} {'day' if days == 1 else 'days'}",
        disabled=not comparing,
        label_visibility="collapsed",
        **bound("shared-days", days, share),
    )
    overlay.toggle("Ebbinghaus's savings", **bound_to_view(view, "ebbinghaus"))


def _who_moves(found: Lifespans) -> None:
    lingers, vanishes = found.lingers, found.vanishes
    if lingers.height or vanishes.height:
        show.text(f"Lingers ({lingers.height:,}) and vanishes ({vanishes.height:,})", "heading")
        columns = {"Memory": "content", "Type": "type", "By its type": "was", "One for all": "status"}
        show.table(pl.concat(rows.head(_MOST_MOVED) for rows in (lingers, vanishes)).select(**columns))
        if max(lingers.height, vanishes.height) > _MOST_MOVED:
            show.text(f"The first {_MOST_MOVED} of each.", "note")
