"""Lifespans: a half-life for each type of memory, against one for all."""

from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget.analysis import lifespans
from whyforget.api.study import Study
from whyforget.model.errors import InputError
from whyforget.model.record import DEFAULT_TYPE
from whyforget.model.text import count, shorten
from whyforget.policy.plan import Plan
from whyforget.present.charts.lifespans import lifespan_curves, salience_by_type
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import attempt, bound, bound_to_view, popover
from whyforget_dashboard.widgets.mask import redactor

_A_YEAR = 365.0
_MOST_MOVED = 200
_MOST_NAMED = 12
_SHARED_DAYS = (1, 7, 14, 30, 60, 90, 180, 365, 720, 1800, 3650)


def lifespans_section(view: View, study: Study) -> None:
    if not lifespans.has_lifespans(study.ranking):
        show.answer(
            f"The {study.policy.name} policy has no half-lives.",
            "The default policy lets each type of memory fade at its own pace.",
        )
        st.button(
            "Use the default policy", type="primary", on_click=view.change_policy, args=({"name": "default"},)
        )
        return
    usual = lifespans.usual_half_life(study.ranking) or _A_YEAR
    types = remembered(("types", study.ranking_key, study.policy.cap), lambda: lifespans.types(study.plan()))
    compared = None if view.shared_days is None else _one_for_all(study, view.shared_days)
    plan = compared.plan if compared else study.plan()
    figure = lifespan_curves(plan, ebbinghaus=view.ebbinghaus, height=370, redactor=redactor())
    _answer(plan, compared)
    side, main = st.columns([1, 2.3], gap="medium")
    with side:
        if compared:
            _own_half_lives(types)
        else:
            _editor(view, types, usual)
    with main:
        _chart_controls(view, usual)
        show.chart(figure, "lifespans")
        if view.ebbinghaus:
            show.text(lifespans.EBBINGHAUS_NOTE, "note")
        show.text(_chart_note(plan), "note")
    if compared:
        _who_moves(compared)
    elif study.ranking.live_count:
        show.text("Salience by type", "heading")
        show.text("Before any fading: the median and range of each type's live memories.", "note")
        show.chart(salience_by_type(plan), "salience by type")


def _one_for_all(study: Study, days: float) -> lifespans.OneForAll:
    shared = study.replace(policy=lifespans.with_one_half_life(study.policy, days))
    key = ("one for all", study.ranking_key, study.plan().cap, days)
    return remembered(key, lambda: lifespans.one_for_all(study.plan(), shared.plan()))


def _answer(plan: Plan, compared: lifespans.OneForAll | None) -> None:
    if compared:
        detail = "To linger is to become retrievable; to vanish is to stop being so. All stay in the store."
        show.answer(compared.sentence, detail, "loss" if compared.vanishes.height else "plain")
    else:
        evicted = count(plan.counts["evicted"], "memory")
        show.answer(lifespans.summary(plan), f"The cap evicts {evicted}. A faded memory stays in the store.")


def _own_half_lives(types: pl.DataFrame) -> None:
    """In place of the editor, whose edits would not move the curves that are in view."""
    listed = types.filter("listed").head(_MOST_NAMED).select("type", "days")
    lines = [
        show.paragraph(f"{shorten(name, 24)}: {'never fades' if days is None else f'{days:,g} days'}")
        for name, days in listed.iter_rows()
    ]
    note = show.paragraph("Turn off One half-life for all to edit these.", "note")
    st.html("".join([show.paragraph("Against a half-life by type", "heading"), *lines, note]))


def _editor(view: View, types: pl.DataFrame, usual: float) -> None:
    lacking = types.filter(~pl.col("listed")).head(lifespans.MOST_TYPES)
    rows = pl.concat([types.filter("listed"), lacking])
    # A new key after each edit, taken or refused, leaves the policy as the only truth.
    key = f"half-lives {st.session_state.setdefault('half-lives turn', 0)}"

    def edited() -> None:
        st.session_state["half-lives turn"] += 1
        edits = st.session_state[key]["edited_rows"].items()
        changes = {rows["type"][int(row)]: _half_life(edit, usual) for row, edit in edits}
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
    popover("Add a type", "add-a-type", lambda: _add_form(view, lacking["type"].to_list()), tall=True)
    if lacking.height:
        show.text(f"A type with no half-life fades as {DEFAULT_TYPE}. Type its days into the table.", "note")


def _add_form(view: View, lacking: list[str]) -> None:
    with st.form("add a type", border=False, clear_on_submit=True):
        hint = "Choose or type a name"
        st.selectbox("Type", lacking, index=None, accept_new_options=True, placeholder=hint, key="new type")
        st.number_input("Half-life in days", value=30.0, step=1.0, format="%g", key="new half-life")
        st.form_submit_button("Add", on_click=lambda: attempt(lambda: _add(view)))


def _half_life(edit: dict[str, Any], usual: float) -> float | str | None:
    return "never" if edit.get("never") else edit.get("days", usual)


def _add(view: View) -> None:
    name = (st.session_state["new type"] or "").strip().lower()
    if not name:
        raise InputError("Add a type", "the type has no name", "Choose or type one")
    view.change_policy({"half_life_days": {name: st.session_state["new half-life"]}})


def _chart_controls(view: View, usual: float) -> None:
    switch, slider, overlay = st.columns([1, 1.3, 1.1], vertical_alignment="center")
    comparing, days = view.shared_days is not None, view.shared_days or usual
    share = partial(setattr, view, "shared_days")
    switch.toggle(
        "One half-life for all", **bound("one-for-all", comparing, lambda on: share(usual if on else None))
    )
    slider.select_slider(
        "Shared half-life",
        sorted({*map(float, _SHARED_DAYS), usual, days}),
        format_func=lambda days: f"{days:,g} {'day' if days == 1 else 'days'}",
        disabled=not comparing,
        label_visibility="collapsed",
        **bound("shared-days", days, share),
    )
    overlay.toggle("Ebbinghaus's savings", **bound_to_view(view, "ebbinghaus"))


def _chart_note(plan: Plan) -> str:
    note = (
        "A line is a memory with no signals and no uses; signals, uses and pins move a memory off its line."
    )
    live = plan.ranking.memories["rank", "age_days"].drop_nulls("rank")
    if undated := live["age_days"].null_count():
        note += f" Not drawn, having no date: {undated:,}."
    if live.height - undated > lifespans.MOST_POINTS:
        note += f" Drawn: {lifespans.SAMPLED_POINTS} of {live.height - undated:,}, spread evenly by rank."
    return note


def _who_moves(compared: lifespans.OneForAll) -> None:
    lingers, vanishes = compared.lingers, compared.vanishes
    if lingers.height or vanishes.height:
        show.text(f"Lingers ({lingers.height:,}) and vanishes ({vanishes.height:,})", "heading")
        columns = {"Memory": "content", "Type": "type", "By its type": "was", "One for all": "status"}
        show.table(pl.concat(rows.head(_MOST_MOVED) for rows in (lingers, vanishes)).select(**columns))
        if max(lingers.height, vanishes.height) > _MOST_MOVED:
            show.text(f"The first {_MOST_MOVED} of each.", "note")
