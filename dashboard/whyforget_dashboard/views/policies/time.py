"""Time: move the store to any date, and see the tiers fill and drain."""

import streamlit as st

from whyforget.api.study import Study
from whyforget.present.charts.tiers import tier_areas
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound


def time_section(view: View, study: Study) -> None:
    if (found := study.tiers()) is None:
        detail = "Give memories a created_at column, and open the file again."
        return show.answer("No memory in this store has a date, so none of them ages.", detail)
    figure = tier_areas(found.counts, study.ranking.as_of, found.latest)
    show.answer(found.sentence, found.detail)
    slider, back = st.columns([6, 1], gap="medium", vertical_alignment="center")
    slider.slider(
        "As-of date",
        *found.span,
        format="D MMM YYYY",
        label_visibility="collapsed",
        **bound(
            "time",
            found.day,
            lambda picked: setattr(view, "as_of", str(picked)),
        ),
    )
    back.button("Reset the date", disabled=view.as_of is None, on_click=setattr, args=(view, "as_of", None))
    show.chart(figure, "tiers")
    return show.text(found.note, "note")
