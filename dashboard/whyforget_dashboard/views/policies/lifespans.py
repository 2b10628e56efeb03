"""Lifespans: a half-life for each type of memory, against one for all."""

from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget.analysis import lifespans
from whyforget.charts.lifespans import lifespan_curves, salience_by_type
from whyforget.model.errors import InputError
from whyforget.model.record import DEFAULT_TYPE
from whyforget.model.text import count
from whyforget.policy.plan import Plan
from whyforget_dashboard import show
from whyforget_dashboard.controls import attempt, bound, bound_to_view
from whyforget_dashboard.study import Study, remembered
from whyforget_dashboard.view import View

_A_YEAR = 365.0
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
    opening = st.container()
    side, main = st.columns([1, 2.3], gap="medium")
    usual = lifespans.usual_half_life(study.ranking) or _A_YEAR
    with side:
        _editor(view, lifespans.types(study.plan), usual)
    with main:
        compared, ebbinghaus = _chart_controls(view, study, usual)
        plan = compared.plan if compared else study.plan
        show.chart(lifespan_curves(plan, ebbinghaus=ebbinghaus, height=370), "lifespans")
        if ebbinghaus:
            show.text(lifespans.EBBINGHAUS_NOTE, "note")
        show.text(_chart_note(plan), "note")
    with opening:
        if compared:
            detail = (
                "To linger is to become retrievable; to vanish is to stop being so. All stay in the store."
            )
            show.answer(compared.sentence, detail, "loss" if compared.vanishes.height else "plain")
        else:
            evicted = count(plan.counts["evicted"], "memory")
            detail = f"The cap evicts {evicted}. A faded memory stays in the store."
            show.answer(lifespans.summary(plan), detail)
    if compared:
        _who_moves(compared)
    if not study.ranking.live.is_empty():
        show.text("Salience by type", "heading")
        show.text("Before any fading: the median and range of each type's live memories.", "note")
        show.chart(salience_by_type(study.plan), "salience by type")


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
    with st.popover("Add a type", width="stretch"), st.form("add a type", border=False, clear_on_submit=True):
        st.selectbox(
            "Type",
            lacking["type"].to_list(),
            index=None,
            accept_new_options=True,
            placeholder="Choose or type a name",
            key="new type",
        )
        st.number_input("Half-life in days", value=30.0, step=1.0, format="%g", key="new half-life")
        st.form_submit_button("Add", on_click=lambda: attempt(lambda: _add(view)))
    if lacking.height:
        show.text(f"A type with no half-life fades as {DEFAULT_TYPE}. Type its days into the table.", "note")


def _half_life(edit: dict[str, Any], usual: float) -> float | str | None:
    return "never" if edit.get("never") else edit.get("days", usual)


def _add(view: View) -> None:
    name = (st.session_state["new type"] or "").strip().lower()
    if not name:
        raise InputError("Add a type", "the type has no name", "Choose or type one")
    view.change_policy({"half_life_days": {name: st.session_state["new half-life"]}})


def _chart_controls(view: View, study: Study, usual: float) -> tuple[lifespans.OneForAll | None, bool]:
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
    ebbinghaus = overlay.toggle("Ebbinghaus's savings", **bound_to_view(view, "ebbinghaus"))
    if not comparing:
        return None, ebbinghaus
    key = ("one for all", study.key, study.plan.cap, days)
    return remembered(
        key, lambda: lifespans.one_for_all(study.plan, days, study.as_of, study.what_ifs)
    ), ebbinghaus


def _chart_note(plan: Plan) -> str:
    note = (
        "A line is a memory with no signals and no uses; signals, uses and pins move a memory off its line."
    )
    live = plan.ranking.live
    if undated := live["age_days"].null_count():
        note += f" Not drawn, having no date: {undated:,}."
    if live.height - undated > lifespans.MOST_POINTS:
        note += f" Drawn: {lifespans.MOST_POINTS} of {live.height - undated:,}, spread evenly by rank."
    return note


def _who_moves(compared: lifespans.OneForAll) -> None:
    for title, rows in (("Lingers", compared.lingers), ("Vanishes", compared.vanishes)):
        if rows.height:
            show.text(f"{title} ({rows.height:,})", "heading")
            columns = {"Memory": "content", "Type": "type", "By its type": "was", "One for all": "status"}
            show.table(rows.head(1000).select(**columns))
