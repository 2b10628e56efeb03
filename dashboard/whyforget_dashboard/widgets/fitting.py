"""The offer to rewrite a memory file that its agent cuts, with what that would move."""

import streamlit as st

from whyforget.model.errors import InputError
from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import download


def offer_to_fit(view: View, study: Study) -> None:
    is_cut = "loaded-whole" in study.ranking.scorer.traits and study.plan().counts["evicted"]
    if not is_cut or study.store.format != "markdown":
        return
    section = st.expander("Fit the file, so that it loads whole", key="fit", on_change="rerun")
    if not section.open:
        return
    with section:
        if view.mask:
            show.needs_real_text("fit the file")
            return
        try:
            fitted = study.fit()
        except InputError as error:
            show.error(error)
            return
        show.text(fitted.sentence)
        if fitted.archive_name:
            download(
                "Download the file and its archive",
                fitted.zipped,
                "fitted.zip",
                type="primary",
                on_click="ignore",
            )
            show.text("These move, word for word. The rest stays, in the same order.", "note")
            show.table(fitted.moved, own=["why"], widths={"line": 60, "why": 110, "text": 800})
