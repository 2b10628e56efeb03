"""Time: move the store to any date, and see the tiers fill and drain."""

import streamlit as st

from whyforget.analysis.tiers import (
    end_of_record,
    span,
    spread,
    through_as_of,
    tier_sentences,
    tiers_by_date,
    what_ifs_to_chart,
    within_calendar,
)
from whyforget.api.study import Study
from whyforget.present.charts.tiers import tier_areas
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound


def time_section(view: View, study: Study) -> None:
    plan, latest = study.plan(), end_of_record(study.ranking)
    ends = span(study.ranking)
    if ends is None or latest is None:
        detail = "Give memories a created_at column, and open the file again."
        return show.answer("No memory in this store has a date, so none of them ages.", detail)
    as_of, memories = study.ranking.as_of, study.ranking.memories.height
    dates, what_ifs = spread(*ends, memories), what_ifs_to_chart(study.what_ifs, memories)
    # Only what-ifs tie the chart to the as-of date, so without them the slider computes nothing again.
    store = study.state_key if what_ifs else (study.store.fingerprint, study.store.name, study.scope)
    key = ("tiers by date", store, study.policy.ranking_fingerprint, plan.cap, ends)
    counts = remembered(key, lambda: tiers_by_date(plan, dates, what_ifs))
    figure = tier_areas(through_as_of(counts, plan), as_of, latest)
    show.answer(*tier_sentences(plan))
    slider, back = st.columns([6, 1], gap="medium", vertical_alignment="center")
    slider.slider(
        "As-of date",
        *ends,
        format="D MMM YYYY",
        label_visibility="collapsed",
        **bound(
            "time",
            within_calendar((as_of or latest).date()),
            lambda picked: setattr(view, "as_of", str(picked)),
        ),
    )
    back.button("Reset the date", disabled=view.as_of is None, on_click=setattr, args=(view, "as_of", None))
    show.chart(figure, "tiers")
    left_out = " In a scope this large, the chart counts what-ifs on the as-of date alone."
    return show.text(
        "Long-term memories are kept. Working ones are evicted or faded, scratch ones have faded further, "
        "and retired ones are superseded, expired or deleted at the source. This policy is simulated on "
        f"{len(dates)} dates, joined by straight lines. Uses that have no date count on every date."
        + (left_out if what_ifs != study.what_ifs else ""),
        "note",
    )
