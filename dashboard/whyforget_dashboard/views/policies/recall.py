"""Recall: the slice that reaches the prompt, beside the pool that it was cut from."""

import polars as pl
import streamlit as st

from whyforget import InputError, Study
from whyforget.model.policy import LARGEST_WEIGHT, SOFT, Policy, flatten
from whyforget.recall.hybrid import DEFAULT_MODEL
from whyforget.recall.search import SearchOptions
from whyforget_dashboard.state.study import topics_and_types
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, bound_to_policy, bound_to_view, expander, several
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.offers import can_search_by_meaning
from whyforget_dashboard.widgets.why import asked_question, question_box


def recall_section(view: View, study: Study) -> None:
    answer = st.container()
    question = asked_question(view, study)
    topics = topics_and_types(study)["topics"]
    with show.row():
        question_box(view, study, "Type a question, or an id")
        _soft_toggle(view)
        hint = "Search the evicted and faded memories too, when the best visible hit is weak."
        st.toggle("Fallback", help=hint, **bound_to_policy(view, "recall.fallback"))
        st.toggle(
            "Archive", help="Search every status, by relevance alone.", **bound_to_view(view, "archive")
        )
        with st.popover("Filter (on)" if view.topics and not view.mask else "Filter", key="filter"):
            chosen, where = _filter(view, topics)
        with st.popover("Settings"):
            search = SearchOptions(chosen, where, view.archive, _settings(view, topics))
    if question in study.ranking.memories["id"]:
        status, content = study.fetch(question)["status", "content"].row(0)
        with answer:
            show.answer(f"Fetched by id: this memory is {status}.", redactor().text(content))
        return
    with show.progress() as progress:
        result = study.recall(question, search, progress)
    with answer:
        if question:
            show.answer(result.sentence, result.detail, step="Try another question.", of=study)
        else:
            show.answer("Type a question to see what it recalls.")
    if question or result.slice.height:
        _slice_and_pool(result.slice, result.missed)
    expander("Judge the exam on what reaches the slice", "exam-top", lambda: _exam(study, search))


def _soft_toggle(view: View) -> None:
    """Turning it off gives back the settings that turning it on replaced."""
    now, usual = ({key: flatten(policy)[key] for key in SOFT} for policy in (view.policy, Policy()))

    def turn(on: bool) -> None:
        former = st.session_state.pop("before soft", usual)
        if on:
            st.session_state["before soft"] = now
        view.change_policy(SOFT if on else former)

    hint = "Pool 12, slice 4, and −0.15 after 120 days untouched."
    st.toggle("Soft forgetting", help=hint, **bound("soft", now == SOFT, turn))


def _filter(view: View, topics: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if redactor().on:
        show.needs_real_text("filter by topic or metadata")
        return (), ()
    chosen = [topic for topic in view.topics if topic in topics]
    pick = bound("topics", chosen, lambda picked: setattr(view, "topics", tuple(picked)))
    several("Only these topics", topics, **pick)
    key, equals, value = st.text_input("Only this metadata", placeholder="speaker=Ana").partition("=")
    if key and not equals:
        show.error(InputError("Filter", "this is not KEY=VALUE", "Write it as speaker=Ana"))
    return tuple(chosen), (f"{key.strip()}={value.strip()}",) if equals else ()


def _settings(view: View, topics: list[str]) -> str | None:
    """Gives the embedding model, if the search is to be hybrid."""
    left, right = st.columns(2)
    for slot, label, name, lowest in (
        (left, "Pool", "pool", 1),
        (right, "Slice", "slice", 1),
        (left, "Slice with a filter (0: no wider)", "cued_slice", 0),
        (right, "Days untouched before the penalty", "penalty_after_days", 0),
    ):
        slot.number_input(label, lowest, **bound_to_policy(view, f"recall.{name}"))
    left.slider("Age penalty", 0.0, 1.0, step=0.01, **bound_to_policy(view, "recall.age_penalty"))
    right.slider("Salience weight", 0.0, LARGEST_WEIGHT, step=0.05, **bound_to_policy(view, "recall.weight"))
    if view.policy.recall.fallback:
        weak = bound_to_policy(view, "recall.weak_below")
        st.slider("Fall back under this relevance", 0.0, 1.0, step=0.01, **weak)
    if not view.mask:
        always = bound_to_policy(view, "recall.always_topics")
        several("Always fetched, and never fading", [*topics, *view.policy.recall.always_topics], **always)
    is_hybrid = can_search_by_meaning() and st.toggle("Search by meaning too (downloads a model once)")
    return DEFAULT_MODEL if is_hybrid else None


def _figure(column: str) -> pl.Expr:
    """A faint match must not read as none."""
    value = pl.col(column)
    written = value.round(3).cast(pl.Decimal(scale=3)).cast(pl.String)
    return pl.when(value > 0, value.round(3) == 0).then(pl.lit("<0.001")).otherwise(written).alias(column)


def _slice_and_pool(hits: pl.DataFrame, misses: pl.DataFrame) -> None:
    passed, missed = st.columns([1, 1.25], gap="medium")
    with passed:
        show.text("The slice: what reaches the prompt", "heading")
        if hits.is_empty():
            show.text("Nothing. Try other words, clear the filter, or search the archive.")
        else:
            status = pl.when("always").then(pl.lit("always fetched")).otherwise("status")
            show.table(hits.select(_figure("score"), status=status, memory="content"), rows=10)
    with missed:
        show.text("The rest of the pool, and what was out of reach", "heading")
        if misses.is_empty():
            show.text("No other memory matches the question.")
        else:
            why = pl.col("because").alias("why it missed")
            closest = misses.sort("relevance", descending=True, maintain_order=True)
            show.table(closest.select(_figure("relevance"), why, memory="content"), rows=9)


def _exam(study: Study, search: SearchOptions) -> None:
    if study.grading is None:
        show.text("This user has no exam. Build one under Choose a cap.")
        return
    sentence, asked = study.recall_exam(search)
    show.text(sentence, "memory")
    looked = [pl.col("used_archive").alias("looked in the archive")] * study.policy.recall.fallback
    unmet_first = asked.sort("recalled", maintain_order=True)
    show.table(unmet_first.select("recalled", "retrievable", *looked, question="text"))
