"""Ask why something was forgotten. The question stays out of the URL, since it may quote a memory."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from whyforget.api.auditing import Inquiry
from whyforget.api.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.audit.ask_answer import EARLIEST, LATEST, show_answer, show_details, show_store
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.mask import redactor


@dataclass
class Asked:
    scope: str | None = None
    text: str = ""
    dates: tuple[date, ...] = ()
    match: str | None = None


def ask_section(view: View, study: Study) -> None:
    case = study.case()
    asked: Asked = st.session_state.setdefault("asked", Asked())
    top = st.container()
    scope = _question(view, study, asked)
    latest = case.latest_for(scope)
    if not asked.text.strip():
        with top:
            show.answer(
                "Why did you forget that? Ask in the user's own words.",
                f"These files {case.coverage}. For what the source did, open two exports together, "
                "with mem0's history.db if you have it.",
            )
        return show_store(view, study, scope, latest)

    inquiries = study.inquire(scope, asked.text, asked.dates)
    row = st.container(horizontal=True, vertical_alignment="center")
    with row:
        inquiry = inquiries[_match(inquiries, asked)]
    with top:
        show_answer(inquiry)
    show_details(inquiry, row)
    period = inquiry.answer.question.period
    return show_store(
        view, study, scope, min(filter(None, [period.end if period else None, latest]), default=None)
    )


def _question(view: View, study: Study, asked: Asked) -> str:
    """The controls. A user whom only an earlier export has is not a scope of the store in view."""
    case = study.case()
    scope = next(each for each in (view.scope, asked.scope, case.scopes[0]) if each in case.scopes)

    def choose(user: str) -> None:
        asked.scope, asked.match = user, None
        view.open_scope(user if user in case.exports[-1].store.scopes else None)

    def field(name: str) -> dict[str, Any]:
        def update(value: object) -> None:
            setattr(asked, name, value)
            view.part = None  # the store below follows the question's dates again

        return bound(f"ask-{name}", getattr(asked, name), update)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        user = bound("ask-user", scope, choose)
        st.selectbox(
            "User", case.scopes, format_func=mask.labels(case.scopes, redactor().user), width=200, **user
        )
        st.text_input("What was forgotten?", placeholder="it forgot my allergy in March", **field("text"))
        st.date_input(
            "Dates, if not in the question",
            min_value=EARLIEST,
            max_value=LATEST,
            format="YYYY-MM-DD",
            width=250,
            **field("dates"),
        )
    return str(scope)


def _match(inquiries: list[Inquiry], asked: Asked) -> int:
    answers = [inquiry.evidence for inquiry in inquiries]
    if len(answers) == 1:
        return 0
    labels = [
        f"Match {number} of {len(answers)}, {answer.outcome}{', names no user' * answer.unowned}: "
        + redactor().text(answer.memory["matched"] if answer.memory else "", 70)
        for number, answer in enumerate(answers, start=1)
    ]
    shown = asked.match if asked.match in labels else labels[0]
    picked = bound("ask-match", shown, partial(setattr, asked, "match"))
    st.selectbox("Match", labels, label_visibility="collapsed", **picked)
    return labels.index(str(shown))
