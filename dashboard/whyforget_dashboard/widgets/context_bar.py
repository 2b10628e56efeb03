"""The row above every page: which store, user, policy and date."""

from datetime import date

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from whyforget.caps.tiers import is_forecast
from whyforget.model.text import UNITS, Unit, shorten
from whyforget.model.times import EARLIEST, LATEST, day, within_calendar
from whyforget.policy.plan import cap_in
from whyforget.policy.registry import SCORERS
from whyforget.study import Study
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
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.how_read import how_read_panel, order_panel
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.opening import file_button, file_panel, read_pending
from whyforget_dashboard.widgets.saving import save_to_workspace
from whyforget_dashboard.widgets.what_ifs import what_if_flag

_PER_SCOPE = "latest-per-scope"
_NAMED = {"latest": "Latest", _PER_SCOPE: "Each user's latest", "now": "Now"}


def as_of_control(view: View, study: Study) -> None:
    at = study.ranking.as_of
    default = study.store.default_as_of
    word = str(view.as_of or default).strip().lower()

    def choose(when: str | date | None) -> None:
        view.as_of = view.fleet_as_of = None if when in (None, default) else str(when)

    if word == _PER_SCOPE and study.scope is None and at is not None:
        label = "As of each user's latest"
    elif at and is_forecast(study.ranking):
        label = f"Forecast for {day(at)}"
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


_EVERY_SCOPE = "Every user"


def context_bar(view: View, page: StreamlitPage) -> None:
    # Some pages can show all scopes at once; Explore does so only if they are many.
    spans_scopes, spans_fleet = navigation.spans_scopes(page, view), page.title == "Explore"
    row = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="context")
    below = st.container()
    with below:
        file_panel(view)
        read_pending(view)
        how_read_panel(view)
        order_panel(view)
    with row:
        if navigation.shows_transcript(page, view):
            if name := transcript_name(view):
                st.html(show.paragraph(shorten(name, 70), "memory"), width="content")
            file_button()
            _mask(view)
            tour.start_button(view, page)
            return
        _store(view)
        file_button()
        save_to_workspace(view)
        is_large = large_store(view) is not None
        store, has_many = store_of(view), spans_fleet and is_fleet(study_of(view))
        spans_scopes = spans_scopes or has_many
        study = study_of(view, every_scope=spans_scopes and view.scope not in store.scopes)
        if store.live_marks is not None:
            read = f"Read it again. It was read on {store.live_marks.read_at:%d %b at %H:%M} UTC."
            st.button("Reread", help=read, key="refresh", on_click=drop_caches)
        if not is_large:
            _scope(view, study, spans_scopes)
        if not awaits_a_user(view):
            if is_large and study.scope is not None:
                with st.container(width="content", key="large-user"):
                    show.text(f"{shorten(redactor().user(study.scope), 30)} ({store.scopes[study.scope]:,})")
            if (has_many or is_large) and study.scope is not None:
                st.button("← Every user", type="tertiary", on_click=view.open_scope, args=(None,))
            _policy(view, study)
            if study.store:
                as_of_control(view, study)
        _mask(view)
        what_if_flag(view)
        tour.start_button(view, page)


def _mask(view: View) -> None:
    def switch(on: bool) -> None:
        view.mask = on
        # What was typed may quote a memory.
        st.session_state.pop("asked", None)
        if isinstance(view.question, str):
            view.question = None

    st.toggle("Mask", **bound("mask", view.mask, switch))


def _store(view: View) -> None:
    choices = store_choices(view)
    st.selectbox(
        "Store",
        list(choices),
        format_func=choices.__getitem__,
        label_visibility="collapsed",
        width=185,
        **bound("store", view.store, view.open_store),
    )


def _scope(view: View, study: Study, spans_scopes: bool) -> None:
    if len(study.store.scopes) <= 1:
        return
    names: dict[str, str | None] = {_EVERY_SCOPE: None} if spans_scopes else {}
    names |= {f"{redactor().user(scope)} ({size:,})": scope for scope, size in study.store.scopes.items()}
    shown = next(name for name, scope in names.items() if scope == study.scope)
    picked = bound("scope", shown, lambda name: view.open_scope(names[name]))
    st.selectbox("User", list(names), label_visibility="collapsed", width=150, **picked)


def _policy(view: View, study: Study) -> None:
    def change_unit(unit: Unit) -> None:
        view.change_policy({"unit": unit, "cap": _same_cap_in(study, unit)})

    edited = " (edited)" if view.is_edited else ""
    with st.popover(f"Policy: {view.policy.name}{edited}", key="policy"):
        st.selectbox("Policy", list(SCORERS), **bound("name", view.policy.name, view.choose_policy))
        st.caption(SCORERS[view.policy.name].summary)
        if SCORERS[view.policy.name].can_fade:
            st.toggle("Fade", **bound("fade", view.policy.tiers.long_term > 0, view.set_fading))
            st.caption("With Fade on, weak and old memories are forgotten even when the cap has room.")
        if study.store and study.ranking.cuts_a_file:  # the agent has its own unit
            return
        st.radio("Count the cap in", UNITS, horizontal=True, **bound("unit", view.policy.unit, change_unit))
        st.caption("Tokens are an estimate: characters ÷ 4.")


def _same_cap_in(study: Study, unit: Unit) -> int:
    """The cap in another unit that keeps the same memories: of the scope in view, or else the largest."""
    sizes = study.store.scopes
    scope = max(sizes, key=sizes.__getitem__) if study.scope is None else study.scope
    return cap_in(unit, study.replace(scope=scope).plan())
