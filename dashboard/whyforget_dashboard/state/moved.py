"""Addresses whose content now stands elsewhere, and where each leads."""

import json
import re
from urllib.parse import urlencode

import streamlit as st

from whyforget_dashboard.state.address import Address
from whyforget_dashboard.state.view import View, launch

# Page and section, to page, section and part.
MOVED: dict[tuple[str, str | None], tuple[str, str | None, str | None]] = {
    ("choose", "Cost"): ("choose", "Answer", "costs"),
    ("compaction", "Which end"): ("compaction", None, "ends"),
    ("policies", "Time"): ("choose", "Time", None),
    ("policies", "What if"): ("", None, "try"),
}


def forward(path: str, address: Address) -> None:
    """To another page. The browser replaces its entry: `st.switch_page` adds one, which would trap Back."""
    page, section, part = MOVED.get((path, address.get("section", [""])[-1]), (path, None, None))
    if page == path:
        return
    wanted = address | {"section": [section] if section else [], "part": [part] if part else []}
    if not (any(address.get("scope", ())) or "user" in address or launch().scope):
        wanted["user"] = ["1"]  # these showed the first user, where their new pages open with every user
    target = json.dumps(f"./{page}?{urlencode(wanted, doseq=True)}")
    st.html(f"<script>location.replace({target})</script>", unsafe_allow_javascript=True)
    st.stop()


def settle(path: str, view: View) -> None:
    """Within a page. A section that only came along from another page is dropped, or it would forward."""
    if moved := MOVED.get((path, view.section)):
        view.section, view.part = moved[1:] if moved[0] == path else (None, None)
    if path == "audit" and re.fullmatch(r"\d{4}-\d\d-\d\d", view.part or ""):  # Ask kept its date there
        view.as_of, view.part = view.part, None
