"""Whether the cap in effect is holding: promised against delivered, the misses, and their mends."""

from functools import partial

import streamlit as st

from whyforget import Status, Study
from whyforget.enforcement.status import raised_cap, status_of
from whyforget.model.text import count, quote
from whyforget.present.charts.caps import served_by_day
from whyforget.sources.opening import can_mark
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import restore_in, writes
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.effect import (
    Preview,
    restore_dialog,
    take_back_button,
    without_the_store,
)
from whyforget_dashboard.widgets import show


def status_section(view: View, study: Study) -> None:
    found, taking_back = status_of(study), False
    detail = " ".join(problem.message for problem in found.problems)
    show.answer(found.answer, detail, "bad" if found.problems else "loss" if found.objection else "good")
    show.text(" ".join(found.lines))
    may_mark = can_mark(study.source) and identity.may_change()
    with st.container(horizontal=True):
        if found.most_missed.height or found.objection:
            st.button("Raise the cap…", type="primary", on_click=_raise, args=(view, study))
        if may_mark:
            taking_back = take_back_button(found.enforcement)
    if found.searches:
        chart, misses = st.columns(2, gap="large")
        with chart:
            show.text("Promised against delivered", "heading")
            show.chart(served_by_day(found), "served-by-day")
        with misses:
            _misses(study, found, may_mark)
    if not can_mark(study.source):
        without_the_store(view, found.enforcement)
    if taking_back:
        restore_dialog(view, study, Preview())


def _misses(study: Study, found: Status, may_mark: bool) -> None:
    show.text("Most missed", "heading")
    if found.most_missed.is_empty():
        show.text("No search in the log was kept from a memory.")
    for place, missed in enumerate(found.most_missed.to_dicts()):
        with show.row(wrap=False):
            whose = f"{quote(missed['scope'])} missed" if missed["scope"] else "Missed"
            what = f"{whose} {quote(missed['content'] or missed['id'])} {count(missed['missed'], 'time')}."
            st.html(show.paragraph(what) + show.paragraph(missed["why"], "note"))
            if may_mark and missed["is_hidden"]:
                pin = partial(_pin, study, missed["scope"], missed["id"])
                st.button("Pin", help="Make it visible now, and keep it so.", **writes(f"pin-{place}", pin))


def _pin(study: Study, scope: str, id: str, actor: str) -> str:
    return f"Pinned. {restore_in(study, actor=actor, id=id, scope=scope, pin=True).sentence}"


def _raise(view: View, study: Study) -> None:
    view.change_policy({"cap": raised_cap(study)})
    view.open_section("Defend")
