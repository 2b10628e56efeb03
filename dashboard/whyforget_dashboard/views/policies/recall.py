"""Recall: the slice that reaches the prompt, beside the pool that it was cut from."""

import polars as pl
import streamlit as st

from whyforget.analysis.inspection import labels_in
from whyforget.api.study import Study
from whyforget.exam.recalled import recall_exam, recalled_sentence
from whyforget.model.errors import InputError
from whyforget.model.policy import LARGEST_WEIGHT, Policy
from whyforget.model.settings import flatten
from whyforget.recall import hybrid
from whyforget.recall.misses import Recall, open_recall
from whyforget.recall.search import SOFT, Cue, Searcher, fetch, slice_width
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, bound_to_policy, bound_to_view
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.questions import asked_question, question_box


def recall_section(view: View, study: Study) -> None:
    answer = st.container()
    question, _ = asked_question(view, study)
    topics = remembered(("labels", study.state_key), lambda: labels_in(study.ranking.memories))["topics"]
    with st.container(horizontal=True, vertical_alignment="center"):
        question_box(view, study, "Type a question, or an id")
        usual = {key: flatten(Policy())[key] for key in SOFT}
        soft = bound(
            "soft", study.policy.recall.age_penalty > 0, lambda on: view.change_policy(SOFT if on else usual)
        )
        st.toggle("Soft forgetting", help="Pool 12, slice 4, and −0.15 after 120 days untouched.", **soft)
        archive = st.toggle(
            "Archive", help="Search every status, by relevance alone.", **bound_to_view(view, "archive")
        )
        with st.popover("Filter (on)" if view.topics and not view.mask else "Filter", key="filter"):
            cue = _cue(view, topics)
        with st.popover("Settings"):
            model = _settings(view, topics)
    if (study.plan().memories["id"] == question).any():
        found = fetch(study.plan(), question)
        with answer:
            show.answer(
                f"Fetched by id: this memory is {found['status'][0]}.", redactor().text(found["content"][0])
            )
        return
    result = open_recall(
        _searcher(study, model), study.plan(), question, study.policy.recall, cue, archive=archive
    )
    with answer:
        show.answer(result.sentence if question else "Type a question to see what it recalls.", result.detail)
    _slice_and_pool(result)
    _exam(study, cue, archive, model)


def _cue(view: View, topics: list[str]) -> Cue:
    if redactor().on:
        show.needs_real_text("filter by topic or metadata")
        return Cue((), {})
    chosen = [topic for topic in view.topics if topic in topics]
    pick = bound("topics", chosen, lambda picked: setattr(view, "topics", tuple(picked)))
    st.multiselect("Only these topics", topics, **pick)
    key, equals, value = st.text_input("Only this metadata", placeholder="speaker=Ana").partition("=")
    if key and not equals:
        show.error(InputError("Filter", "this is not KEY=VALUE", "Write it as speaker=Ana"))
    return Cue(tuple(chosen), {key.strip(): value.strip()} if equals else {})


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
    offered = list(dict.fromkeys([*topics, *view.policy.recall.always_topics]))
    if not view.mask:
        st.multiselect(
            "Always fetched, and never fading", offered, **bound_to_policy(view, "recall.always_topics")
        )
    if not hybrid.is_available():
        st.caption('To search by meaning too, install the extra: `pip install ".[hybrid]"`.')
        return None
    return hybrid.DEFAULT_MODEL if st.toggle("Search by meaning too (downloads a model once)") else None


def _searcher(study: Study, model: str | None) -> Searcher:
    if model is None:
        return study.searcher()
    # Built outside the cache, which would try to replay the progress bar.
    held: list[Searcher] = remembered(("hybrid searcher", study.state_key), list)
    if not held:
        with show.progress() as tell:
            held.append(Searcher(study.ranking, model=model, progress=tell))
    return held[0]


def _figure(column: str) -> pl.Expr:
    """A faint match must not read as none."""
    value = pl.col(column)
    written = value.round(3).cast(pl.Decimal(scale=3)).cast(pl.String)
    return pl.when(value > 0, value.round(3) == 0).then(pl.lit("<0.001")).otherwise(written).alias(column)


def _slice_and_pool(result: Recall) -> None:
    passed, missed = st.columns([1, 1.25], gap="medium")
    with passed:
        show.text("The slice: what reaches the prompt", "heading")
        if result.slice.is_empty():
            show.text("Nothing. Try other words, clear the filter, or search the archive.")
        else:
            status = pl.when("always").then(pl.lit("always fetched")).otherwise("status")
            show.table(result.slice.select(_figure("score"), status=status, memory="content"), rows=10)
    with missed:
        show.text("The rest of the pool, and what was out of reach", "heading")
        if result.missed.is_empty():
            show.text("No other memory matches the question.")
        else:
            why = pl.col("because").alias("why it missed")
            closest = result.missed.sort("relevance", descending=True, maintain_order=True)
            show.table(closest.select(_figure("relevance"), why, memory="content"), rows=9)


def _exam(study: Study, cue: Cue, archive: bool, model: str | None) -> None:
    section = st.expander("Judge the exam on what reaches the slice", key="exam-top", on_change="rerun")
    if not section.open:
        return
    with section:
        if (grading := study.grading) is None:
            show.text("This scope has no exam. Build one under Choose a cap.")
            return
        settings, cap = study.policy.recall, study.policy.cap
        asked = remembered(
            ("recalled", study.ranking_key, cap, settings, cue, archive, model),
            lambda: recall_exam(grading, cap, archive=archive, cue=cue, settings=settings, model=model),
        )
        show.text(recalled_sentence(asked, slice_width(settings, cue)), "memory")
        show.table(
            asked.sort("recalled", maintain_order=True).select("recalled", "retrievable", question="text")
        )
