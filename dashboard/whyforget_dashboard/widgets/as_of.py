"""The control that moves the store through time."""

from datetime import date

import streamlit as st

from whyforget.api.study import Study
from whyforget.model.times import EARLIEST, LATEST, day, within_calendar
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets.controls import bound

_PER_SCOPE = "latest-per-scope"
_NAMED = {"latest": "Latest", _PER_SCOPE: "Each user's latest", "now": "Now"}


def as_of_control(view: View, study: Study) -> None:
    at = study.ranking.as_of
    default = study.store.default_as_of
    word = str(view.as_of or default).strip().lower()

    def choose(when: str | date | None) -> None:
        view.as_of = None if when in (None, default) else str(when)

    if word == _PER_SCOPE and study.scope is None and at is not None:
        label = "As of each user's latest"
    else:
        label = f"As of {day(at)}" if at else "No dates"
    offered = [name for name in _NAMED if name != _PER_SCOPE or len(study.store.scopes) > 1 or name == word]
    with st.popover(label, key="as-of"):
        st.radio(
            "Show the store as of",
            offered,
            index=None,
            format_func=_NAMED.__getitem__,
            **bound("as-of-name", word if word in _NAMED else None, choose),
        )
        st.date_input(
            "Or a date (00:00 UTC)",
            min_value=EARLIEST,
            max_value=LATEST,
            format="YYYY-MM-DD",
            **bound("as-of-date", at and within_calendar(at.date()), choose),
        )
        if (latest := study.store.latest) is None:
            st.caption("No memory in this store has a date, so none of them ages.")
        else:
            st.caption(f"Latest is the newest creation, confirmation, use or deletion: {day(latest)}.")
