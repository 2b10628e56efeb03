"""Time: the tiers through time, and when the cap binds, needed memories fade and the exam first fails."""

import streamlit as st

from whyforget import Study
from whyforget.present.charts.caps import forecast_timeline
from whyforget.present.charts.time import tier_areas
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.mask import redactor


def _tiers(view: View, study: Study) -> None:
    if (found := study.tiers()) is None:
        show.text("No memory in this store has a date, so none of them ages.", "memory")
        show.text("Give memories a created_at column, and open the file again.")
        return
    with st.container(key="tiers-on"):
        show.text(found.sentence, "memory")
    with show.row(gap="medium"):
        moved = bound("time", found.day, lambda picked: setattr(view, "as_of", str(picked)))
        st.slider("As-of date", *found.span, format="D MMM YYYY", label_visibility="collapsed", **moved)
        st.button("Reset the date", disabled=view.as_of is None, on_click=setattr, args=(view, "as_of", None))
    figure = tier_areas(found.counts, study.ranking, found.latest)
    show.chart(figure, "tiers")
    show.text(found.detail)
    show.details("What the tiers are, and how they are drawn", found.note)


def forecast_section(view: View, study: Study) -> None:
    headline = st.container()
    ahead, tiers = st.columns(2, gap="large")
    with tiers:  # first, since it is the quicker and holds the slider
        _tiers(view, study)
    with ahead:
        with st.spinner("Looking ahead…"):
            found = study.forecast()
        several = found.scopes.height > 1
        (second,) = (sentence for sentence in found.sentences[:2] if sentence != found.headline)
        faded = study.capacity().fading
        loses = faded or found.exam in ("fails today", "will fail")
        with headline:
            step = "Drag the date to look ahead." if study.ranking.as_of else "Open a store with dates."
            show.harm_first(
                study, found.headline, f"{second} {faded}".strip(), "loss" if loses else "plain", step
            )
        if failure := found.first_failure:
            show.text(failure.sentence + (f" User: {redactor().user(failure.scope)}." if several else ""))
        if not found.timeline.is_empty():
            show.chart(forecast_timeline(found), "forecast")
    if study.ranking.fades and not found.needed.is_empty():
        show.text(found.sentences[-1])
        listed = found.needed.select(*["scope"] * several, "fades_at", "content", "status", "question")
        when = st.column_config.DatetimeColumn("fades unless used", format="D MMM YYYY")
        titles = {"fades_at": when, "content": show.wide("needed memory"), "status": "today"}
        show.table(listed, 10, columns=titles, height="auto", placeholder="not forecast")
    show.details("Assumptions", *found.assumptions)
