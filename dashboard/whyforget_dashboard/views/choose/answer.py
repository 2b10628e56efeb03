"""The grounds for the cap: the minimum, the certificate, the sweep and what breaks first."""

import polars as pl
import streamlit as st

from whyforget.charts.sweep import sweep_curve
from whyforget.exam.decision import Decision, breaking_points, cap_costs, named_caps, unsavable
from whyforget.exam.grading import Grading
from whyforget.model.text import count
from whyforget_dashboard import show
from whyforget_dashboard.controls import bound_to_view
from whyforget_dashboard.study import Study
from whyforget_dashboard.view import View

MOST_LISTED = 2000


def answer_section(view: View, study: Study, decision: Decision) -> None:
    grading = decision.sweep.grading
    chart, grounds = st.columns([1.45, 1], gap="large")
    with chart:
        show.chart(sweep_curve(decision, study.policy.cap, height=270), "sweep")
    with grounds:
        warning = "⚠ " + " ".join(decision.warnings) if decision.warnings else ""
        sentences = map(show.paragraph, (decision.minimum_sentence, decision.certificate_sentence, warning))
        st.html("".join(sentences) + show.paragraph(" ".join(decision.assumptions), "note"))
    named = [pl.when(pl.col("text") != "").then("text").otherwise("id").alias("question")]
    named += [] if study.scope is not None else [pl.col("scope")]
    # What blocks the answer comes first.
    for table in (_unsavable, _breaking_points) if decision.cap is None else (_breaking_points, _unsavable):
        table(grading, named)
    costs, terms = st.columns([1.45, 1], gap="large")
    with costs:
        show.text("What each cap costs", "heading")
        names = {"name": " ", "passed": "questions that pass", "tokens": "retrievable tokens (estimate)"}
        show.table(cap_costs(decision.sweep, named_caps(decision, study.policy.cap)).rename(names))
    with terms, st.expander("Target, margin and confidence"):
        for label, field, lowest, highest in (
            ("Target: the share of sampled questions that must pass", "target", 0.5, 1.0),
            ("Margin above the minimum", "margin", 0.0, 1.0),
            ("Confidence of the certificate", "confidence", 0.5, 0.99),
        ):
            st.slider(label, lowest, highest, step=0.01, format="percent", **bound_to_view(view, field))


def _unsavable(grading: Grading, named: list[pl.Expr]) -> None:
    if not (lost := unsavable(grading)).is_empty():
        show.text(f"No cap can save {count(lost.height, 'question')}", "heading")
        show.table(
            lost.head(MOST_LISTED).select("critical", *named, "reason", "because", "mend"),
            own=["reason", "because"],
        )


def _breaking_points(grading: Grading, named: list[pl.Expr]) -> None:
    points = breaking_points(grading)
    show.text("What breaks first", "heading")
    breaks, lost = (
        pl.col("needs_cap").alias("breaks below cap"),
        pl.col("memory").alias("when this is evicted"),
    )
    show.table(points.head(MOST_LISTED).select("critical", breaks, *named, lost))
    if points.height > MOST_LISTED:
        show.text(
            f"The first {MOST_LISTED:,} of {points.height:,}; the sweep command lists them all.", "note"
        )
