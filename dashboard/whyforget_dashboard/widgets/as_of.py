"""The control that moves the store through time."""

from dataclasses import replace
from datetime import date, datetime

import streamlit as st

from whyforget.analysis.tiers import EARLIEST, LATEST, within_calendar
from whyforget.model.times import day
from whyforget_dashboard.state.redraw import SECTION
from whyforget_dashboard.state.study import Study
from whyforget_dashboard.state.view import TOURED, View
from whyforget_dashboard.widgets.controls import bound

_CONTROL = "as-of control"
_PER_SCOPE = "latest-per-scope"
_NAMED = {"latest": "Latest", _PER_SCOPE: "Each scope's latest", "now": "Now"}


def move_to(view: View, picked: date | None) -> None:
    """A callback for a section that is `redrawn_alone`. It draws this control again too, and no more."""
    view.as_of = None if picked is None else picked.isoformat()
    st.rerun([SECTION] if view.store == TOURED else [SECTION, _CONTROL])  # the tour has no such control


def as_of_control(view: View, study: Study) -> None:
    at = study.lineup.as_of  # here, since a fragment would show bad input as a crash

    @st.fragment(key=_CONTROL)
    def fragment() -> None:
        moved = view.as_of != study.as_of
        _popover(view, study, replace(study, as_of=view.as_of).lineup.as_of if moved else at)

    with st.container(width="content"):
        fragment()


def _popover(view: View, study: Study, at: datetime | None) -> None:
    default = study.store.default_as_of
    word = str(view.as_of or default).strip().lower()

    def choose(when: str | date | None) -> None:
        view.as_of = None if when in (None, default) else str(when)
        st.rerun()

    if word == _PER_SCOPE and study.scope is None and at is not None:
        label = "As of each scope's latest"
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
