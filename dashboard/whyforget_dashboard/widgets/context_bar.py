"""The row above every page: which store, user, policy and date."""

from datetime import date

import streamlit as st

from whyforget import Study
from whyforget.caps.tiers import is_forecast
from whyforget.model.text import UNITS, Unit, count, shorten
from whyforget.model.times import day, within_calendar
from whyforget.policy.plan import cap_in
from whyforget.policy.registry import SCORERS
from whyforget_dashboard import navigation, tour
from whyforget_dashboard.state.study import (
    awaits_a_user,
    drop_caches,
    is_fleet,
    large_store,
    store_choices,
    store_of,
    study_of,
)
from whyforget_dashboard.state.transcript import transcript_name
from whyforget_dashboard.state.view import Asked, View
from whyforget_dashboard.widgets import mask, opening, show
from whyforget_dashboard.widgets.controls import bound, date_box, select
from whyforget_dashboard.widgets.export_order import order_panel
from whyforget_dashboard.widgets.how_read import how_read_panel
from whyforget_dashboard.widgets.saving import save_to_workspace

_PER_SCOPE = "latest-per-scope"
_NAMED = {"latest": "Latest", _PER_SCOPE: "Each user's latest", "now": "Now"}


def context_bar(view: View, page: str) -> None:
    row = show.row(gap="xsmall", key="context")
    with st.container():
        opening.file_panel(view)
        opening.read_pending(view)
        how_read_panel(view)
        order_panel(view)
    with row:
        if navigation.shows_transcript(page, view):
            if name := transcript_name(view):
                show.label(shorten(name, 70), "memory")
            opening.file_button()
            _mask(view)
        else:
            _store(view, page)
            _mask(view)
            if view.what_ifs:
                clear = f"{count(len(view.what_ifs), 'what-if')} · Clear"
                st.button(
                    clear, key="clear-what-ifs", type="primary", on_click=setattr, args=(view, "what_ifs", ())
                )
        st.button("Tour", key="tour-start", on_click=tour.start, args=(view, page))


def _store(view: View, page: str) -> None:
    chosen = bound("store", view.store, view.open_store)
    select("Store", store_choices(view), label_visibility="collapsed", width=185, **chosen)
    opening.file_button()
    save_to_workspace(view)
    is_large, store = large_store(view) is not None, store_of(view)
    has_many = page == "explore" and is_fleet(study_of(view))  # only then does Explore show every user
    spans_scopes = has_many or navigation.spans_scopes(page, view)
    study = study_of(view, every_scope=spans_scopes and view.scope not in store.scopes)
    if store.live_marks is not None:
        read = f"Read it again. It was read on {store.live_marks.read_at:%d %b at %H:%M} UTC."
        st.button("Reread", help=read, key="refresh", on_click=drop_caches)
    if not is_large and len(store.scopes) > 1:
        _user(view, study, spans_scopes)
    if awaits_a_user(view):
        return
    if is_large and study.scope is not None:
        show.label(
            f"{shorten(mask.redactor().user(study.scope), 30)} ({store.scopes[study.scope]:,})", "body"
        )
    if (has_many or is_large) and study.scope is not None:
        st.button("← Every user", type="tertiary", on_click=view.open_scope, args=(None,))
    _policy(view, study)
    if study.store:
        _date(view, study)


def _user(view: View, study: Study, spans_scopes: bool) -> None:
    names: dict[str, str | None] = {"Every user": None} if spans_scopes else {}
    names |= {
        f"{mask.redactor().user(scope)} ({size:,})": scope for scope, size in study.store.scopes.items()
    }
    shown = next(name for name, scope in names.items() if scope == study.scope)
    picked = bound("scope", shown, lambda name: view.open_scope(names[name]))
    st.selectbox("User", list(names), label_visibility="collapsed", width=150, **picked)


def _policy(view: View, study: Study) -> None:
    def change_unit(unit: Unit) -> None:
        """The cap keeps the same memories: of the user in view, or else of the largest."""
        sizes = study.store.scopes
        scope = max(sizes, key=sizes.__getitem__) if study.scope is None else study.scope
        view.change_policy({"unit": unit, "cap": cap_in(unit, study.replace(scope=scope).plan())})

    with st.popover(f"Policy: {view.policy.name}{' (edited)' * view.is_edited}", key="policy"):
        st.selectbox("Policy", list(SCORERS), **bound("name", view.policy.name, view.choose_policy))
        st.caption(SCORERS[view.policy.name].summary)
        if SCORERS[view.policy.name].can_fade:
            st.toggle("Fade", **bound("fade", view.policy.tiers.long_term > 0, view.set_fading))
            st.caption("With Fade on, weak and old memories are forgotten even when the cap has room.")
        if study.store and study.ranking.cuts_a_file:  # the agent has its own unit
            return
        st.radio("Count the cap in", UNITS, horizontal=True, **bound("unit", view.policy.unit, change_unit))
        st.caption("Tokens are an estimate: characters ÷ 4.")


def _date(view: View, study: Study) -> None:
    at, default = study.ranking.as_of, study.store.default_as_of
    word = str(view.as_of or default).strip().lower()

    def choose(when: str | date | None) -> None:
        view.as_of = view.fleet_as_of = None if when in (None, default) else str(when)

    if at is None:
        label = "No dates"
    elif word == _PER_SCOPE and study.scope is None:
        label = "As of each user's latest"
    else:
        label = f"{'Forecast for' if is_forecast(study.ranking) else 'As of'} {day(at)}"
    offered = [name for name in _NAMED if name != _PER_SCOPE or len(study.store.scopes) > 1 or name == word]
    with st.popover(label, key="as-of"):
        named = bound("as-of-name", word if word in _NAMED else None, choose)
        st.radio("Show the store as of", offered, index=None, format_func=_NAMED.__getitem__, **named)
        date_box("Or a date (00:00 UTC)", **bound("as-of-date", at and within_calendar(at.date()), choose))
        if (latest := study.store.latest) is None:
            st.caption("No memory in this store has a date, so none of them ages.")
        else:
            st.caption(f"Latest is the newest creation, confirmation, use or deletion: {day(latest)}.")


def _mask(view: View) -> None:
    def switch(on: bool) -> None:
        view.mask, view.asked = on, Asked()  # what was typed may quote a memory
        if isinstance(view.question, str):
            view.question = None

    st.toggle("Mask", **bound("mask", view.mask, switch))
