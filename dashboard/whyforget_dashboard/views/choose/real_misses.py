"""The misses that the log records under the enforced cap, apart from the simulated ones."""

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show


def real_misses_part(view: View, study: Study) -> None:
    real = study.real_misses()
    if real.misses.is_empty():
        return
    with st.container(border=True):
        show.text(real.sentence, "heading")
        latest = real.misses.reverse()
        shown = latest.select(
            day=pl.col("time").dt.date(), question="question", memory="content", user="scope"
        )
        show.table(shown.drop("user") if view.scope is not None or len(study.store.scopes) == 1 else shown)
        show.text(
            "From the agent's log, under the enforced cap, latest first. No setting here changes them.",
            "note",
        )
