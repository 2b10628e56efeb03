"""The pages."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from whyforget_dashboard.state.view import View
from whyforget_dashboard.views import audit, choose, compaction, explore, policies, store

# Title, address and the function that draws it. In the order of the work: read, look, decide, answer for it.
PAGES = (
    ("Store", "store", store.page),
    ("Explore", "explore", explore.page),
    ("Choose a cap", "choose", choose.page),
    ("Audit", "audit", audit.page),
    ("Policies", "policies", policies.page),
    ("Compaction", "compaction", compaction.page),
)
HOME = "explore"
SPAN_SCOPES = {"choose", "audit", "store"}
"""Pages that can show every scope at once."""


def spans_scopes(page: StreamlitPage, view: View) -> bool:
    return page.url_path in SPAN_SCOPES or (page.url_path == "policies" and policies.spans_scopes(view))


def shows_transcript(page: StreamlitPage, view: View) -> bool:
    """Then no store, user, policy or date bears on the page."""
    return page.url_path == "compaction" and compaction.is_on_transcript(view)


def _pages() -> dict[str, StreamlitPage]:
    return {
        path: st.Page(draw, title=title, url_path=path, default=path == HOME) for title, path, draw in PAGES
    }


def current_page() -> StreamlitPage:
    return st.navigation(list(_pages().values()), position="top")


def go_to(path: str) -> None:
    st.switch_page(_pages()[path])
