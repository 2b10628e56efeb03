"""Store: what is in it, which signals it really has, and what is wrong with it."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.present.charts.coverage import coverage_bars
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_view, download
from whyforget_dashboard.widgets.how_read import how_read_button
from whyforget_dashboard.widgets.suggestion import suggest_a_policy
from whyforget_dashboard.widgets.what_ifs import say_left_out

MOST_LISTED = 500


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None, what_ifs=False)
    say_left_out(view)
    found, health = study.inspect(), study.health()
    show.answer(
        health.sentence, f"{found.held} · format {found.format}", "loss" if health.findings else "good"
    )
    suggest_a_policy(view, study)
    show.notices(found.problems)
    findings, signals = st.columns([1.6, 1], gap="large")
    with findings:
        _findings(study)
    with signals:
        show.text("Signals", "heading")
        show.chart(coverage_bars(found.signals), "coverage")
        st.toggle("Infer absent signals from wording (English only)", **bound_to_view(view, "infer"))
        _inferred(study)
        _files(view, study)


def _findings(study: Study) -> None:
    health = study.health()
    show.text("Health", "heading")
    if not health.findings:
        show.text("No duplicates, fading rules, lost safety facts, ties at the cut or missing sources.")
    for kind, title, alike in health.by_kind():
        with st.container(border=True, gap="xsmall"):
            show.text(title, "memory")
            show.text(alike[0].message + (f" ({len(alike) - 1:,} more like it.)" if len(alike) > 1 else ""))
            show.text(f"What to do: {alike[0].mend}", "note")
            if kind == "duplicate":
                show.text(health.merge or "")
            section = st.expander("The memories", key=f"finding-{kind}", on_change="rerun", type="compact")
            if section.open:
                rows = [row for finding in alike for row in finding.rows][:MOST_LISTED]
                named = study.plan().memories.filter(pl.col("row").is_in(rows))
                with section:
                    show.table(named.select("status", memory="content", scope="scope", id="id"), rows=10)


def _inferred(study: Study) -> None:
    section = st.expander("What was inferred, and from which words", key="inferred", on_change="rerun")
    if section.open:
        with section:
            if (inferred := study.inferred()).is_empty():
                show.text("Nothing was inferred.")
            else:
                show.table(inferred.head(MOST_LISTED), rows=10, own=["rule"])


def _files(view: View, study: Study) -> None:
    with st.container(horizontal=True):
        records = study.replace(scope=None).native_records
        download("Download as native records", records, "store.jsonl", disabled=view.mask)
        how_read_button(view)
