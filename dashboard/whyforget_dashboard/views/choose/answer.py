"""The grounds for the cap: the minimum, the certificate, the sweep and what breaks first."""

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.model.text import cap_label, count, unit_label
from whyforget.present.charts.caps import capacity_curves, sweep_curve
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part, bound_to_view, policy_button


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
            label = f"**{cap_label(cap, found.unit).capitalize()}** {effect}"
            policy_button(view, label, {"cap": cap}, primary=False)


def _worst_losses(study: Study) -> None:
    found, losses = study.capacity(), study.worst_losses()
    if losses.height:
        show.text(f"Worst losses at {cap_label(study.cap, found.unit)}", "heading")
        whose = ["scope"] if found.users > 1 else []
        listed = losses.select(*whose, "content", "why", "status", "strength", "needs_cap", "id")
        titles = {"content": show.wide("memory"), "why": "why it matters", "strength": show.STRENGTH}
        titles["needs_cap"] = f"kept from cap ({found.unit})"
        show.table(listed, 10, columns=titles, height="auto", placeholder="none")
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
        sentences = map(show.paragraph, (decision.minimum_sentence, certified, warning))
        uncertified = decision.certificate_sentence * (not is_certified)
        st.html("".join(sentences) + show.fine_print(title, uncertified, *decision.assumptions))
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
    chosen = bound_to_part(view, "grounds", list(parts), first)
    part = st.pills(
        "Grounds", parts, format_func=parts.__getitem__, required=True, label_visibility="collapsed", **chosen
    )
    if part == "terms":
        for column, (field, (label, *ends)) in zip(st.columns(3, gap="large"), _TERMS.items(), strict=True):
            column.slider(label, *ends, step=0.01, format="percent", **bound_to_view(view, field))
    elif part == "costs":
        capacity_section(view, study, decision.costs())
    elif part == "unsavable":
        own = ["reason", "because", "mend"]
        show.table(lost.select("critical", *_named(study), *own), own=own)
    else:
        breaks = pl.col("needs_cap").alias(f"breaks below cap ({unit_label(study.policy.unit)})")
        evicted = pl.col("memory").alias("when this is evicted")
        show.table(decision.breaking_points().select("critical", breaks, *_named(study), evicted))


def _named(study: Study) -> list[pl.Expr]:
    question = pl.when(pl.col("text") != "").then("text").otherwise("id").alias("question")
    return [question] if study.scope is not None else [question, pl.col("scope")]
