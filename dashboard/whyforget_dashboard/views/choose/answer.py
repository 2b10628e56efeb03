"""The grounds for the cap: the minimum, the certificate, the sweep and what breaks first."""

from dataclasses import replace
from functools import partial

import polars as pl
import streamlit as st

from whyforget.caps.estimate import Correction
from whyforget.model.record import IDENTITY
from whyforget.model.text import cap_label, count, quote, shorten, unit_label
from whyforget.model.times import day
from whyforget.present.charts.caps import capacity_curves, sweep_curve
from whyforget.recall.lexical import LexicalIndex
from whyforget.study import Study
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part, bound_to_view
from whyforget_dashboard.widgets.mask import redactor


def capacity_section(view: View, study: Study, costs: pl.DataFrame | None = None) -> None:
    """`costs` are those of the caps that an exam points to."""
    found, cap = study.capacity(), study.policy.cap
    show.text(found.sentence(cap), "memory")
    if costs is not None:
        names = {"name": " ", "passed": "questions that pass", "tokens": "retrievable tokens (estimate)"}
        show.table(costs.rename(names | {"cap": f"cap ({found.unit})"}))
    show.chart(capacity_curves(found, cap, height=260), "capacity")
    _untouched_caps(view, study)
    show.text(found.caveat, "note")
    _worst_losses(study)


def _untouched_caps(view: View, study: Study) -> None:
    found = study.capacity()
    offers = {f"leaves {found.untouched(cap)} users untouched": cap for cap in found.untouched_caps.values()}
    with st.container(horizontal=True, key="untouched"):
        for effect, cap in (offers if found.users > 1 else {"evicts nothing": found.full_cap}).items():
            st.button(
                f"**{cap_label(cap, found.unit).capitalize()}** {effect}",
                on_click=view.change_policy,
                args=({"cap": cap},),
            )


def _worst_losses(study: Study) -> None:
    found, losses = study.capacity(), study.worst_losses()
    if losses.height:
        show.text(f"Worst losses at {cap_label(study.cap, found.unit)}", "heading")
        whose = ["scope"] if found.users > 1 else []
        st.dataframe(
            listed := redactor().table(losses.head(show.MOST_ROWS)),
            column_order=[*whose, "content", "why", "status", "strength", "needs_cap", "id"],
            column_config={
                "content": st.column_config.TextColumn("memory", width="large"),
                "why": "why it matters",
                "strength": st.column_config.NumberColumn(format="%.3f"),
                "needs_cap": f"kept from cap ({found.unit})",
                "scope": "user",
            },
            placeholder="none",
            key="worst-losses",
        )
        show.say_what_is_cut(listed, losses.height)
    if losses.height > show.MOST_ROWS:
        show.text("The plan, under Defend, lists every forgotten memory.", "note")
    if found.faded:
        faded = f"No cap brings back {count(found.faded, 'faded memory')}"
        show.text(f"{faded}. The chart leaves them out, and only safety facts among them are listed.", "note")


_TERMS = {
    "target": ("Target: the share of sampled questions that must pass", 0.5, 1.0),
    "margin": ("Margin above the minimum", 0.0, 1.0),
    "confidence": ("Confidence of the certificate", 0.5, 0.99),
}


def answer_section(view: View, study: Study) -> None:
    decision = study.cap_by_exam()
    show.text("What the exam alone asks of the cap" * study.goes_by_traffic, "heading")
    chart, grounds = st.columns([1.45, 1], gap="large")
    with chart:
        show.chart(sweep_curve(decision, study.policy.cap, height=270), "sweep")
    with grounds:
        warning = "⚠ " + " ".join(decision.warnings) if decision.warnings else ""
        # Why there is no certificate is statistics; that there is one is a result.
        is_certified = decision.certified_cap is not None
        certified = decision.certificate_sentence * is_certified
        title = "What this assumes" if is_certified else "Why no cap is certified, and what this assumes"
        fine_print = show.fine_print(
            title, decision.certificate_sentence * (not is_certified), *decision.assumptions
        )
        sentences = map(show.paragraph, (decision.minimum_sentence, certified, warning))
        st.html("".join(sentences) + fine_print)
    lost = decision.unsavable()
    unsaved = lost.height
    parts = {
        "breaks": "What breaks first",
        **({"unsavable": f"No cap can save {count(unsaved, 'question')}"} if unsaved else {}),
        "costs": "What each cap costs",
        "terms": "Target, margin and confidence",
    }
    # What blocks the answer comes first.
    first = "unsavable" if unsaved and decision.cap is None else "breaks"
    part = st.pills(
        "Grounds",
        list(parts),
        format_func=parts.__getitem__,
        required=True,
        label_visibility="collapsed",
        **bound_to_part(view, "grounds", list(parts), first),
    )
    if part == "terms":
        _terms(view)
    elif part == "costs":
        capacity_section(view, study, decision.costs())
    elif part == "unsavable":
        show.table(
            lost.select("critical", *_named(study), "reason", "because", "mend"), own=["reason", "because"]
        )
    else:
        breaks = pl.col("needs_cap").alias(f"breaks below cap ({unit_label(study.policy.unit)})")
        evicted = pl.col("memory").alias("when this is evicted")
        show.table(decision.breaking_points().select("critical", breaks, *_named(study), evicted))


def _terms(view: View) -> None:
    for column, (field, (label, lowest, highest)) in zip(
        st.columns(3, gap="large"), _TERMS.items(), strict=True
    ):
        column.slider(label, lowest, highest, step=0.01, format="percent", **bound_to_view(view, field))


def _named(study: Study) -> list[pl.Expr]:
    question = pl.when(pl.col("text") != "").then("text").otherwise("id").alias("question")
    return [question] if study.scope is not None else [question, pl.col("scope")]


MOST_OFFERED = 300


def estimates_part(view: View, study: Study) -> None:
    # Drawn from the log as it was read, so that an answer does not change the sample.
    as_read = study_of(replace(view, corrections=())).replace(scope=study.scope)
    if (sample := sampled_estimates(as_read)).is_empty():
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
        others = _could_have_needed(study, guess, MOST_OFFERED)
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


def sampled_estimates(study: Study, most: int = 10) -> pl.DataFrame:
    """A seeded sample of the messages whose memory is estimated, with its `id` and `content`."""
    if study.store.searches is None:
        return pl.DataFrame()
    hits = study.store.searches.filter("estimated", study.scope is None or pl.col("scope") == study.scope)
    hits = hits.unique(["scope", "at", "question"], keep="first", maintain_order=True)
    drawn = hits.sample(min(most, hits.height), seed=0, shuffle=True).select("at", "question", *IDENTITY)
    return drawn.join(study.store.records.select(*IDENTITY, "content"), IDENTITY, maintain_order="left")


def _could_have_needed(study: Study, guess: Correction, most: int) -> dict[str, str]:
    """By id, the texts of the user's other memories that were live then, the nearest in words first."""
    then = study.store.at(guess.at, scope=guess.scope)
    then = then.filter(pl.col("retired").is_null(), pl.col("id") != guess.id)
    nearness = pl.Series(LexicalIndex(then["content"]).relevance(guess.question))
    best = then["id", "content"].sort(nearness, descending=True, maintain_order=True).head(most)
    return {id: f"{shorten(content, 90)} ({id})" for id, content in best.iter_rows()}
