"""The backtest: what the cap would have done to the searches in the log."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.model.times import day
from whyforget.present.charts.backtest import misses_by_week, served_curve
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.estimates import estimates_part
from whyforget_dashboard.views.choose.real_misses import real_misses_part
from whyforget_dashboard.views.choose.tuning import tune_part
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.why import show_why


def traffic_section(view: View, study: Study) -> None:
    with show.progress() as progress:
        backtest = study.backtest(progress)
    if study.goes_by_traffic:
        show.text(f"{backtest.sentence} {backtest.detail}", "heading")
    else:  # the exam chooses the cap, and its headline would contradict this one
        show.answer(backtest.sentence, backtest.detail, "good" if backtest.passed else "loss")
    show.text(backtest.fallback_note, "note")
    tune_part(view, study)
    curve, weeks = st.columns([1.45, 1], gap="large")
    with curve:
        chosen = study.cap_by_traffic().cap if study.goes_by_traffic else backtest.cap_for_target
        show.chart(served_curve(backtest, chosen, 250), "served")
    if backtest.misses.height:
        with weeks:
            show.chart(misses_by_week(backtest, 250), "weeks")
        _misses(view, study)
    real_misses_part(view, study)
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
