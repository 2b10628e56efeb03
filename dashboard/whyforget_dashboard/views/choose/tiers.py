"""Move the store to any date, and see the tiers fill and drain."""

import streamlit as st

from whyforget.api.study import Study
from whyforget.present.charts.tiers import tier_areas
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound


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
    show.chart(figure.update_layout(height=300), "tiers")
    show.text(found.detail)
    return show.details("What the tiers are, and how they are drawn", found.note)
