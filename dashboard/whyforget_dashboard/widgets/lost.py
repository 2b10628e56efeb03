"""Says what the view at an address held that this tab does not."""

import streamlit as st

from whyforget_dashboard.state.address import trail
from whyforget_dashboard.state.study import store_choices
from whyforget_dashboard.state.view import Uploaded, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import uploader
from whyforget_dashboard.widgets.how_read import how_read_panel
from whyforget_dashboard.widgets.opening import read_pending

_KEEP_POLICY = "download the policy and load it with Open a file"
# By its name in the address: what it was, and how to keep it.
_UNSAVED = {
    "topics": ("protected topics", _KEEP_POLICY),
    "words": ("protected words", _KEEP_POLICY),
    "always": ("topics that are always recalled", _KEEP_POLICY),
    "exam": ("a built or uploaded exam", "download the exam or Save to the workspace"),
    "log": ("an uploaded log", "start whyforget with --log"),
    "what-ifs": ("what-ifs", ""),
    "filter": ("Recall's topic filter", ""),
}


def say_what_is_missing() -> None:
    missing = [entry for name, entry in _UNSAVED.items() if name in trail().lost]
    # The container is always there, so that the page under it keeps its place.
    with st.container():
        if not missing:
            return
        things = ", ".join(thing for thing, _ in missing)
        mends = "; ".join(dict.fromkeys(mend for _, mend in missing if mend))
        with st.container(horizontal=True, vertical_alignment="center", key="lost"):
            st.html(
                f'<p class="wf-error" role="alert"><b>This is not the same view. Missing: {things}.</b> '
                "An address cannot hold that, so the figures below may differ. "
                f"{f'Next time, {mends}.' if mends else ''}</p>"
            )
            st.button("Go on without", on_click=trail().give_up)


def ask_for_the_store(view: View) -> None:
    """In place of the page, whose figures would be another store's."""
    show.answer(
        "The uploaded store is not open in this tab.",
        "An upload does not outlast a refresh or a restart of the server. Upload it again to get this view "
        "back, then press Save to the workspace to keep it.",
        "loss",
    )
    uploader("Store files", lambda files: setattr(view, "pending", Uploaded(tuple(files))), several=True)
    read_pending(view)
    if view.upload:
        st.rerun()
    how_read_panel(view)
    st.button(f"Open {store_choices(view).get(view.store, 'the sample')} instead", on_click=trail().give_up)
