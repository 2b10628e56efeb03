"""Ask why something was forgotten. The question stays out of the URL, since it may quote a memory."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from whyforget.api.loading import with_signals
from whyforget.api.study import Study
from whyforget.audit.inquiry.answer import Answer, inquire, with_simulation
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.question import Period, read_question
from whyforget_dashboard.state.recorded import recorded_name, workspace
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View, launch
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
    name = recorded_name(view)
    head = workspace().head() if name else None
    key: Hashable = ("case", study.store.fingerprint, study.store.name, head)
    case = remembered(key, lambda: _case(view, study, name))
    asked: Asked = st.session_state.setdefault("asked", Asked())
    top = st.container()
    scope = _question(view, case, asked)
    latest = case.latest_for(scope)
    if not asked.text.strip():
        with top:
            show.answer(
                "Why did you forget that? Ask in the user's own words.",
                f"These files {case.coverage}. For what the source did, open two exports together, "
                "with mem0's history.db if you have it.",
            )
        return show_store(view, case, scope, latest, key)
    question = read_question(scope, asked.text, latest, Period.of(*asked.dates) if asked.dates else None)
    answers = remembered((key, question), lambda: inquire(case, question))
    row = st.container(horizontal=True, vertical_alignment="center")
    with row:
        chosen = _match(answers, asked)
    applied = workspace().saved_policy(name) if name else None
    answer_key = (key, question, chosen, view.policy.ranking_fingerprint, view.policy.cap)
    answer = remembered(answer_key, lambda: with_simulation(case, answers[chosen], view.policy, applied))
    with top:
        show_answer(answer)
    show_details(case, answer, view.policy, head, answer_key, row)
    period_end = question.period.end if question.period else None
    return show_store(view, case, scope, min(filter(None, [period_end, latest]), default=None), key)


def _case(view: View, study: Study, name: str | None) -> Case:
    options = launch().options.model_copy(update={"infer": view.infer})
    ledger = workspace().log(name) if name else None
    return Case(study.exports(), ledger, partial(with_signals, options=options, log=view.usage))


def _question(view: View, case: Case, asked: Asked) -> str:
    """The controls. A user whom only an earlier export has is not a scope of the store in view."""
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


def _match(answers: list[Answer], asked: Asked) -> int:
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
