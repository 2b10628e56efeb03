"""Who is using the page, and what they may do."""

from typing import Any

import streamlit as st

from whyforget import InputError
from whyforget.cli.team import Role, email_in, role_in
from whyforget.workspace.location import local_actor
from whyforget_dashboard.state.view import launch


def claims() -> dict[str, Any] | None:
    """What the provider said of the signed-in user; None before sign-in."""
    return st.user.to_dict() if st.user.get("is_logged_in") is True else None


def role() -> Role | None:
    path = launch().team
    return "change" if path is None else role_in(path, claims() or {})


def may_change() -> bool:
    return role() == "change"


def actor() -> str:
    """The name that the ledger records."""
    # Every write asks for its actor, so this also stops a button drawn before the right was withdrawn.
    name = local_actor() if launch().team is None else email_in(claims() or {})
    if name is None or not may_change():
        raise InputError("The workspace", "you may view it but not change it", "Ask someone who may")
    return name
