"""The backtest: what the cap would have done to the searches in the log."""

from dataclasses import replace
from functools import partial

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.caps.estimate import Correction
from whyforget.model.policy import differences
from whyforget.model.record import IDENTITY
from whyforget.model.text import cap_label, count, quote, shorten
from whyforget.model.times import day
from whyforget.present.charts.caps import misses_by_week, served_curve
from whyforget.recall.lexical import LexicalIndex
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, bound_to_part, pick, policy_button, select
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.why import show_why

MOST_OFFERED, SAMPLED = 300, 10
_TUNED = "tuned"
_ESTIMATED = "The log names no memories, so word search guessed them. Your corrections count in the backtest."


def traffic_section(view: View, study: Study) -> None:
    with show.progress() as progress:
        backtest = study.backtest(progress)
    _real_misses(view, study)
    if study.goes_by_traffic:
        show.text(f"{backtest.sentence} {backtest.detail}", "heading")
    else:  # the exam chooses the cap, and its headline would contradict this one
        detail = f"{backtest.detail} {backtest.decision.answer}"
        step = "Open a miss below." if backtest.misses.height else "Open Defend next."
        say = partial(show.harm_first, study) if study.harm() else show.answer  # a replay is no forecast
        say(backtest.sentence, detail, "good" if backtest.passed else "loss", step)
    show.text(backtest.fallback_note, "note")
    _tuning(view, study)
    curve, weeks = st.columns([1.45, 1], gap="large")
    with curve:
        show.chart(served_curve(backtest, 250), "served")
    if backtest.misses.height:
        with weeks:
            show.chart(misses_by_week(backtest, 250), "weeks")
        _misses(view, study)
    _estimates(view, study)
    show.notices(backtest.notices)


def _real_misses(view: View, study: Study) -> None:
    real = study.real_misses()
    if real.misses.is_empty():
        return
    with st.container(border=True):
        show.text(real.sentence, "heading")
        show.table(_listed(real.misses.reverse(), view.scope is None and len(study.store.scopes) > 1))
        note = "From the agent's log, under the enforced cap, latest first. No setting here changes them."
        show.text(note, "note")


def _listed(misses: pl.DataFrame, with_users: bool) -> pl.DataFrame:
    shown = misses.select(day=pl.col("time").dt.date(), question="question", memory="content", user="scope")
    return shown if with_users else shown.drop("user")


def _tuning(view: View, study: Study) -> None:
    if not study.traffic.is_later.any():
        return
    if st.session_state.get(_TUNED) != (tuned := (study.state_key, study.policy.fingerprint)):
        slot, hint = st.empty(), "Tries other policies and settings at this cap."
        if not slot.button("Tune the policy on this log", help=hint):
            return
        slot.empty()
    with show.progress() as progress:
        found = study.tune(progress)
    st.session_state[_TUNED] = tuned
    with st.container(border=True):
        show.text(found.sentence, "heading")
        show.text(found.detail)
        if found.is_better:
            cap = found.same_service_cap or study.cap
            label = f"Use {found.policy.name} at {cap_label(cap, found.policy.unit)}"
            policy_button(view, label, differences(found.policy, found.yours) | {"cap": cap})
        show.notices(notice for notice in found.notices if notice not in study.traffic.notices)


def _misses(view: View, study: Study) -> None:
    backtest = study.backtest()
    misses, users = backtest.misses.head(show.MOST_ROWS), backtest.by_user()
    listed, why = st.columns([1.45, 1], gap="large")
    with listed:
        show.text("The simulated misses", "heading")
        shown = _listed(misses, users.height > 1).with_row_index("miss", 1)
        show.table(shown, own=["day"], of=backtest.misses.height)
        if users.height > 1:
            with st.expander("Misses by user"):
                show.table(users)
    with why:
        names = {
            number: f"Miss {number}, {day(time)}: {redactor().text(text, 50)}"
            for number, (time, text) in enumerate(misses["time", "content"].iter_rows(), start=1)
        }
        number = select("Why, as it stood that night", names, **bound_to_part(view, "miss", list(names), 1))
        show_why(backtest.why((number or 1) - 1))


def _estimates(view: View, study: Study) -> None:
    # Drawn from the log as it was read, so that an answer does not change the sample.
    as_read = study_of(replace(view, corrections=())).replace(scope=study.scope)
    if (sample := _sample(as_read)).is_empty():
        return
    drawn = [Correction(*row) for row in sample["scope", "at", "question", "id"].iter_rows()]
    answers = {replace(each, id=None): each for each in view.corrections}
    given = [answers.get(replace(each, id=None)) for each in drawn]
    checked, right = sum(map(bool, given)), sum(a == b for a, b in zip(given, drawn, strict=True))
    with st.container(border=True, key="estimates"):
        show.text("Check the estimates", "heading")
        if checked:
            show.text(f"You confirmed {right} of the {checked} that you checked.", "note")
        else:
            show.text(_ESTIMATED, "note")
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
    with show.row():
        st.button("Yes", on_click=partial(answer, guess.id), key=f"{key} yes")
        st.button("It needed no memory", on_click=partial(answer, None), key=f"{key} none")
        others, tie = _could_have_needed(study, guess), bound(key, None, answer)
        pick("It needed another", others, tie, placeholder="It needed another…", format_func=others.get)


def _sample(study: Study) -> pl.DataFrame:
    """A seeded sample of the messages whose memory is estimated, with its `id` and `content`."""
    if study.store.searches is None:
        return pl.DataFrame()
    hits = study.store.searches.filter("estimated", study.scope is None or pl.col("scope") == study.scope)
    hits = hits.unique(["scope", "at", "question"], keep="first", maintain_order=True)
    drawn = hits.sample(min(SAMPLED, hits.height), seed=0, shuffle=True).select("at", "question", *IDENTITY)
    return drawn.join(study.store.records.select(*IDENTITY, "content"), IDENTITY, maintain_order="left")


def _could_have_needed(study: Study, guess: Correction) -> dict[str, str]:
    """By id, the texts of the user's other memories that were live then, the nearest in words first."""
    then = study.store.at(guess.at, scope=guess.scope)
    then = then.filter(pl.col("retired").is_null(), pl.col("id") != guess.id)
    nearness = pl.Series(LexicalIndex(then["content"]).relevance(guess.question))
    best = then["id", "content"].sort(nearness, descending=True, maintain_order=True).head(MOST_OFFERED)
    return {id: f"{shorten(content, 90)} ({id})" for id, content in best.iter_rows()}
