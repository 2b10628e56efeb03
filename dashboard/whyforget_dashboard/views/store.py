"""Store: what is in it, which signals it really has, and what is wrong with it."""

import streamlit as st

from whyforget.study import Study
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.findings import findings
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_view, download
from whyforget_dashboard.widgets.fitting import offer_to_fit
from whyforget_dashboard.widgets.how_read import how_read_button
from whyforget_dashboard.widgets.suggestion import suggest_a_policy


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None)
    found, health = study.inspect(), study.health()
    show.answer(
        health.sentence,
        f"This {found.format} store holds {found.held}.",
        "loss" if health.findings else "plain" if health.not_covered else "good",
        "Mend what is listed below." if health.findings else "Open Explore to see what a cap would forget.",
    )
    suggest_a_policy(view, study)
    offer_to_fit(view, study)
    faults, signals = st.columns([1.8, 1], gap="large")
    with faults:
        findings(view, study)
    with signals:
        show.text("Signals", "heading")
        show.text(found.signal_sentence)
        st.toggle("Infer from wording (English only)", **bound_to_view(view, "infer"))
        _inferred(study)
        _files(view, study)
        show.notices(notice for notice in found.problems if notice.kind != "suggested-policy")


def _inferred(study: Study) -> None:
    section = st.expander("What was inferred, and from which words", key="inferred", on_change="rerun")
    if section.open:
        with section:
            if (inferred := study.inferred()).is_empty():
                show.text("Nothing was inferred.")
            else:
                show.table(inferred, rows=10, own=["rule"])


def _files(view: View, study: Study) -> None:
    with st.container(horizontal=True):
        if study.store.is_partial:
            download("Download this user's records", study.native_records, "user.jsonl", disabled=view.mask)
            return
        records = study.replace(scope=None).native_records
        download("Download as native records", records, "store.jsonl", disabled=view.mask)
        how_read_button(view)
