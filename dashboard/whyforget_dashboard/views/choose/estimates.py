"""A sample of the log's estimated hits, to confirm or correct."""

from dataclasses import replace
from functools import partial

import streamlit as st

from whyforget.api.estimating import Correction
from whyforget.api.study import Study
from whyforget.model.text import count, quote
from whyforget.model.times import day
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show

MOST_OFFERED = 300


def estimates_part(view: View, study: Study) -> None:
    # Drawn from the log as it was read, so that an answer does not change the sample.
    as_read = study_of(replace(view, corrections=())).replace(scope=study.scope)
    if (sample := as_read.estimates()).is_empty():
        return
    drawn = [Correction(*row) for row in sample["scope", "at", "question", "id"].iter_rows()]
    answers = {replace(each, id=None): each for each in view.corrections}
    given = [answers.get(replace(each, id=None)) for each in drawn]
    checked, right = sum(map(bool, given)), sum(a == b for a, b in zip(given, drawn, strict=True))
    with st.container(border=True, key="estimates"):
        show.text("Check the estimates", "heading")
        tally = f"You confirmed {right} of the {checked} that you checked." if checked else ""
        why = (
            "The log names no memories, so word search guessed them. Your corrections count in the backtest."
        )
        show.text(f"{tally or why}", "note")
        if view.mask:
            show.needs_real_text("check the estimates")
        elif checked < len(drawn):
            place = given.index(None)
            _ask(view, as_read, drawn[place], sample["content"][place], f"{place + 1} of {len(drawn)}")
        if checked:
            st.button(f"Undo {count(checked, 'answer')}", on_click=setattr, args=(view, "corrections", ()))


def _ask(view: View, study: Study, guess: Correction, content: str, place: str) -> None:
    def answer(id: str | None) -> None:
        view.corrections = (*view.corrections, replace(guess, id=id))

    show.text(f"{place}, on {day(guess.at)}: {quote(guess.question, 300)}")
    show.text(f"Did it need {quote(content, 300)}?")
    show.in_full(content, 300)
    key = f"estimate {guess.scope} {guess.at} {place}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Yes", on_click=partial(answer, guess.id), key=f"{key} yes")
        st.button("It needed no memory", on_click=partial(answer, None), key=f"{key} none")
        others = study.could_have_needed(guess, MOST_OFFERED)
        st.selectbox(
            "It needed another",
            list(others),
            index=None,
            format_func=others.__getitem__,
            placeholder="It needed another…",
            label_visibility="collapsed",
            key=key,
            on_change=lambda: answer(st.session_state[key]),
        )
