"""Which search the Ask section uses. Nothing is downloaded without a click."""

import streamlit as st

from whyforget.api.meaning import choose_model, chosen_model
from whyforget.api.study import Study
from whyforget.model.errors import InputError
from whyforget_dashboard.widgets import show


def model_in_use(study: Study, user: str) -> str | None:
    """Offers the model that suits the user's memories, unless it is the one in use."""
    if not study.can_search_by_meaning():
        st.caption('To search by meaning too, install the extra: `pip install ".[hybrid]"`.')
        return None
    chosen, offer = chosen_model(), study.suggested_model(user)
    if chosen is None or (offer.multilingual and chosen != offer.name):
        action = "Search by meaning in other languages" if offer.multilingual else "Search by meaning too"
        cost = "" if offer.is_downloaded else f" (downloads {offer.megabytes} MB once)"
        if st.button(action + cost, key="ask-model", help=f"Runs {offer.name} on this machine."):
            try:
                with show.progress() as progress:
                    choose_model(offer.name, progress)
            except InputError as error:
                show.error(error)
            else:
                st.rerun()
    return chosen
