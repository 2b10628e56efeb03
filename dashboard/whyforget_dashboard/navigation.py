"""The pages."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from whyforget_dashboard.state.view import View
from whyforget_dashboard.views import audit, choose, compaction, explore, policies, store

# By address, in the order of the work: read, look, decide, answer for it.
PAGES = {
    "store": ("Store", store.page),
    "explore": ("Explore", explore.page),
    "choose": ("Choose a cap", choose.page),
    "audit": ("Audit", audit.page),
    "policies": ("Policies", policies.page),
    "compaction": ("Compaction", compaction.page),
}
HOME = "explore"


def spans_scopes(page: str, view: View) -> bool:
    """The page can show every user at once."""
    return page in ("choose", "audit", "store") or (page == "policies" and policies.spans_scopes(view))


def shows_transcript(page: str, view: View) -> bool:
    """Then no store, user, policy or date bears on the page."""
    return page == "compaction" and compaction.is_on_transcript(view)


def streamlit_page(path: str) -> StreamlitPage:
    return st.Page(PAGES[path][1], title=PAGES[path][0], url_path=path, default=path == HOME)


def go_to(path: str) -> None:
    st.switch_page(streamlit_page(path))
