"""What a page offers where it would help: a better policy, a memory file that fits, or a model."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from whyforget import Study
from whyforget.claims import entailment
from whyforget.health.ranking import suggestion
from whyforget.model.errors import Progress
from whyforget.model.text import count
from whyforget.recall import embedding
from whyforget_dashboard.state.study import of_ranking
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import download, expander


def offer_a_policy(view: View, study: Study) -> None:
    """When the default has little to go on, or the agent has its own."""
    if offer := of_ranking(study, suggestion):
        name, reason = offer
        with show.row(wrap=False, gap="small", key="suggestion"):
            st.button(f"Use {name}", type="primary", on_click=view.choose_policy, args=(name,))
            show.text(reason, "note")


def offer_to_fit(view: View, study: Study) -> None:
    """For a memory file that its agent cuts."""
    is_cut = "loaded-whole" in study.ranking.scorer.traits and study.plan().counts["evicted"]
    if is_cut and study.store.format == "markdown":
        draw = partial(show.needs_real_text, "fit the file") if view.mask else partial(_fitted, study)
        expander("Fit the file, so that it loads whole", "fit", draw)


@show.errors()
def _fitted(study: Study) -> None:
    fitted = study.fit()
    show.text(fitted.sentence)
    if fitted.archive_name:
        download("Download the file and its archive", fitted.zipped, "fitted.zip", type="primary")
        show.text("These move, word for word. The rest stays, in the same order.", "note")
        show.table(fitted.moved, own=["why"], columns={"line": 60, "why": 110, "text": 800})


def offer_a_judge(unsure: int) -> None:
    """Call it once on a page. A page judges by words or by the model, and never runs a command."""
    if not unsure or entailment.is_chosen():
        return
    claims = f"the {count(unsure, 'unsure claim')} with a model"
    if entailment.is_available():
        offer_a_model(
            f"Judge {claims}{entailment.cost()}", "judge-model", entailment.MODEL, entailment.prepare
        )
    else:
        st.caption(f'To judge {claims}, install the extra: `pip install ".[judge]"`.')


def can_search_by_meaning() -> bool:
    """If not, it says what to install."""
    if not embedding.is_available():
        st.caption('To search by meaning too, install the extra: `pip install ".[hybrid]"`.')
    return embedding.is_available()


def offer_a_model(label: str, key: str, model: str, prepare: Callable[[Progress], object]) -> None:
    if st.button(label, key=key, help=f"Runs {model} on this machine."):
        with show.errors(), show.progress() as progress:
            prepare(progress)
            st.rerun()
