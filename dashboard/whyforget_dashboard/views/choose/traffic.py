"""The backtest: what the cap would have done to the searches in the log."""

import polars as pl
import streamlit as st

from whyforget.model.policy import differences
from whyforget.model.text import cap_label
from whyforget.model.times import day
from whyforget.present.charts.caps import misses_by_week, served_curve
from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.answer import estimates_part
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.why import show_why


def real_misses_part(view: View, study: Study) -> None:
    real = study.real_misses()
    if real.misses.is_empty():
        return
    with st.container(border=True):
        show.text(real.sentence, "heading")
        latest = real.misses.reverse()
        shown = latest.select(
            day=pl.col("time").dt.date(), question="question", memory="content", user="scope"
        )
        show.table(shown.drop("user") if view.scope is not None or len(study.store.scopes) == 1 else shown)
        show.text(
            "From the agent's log, under the enforced cap, latest first. No setting here changes them.",
            "note",
        )


_TUNED = "tuned"


def tune_part(view: View, study: Study) -> None:
    if not study.traffic.is_later.any():
        return
    if st.session_state.get(_TUNED) != (study.state_key, study.policy.fingerprint):
        slot = st.empty()
        if not slot.button(
            "Tune the policy on this log", help="Tries other policies and settings at this cap."
        ):
            return
        slot.empty()
    with show.progress() as progress:
        found = study.tune(progress)
    st.session_state[_TUNED] = (study.state_key, study.policy.fingerprint)
    with st.container(border=True):
        show.text(found.sentence, "heading")
        show.text(found.detail)
        if found.is_better:
            cap = found.same_service_cap or study.cap
            st.button(
                f"Use {found.policy.name} at {cap_label(cap, found.policy.unit)}",
                type="primary",
                on_click=view.change_policy,
                args=(differences(found.policy, found.yours) | {"cap": cap},),
            )
        show.notices(notice for notice in found.notices if notice not in study.traffic.notices)


def traffic_section(view: View, study: Study) -> None:
    with show.progress() as progress:
        backtest = study.backtest(progress)
    real_misses_part(view, study)
    if study.goes_by_traffic:
        show.text(f"{backtest.sentence} {backtest.detail}", "heading")
    else:  # the exam chooses the cap, and its headline would contradict this one
        show.answer(
            backtest.sentence,
            f"{backtest.detail} {backtest.decision.answer}",
            "good" if backtest.passed else "loss",
        )
    show.text(backtest.fallback_note, "note")
    tune_part(view, study)
    curve, weeks = st.columns([1.45, 1], gap="large")
    with curve:
        show.chart(served_curve(backtest, 250), "served")
    if backtest.misses.height:
        with weeks:
            show.chart(misses_by_week(backtest, 250), "weeks")
        _misses(view, study)
    estimates_part(view, study)
    show.notices(backtest.notices)


def _misses(view: View, study: Study) -> None:
    backtest = study.backtest()
    misses, users = backtest.misses.head(show.MOST_ROWS), backtest.by_user()
    listed, why = st.columns([1.45, 1], gap="large")
    with listed:
        show.text("The simulated misses", "heading")
        shown = misses.with_row_index("miss", 1).select(
            "miss",
            day=pl.col("time").dt.date(),
            question="question",
            memory="content",
            user="scope",
        )
        show.table(shown.drop("user") if users.height == 1 else shown, own=["day"], of=backtest.misses.height)
        if users.height > 1:
            with st.expander("Misses by user"):
                show.table(users)
    with why:
        names = {
            number: f"Miss {number}, {day(time)}: {redactor().text(text, 50)}"
            for number, (time, text) in enumerate(misses["time", "content"].iter_rows(), start=1)
        }
        chosen = bound_to_part(view, "miss", list(names), 1)
        number = st.selectbox(
            "Why, as it stood that night", list(names), format_func=names.__getitem__, **chosen
        )
        show_why(backtest.why((number or 1) - 1))
