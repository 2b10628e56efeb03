"""What the source system did between one export and the next."""

import streamlit as st

from whyforget.study import Study
from whyforget_dashboard.state.recorded import recorded_name
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part
from whyforget_dashboard.widgets.how_read import order_button
from whyforget_dashboard.widgets.judge import offer_model
from whyforget_dashboard.widgets.mask import redactor

_WARNINGS = ("cut-short", "wrong-order", "erased")


def changes_section(view: View, study: Study) -> None:
    exports = study.export_dates()
    if len(exports) < 2:
        name = recorded_name(view)
        mend = (
            "Under Open a file, drop in two exports of the same store together, with mem0's history.db if"
            " you have it. Pages, or one file a user, count as one export."
            if name is None
            else f"Open a later export and save it to the workspace as {name}."
        )
        show.answer("There is only one export, so there is nothing to compare.", mend)
        return
    top = st.container()
    later = len(exports) - 1
    if later > 1:
        later = st.selectbox(
            "Compare",
            range(later, 0, -1),
            format_func=lambda n: f"{n} to {n + 1}: {exports[n - 1].when} to {exports[n].when}",
            width=520,
            **bound_to_part(view, "exports", range(1, later + 1), later),
        )
    # Every scope unless one was chosen: a user whose memories all went is in no later export.
    with st.spinner("Comparing the exports"):
        found = (study if view.scope is not None else study.replace(scope=None)).changes(later)
    with top:
        step = "Open Ask to trace one of them." if found.losses else ""
        show.answer(found.headline, found.detail, "loss" if found.losses else "plain", step)
    show.notices(notice for notice in found.notices if notice.kind in _WARNINGS)
    order_button(view)
    offer_model(found.verdicts["unsure"])
    for title, rows in found.lists().items():
        show.text(title, "heading")
        show.table(rows, rows=6, own=["cause", "fields"])
    notes = [redactor().notice(notice) for notice in found.notices if notice.kind not in _WARNINGS]
    show.text(
        " ".join(["Most important first: lost rules, pins, safety facts, then salience.", *notes]), "note"
    )
