"""What the cap buys, and the price and rate that turn tokens into money."""

import streamlit as st

from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_view, popover


def benefit_part(view: View, study: Study) -> None:
    benefit = study.benefit(**view.pricing)
    with st.container(horizontal=True, vertical_alignment="center", border=True, key="benefit"):
        with st.container():
            show.text("What the cap buys: " + " ".join(benefit.sentences))
        if benefit.tokens_per_request:
            popover("In money", "pricing", lambda: _pricing(view))


def _pricing(view: View) -> None:
    for field, label in (("price", "Price of a million prompt tokens"), ("rate", "Requests a day")):
        st.number_input(label, 0.0, value=None, step=1.0, format="%g", **bound_to_view(view, field))
    show.text("" if view.pricing else "Give both to see the money.", "note")
