"""The grounds for the cap: the minimum, the certificate, the sweep and what breaks first."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.model.text import count, unit_label
from whyforget.present.charts.sweep import sweep_curve
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.capacity import capacity_section
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part, bound_to_view

_TERMS = {
    "target": ("Target: the share of sampled questions that must pass", 0.5, 1.0),
    "margin": ("Margin above the minimum", 0.0, 1.0),
    "confidence": ("Confidence of the certificate", 0.5, 0.99),
}


def answer_section(view: View, study: Study) -> None:
    decision = study.cap_by_exam()
    show.text(f"By the exam alone: {decision.sentence}" * study.goes_by_traffic, "heading")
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
