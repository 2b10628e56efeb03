"""Audit: why a memory was forgotten, what changed between exports, and the ledger."""

import streamlit as st

from whyforget import Study
from whyforget.model.safety import is_safety_fact
from whyforget.model.text import quote
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.audit.ask import ask_section
from whyforget_dashboard.views.audit.ledger import ledger_section
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part, section_chooser, select
from whyforget_dashboard.widgets.export_order import order_button
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.offers import offer_a_judge
from whyforget_dashboard.widgets.what_ifs import say_left_out

_WARNINGS = ("cut-short", "wrong-order", "erased")


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None, what_ifs=False)
    say_left_out(view)
    sections = {"Ask": ask_section, "Changes": _changes, "Ledger": ledger_section}
    sections[section_chooser(view, list(sections))](view, study)


def _changes(view: View, study: Study) -> None:
    """What the source system did between one export and the next."""
    exports = study.export_dates()
    if len(exports) < 2:
        mend = "Under Open a file, drop in two exports of the same store together."
        if name := view.recorded_name:
            mend = f"Open a later export and save it to the workspace as {name}."
        detail = "Files that split an export by page or by user count as one. mem0's history.db adds causes."
        show.answer("There is only one export, so there is nothing to compare.", detail, step=mend)
        return
    top = st.container()
    later = len(exports) - 1
    if later > 1:
        names = {
            n: f"{n} to {n + 1}: {exports[n - 1].when} to {exports[n].when}" for n in range(later, 0, -1)
        }
        later = select("Compare", names, width=520, **bound_to_part(view, "exports", list(names), later))
    # Every scope unless one was chosen: a user whose memories all went is in no later export.
    with st.spinner("Comparing the exports"):
        found = (study if view.scope is not None else study.replace(scope=None)).changes(later)
    with top:
        step = "Open Ask to trace a loss." if found.losses else "Open Ask to look into a complaint."
        headline, detail = found.headline, found.detail
        for fact in found.gone.filter(is_safety_fact(), verdict="lost")["content"].head(1):
            headline, detail = f"A safety fact is gone: {quote(fact, 70)}.", f"{headline} {detail}"
        show.answer(headline, detail, "loss" if found.losses else "plain", step)
    show.notices(notice for notice in found.notices if notice.kind in _WARNINGS)
    order_button(view)
    offer_a_judge(found.verdicts["unsure"])
    for title, rows in found.lists().items():
        show.text(title, "heading")
        show.table(rows, rows=6, own=["cause", "fields"])
    notes = [redactor().notice(notice) for notice in found.notices if notice.kind not in _WARNINGS]
    order = "Most important first: lost rules, pins, safety facts, then salience."
    show.text(" ".join([order, *notes]), "note")
