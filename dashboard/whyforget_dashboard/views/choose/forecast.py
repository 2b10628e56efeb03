"""Time: the tiers through time, and when the cap binds, needed memories fade and the exam first fails."""

import streamlit as st

from whyforget.present.charts.caps import forecast_timeline
from whyforget.present.charts.time import tier_areas
from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.mask import redactor


def tiers_part(view: View, study: Study) -> None:
    if (found := study.tiers()) is None:
        show.text("No memory in this store has a date, so none of them ages.", "memory")
        return show.text("Give memories a created_at column, and open the file again.")
    with st.container(key="tiers-on"):
        show.text(found.sentence, "memory")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.slider(
            "As-of date",
            *found.span,
            format="D MMM YYYY",
            label_visibility="collapsed",
            **bound("time", found.day, lambda picked: setattr(view, "as_of", str(picked))),
        )
        st.button("Reset the date", disabled=view.as_of is None, on_click=setattr, args=(view, "as_of", None))
    figure = tier_areas(found.counts, study.ranking, found.latest)
    show.chart(figure, "tiers")
    show.text(found.detail)
    return show.details("What the tiers are, and how they are drawn", found.note)


def forecast_section(view: View, study: Study) -> None:
    headline = st.container()
    ahead, tiers = st.columns(2, gap="large")
    with tiers:  # first, since it is the quicker and holds the slider
        tiers_part(view, study)
    with ahead:
        with st.spinner("Looking ahead…"):
            found = study.forecast()
        several = found.scopes.height > 1
        growth, exam = found.sentences[:2]
        first, second = (exam, growth) if study.grading else (growth, exam)
        faded = study.capacity().fading
        loses = faded or found.exam in ("fails today", "will fail")
        with headline:
            show.answer(
                first,
                f"{second} {faded}".strip(),
                "loss" if loses else "plain",
                "Drag the date to look ahead.",
            )
        if failure := found.first_failure:
            show.text(failure.sentence + (f" User: {redactor().user(failure.scope)}." if several else ""))
        if not found.timeline.is_empty():
            show.chart(forecast_timeline(found), "forecast")
    if study.ranking.fades and not found.needed.is_empty():
        show.text(found.sentences[-1])
        st.dataframe(
            listed := redactor().table(found.needed.head(show.MOST_ROWS)),
            column_order=[*(["scope"] if several else []), "fades_at", "content", "status", "question"],
            column_config={
                "fades_at": st.column_config.DatetimeColumn("fades unless used", format="D MMM YYYY"),
                "content": st.column_config.TextColumn("needed memory", width="large"),
                "status": "today",
                "scope": "user",
            },
            placeholder="not forecast",
            key="needed-fading",
        )
        show.say_what_is_cut(listed, found.needed.height)
    show.details("Assumptions", *found.assumptions)
