"""Releasing a slider draws only its own section again, unless the rest of the page would be out of date."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from itertools import count

import streamlit as st

from whyforget.model.errors import InputError
from whyforget_dashboard.state import address, identity, recorded
from whyforget_dashboard.state.study import Study, store_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import mask, show

Section = Callable[[View, Study], None]
SECTION = "redrawn section"

# Fields of the view that nothing above a section shows. A change to any other draws the whole page.
_WITHIN_A_SECTION = {
    *("policy", "signal", "question", "memory", "part", "topics", "archive", "shared_days", "ebbinghaus"),
    *("target", "margin", "confidence", "keep", "rounds", "drop", "evicted_only", "problems", "has_messages"),
    "as_of",  # `as_of.move_to` keeps the bar's date true
}


def redrawn_alone(draw: Section) -> Section:
    """Only for quick sections, since a click within one waits for its drawing to finish."""

    @wraps(draw)
    def section(view: View, study: Study) -> None:
        drawn_under, runs = _above(view), count()

        @st.fragment(key=SECTION)
        def fragment() -> None:
            alone = next(runs) > 0
            if alone and not _still_stands(view, drawn_under):
                st.rerun()
            address.mirror(view)
            try:
                with mask.applied(study.store if view.mask else None):
                    draw(view, replace(study, policy=view.policy, as_of=view.as_of) if alone else study)
            except InputError as error:
                show.error(error, masked=view.mask)
            address.mirror(view)

        fragment()

    return section


def _above(view: View) -> object:
    fields = {name: value for name, value in vars(view).items() if name not in _WITHIN_A_SECTION}
    return fields, view.policy.name, view.policy.unit, view.is_edited, store_of(view).fingerprint


def _still_stands(view: View, drawn_under: object) -> bool:
    """A lost right or an erasure must take effect here, as it does at the top of the page."""
    if identity.role() is None or view.has_messages or view.problems or not recorded.is_kept_up():
        return False
    try:
        return _above(view) == drawn_under
    except InputError:
        return False
