"""Store: what is in it, which signals it really has, and what is wrong with it."""

from dataclasses import replace

import polars as pl
import streamlit as st

from whyforget.analysis.duplicates import merge_effect
from whyforget.analysis.health import TITLES, Finding, check_health
from whyforget.analysis.inspection import inferred_signals, inspect
from whyforget.api.study import Study
from whyforget.formats.writing import records_jsonl
from whyforget.model.text import count
from whyforget.present.charts.coverage import coverage_bars
from whyforget_dashboard.state.study import remembered, study_of
from whyforget_dashboard.state.view import UPLOADED, View, current_view
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_view
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.suggestion import suggest_a_policy
from whyforget_dashboard.widgets.what_ifs import say_left_out

MOST_LISTED = 500


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None, what_ifs=False)
    say_left_out(view)
    found = remembered(("inspection", study.ranking_key, study.policy.cap), lambda: inspect(study.plan()))
    findings = remembered(("health", study.ranking_key, study.policy.cap), lambda: check_health(study.plan()))
    held = f"{count(found.memories, 'memory')}, {found.live:,} live, in {count(len(found.scopes), 'scope')}"
    if findings:
        kinds = {finding.kind for finding in findings}
        worst, *others = (title for kind, title in TITLES.items() if kind in kinds)
        headline = (
            f"{worst}, and {count(len(others), 'other thing')} to look at."
            if others
            else f"One thing to look at: {worst.lower()}."
        )
        show.answer(headline, f"{held} · format {found.format}", "loss")
    else:
        show.answer(
            f"No health check finds fault with this store of {held}.", f"Format {found.format}", "good"
        )
    suggest_a_policy(view, study)
    show.notices(found.problems)
    health, signals = st.columns([1.6, 1], gap="large")
    with health:
        _findings(study, findings)
    with signals:
        show.text("Signals", "heading")
        show.chart(coverage_bars(found.signals), "coverage")
        st.toggle("Infer absent signals from wording (English only)", **bound_to_view(view, "infer"))
        _inferred(study)
        _files(view, study)


def _findings(study: Study, findings: list[Finding]) -> None:
    show.text("Health", "heading")
    if not findings:
        show.text("No duplicates, fading rules, lost safety facts, ties at the cut or missing sources.")
    for kind in dict.fromkeys(finding.kind for finding in findings):
        alike = [finding for finding in findings if finding.kind == kind]
        with st.container(border=True, gap="xsmall"):
            show.text(TITLES[kind], "memory")
            show.text(alike[0].message + (f" ({len(alike) - 1:,} more like it.)" if len(alike) > 1 else ""))
            show.text(f"What to do: {alike[0].mend}", "note")
            if kind == "duplicate":
                key = ("merge", study.ranking_key, study.policy.cap)
                show.text(remembered(key, lambda: merge_effect(study.plan(), study.exam)) or "")
            rows = [row for finding in alike[:MOST_LISTED] for row in finding.rows][:MOST_LISTED]
            section = st.expander("The memories", key=f"finding-{kind}", on_change="rerun", type="compact")
            if section.open:
                named = study.plan().memories.filter(pl.col("row").is_in(rows))
                section.dataframe(
                    redactor().table(named.select("status", memory="content", scope="scope", id="id"))
                )


def _inferred(study: Study) -> None:
    section = st.expander("What was inferred, and from which words", key="inferred", on_change="rerun")
    if not section.open:
        return
    with section:
        inferred = inferred_signals(study.ranking.memories)
        if inferred.is_empty():
            show.text("Nothing was inferred.")
        else:
            st.dataframe(redactor().table(inferred.head(MOST_LISTED), own=["rule"]))


def _files(view: View, study: Study) -> None:
    with st.container(horizontal=True):
        st.download_button(
            "Download as native records",
            lambda: records_jsonl(study.store),
            "store.jsonl",
            disabled=redactor().on,
        )
        if view.store == UPLOADED and view.upload is not None:
            again = replace(view.upload, asking=True, problem=None)
            st.button("Change how it is read", on_click=setattr, args=(view, "pending", again))
