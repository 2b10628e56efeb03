"""Who is using the page, and what they may do."""

from typing import Any

import streamlit as st

from whyforget.model.errors import InputError
from whyforget.serving.team import Role, email_in, role_in
from whyforget.workspace.location import local_actor
from whyforget_dashboard.state.view import launch


def is_team() -> bool:
    return launch().team is not None


def claims() -> dict[str, Any] | None:
    """What the provider said of the signed-in user; None before sign-in."""
    return st.user.to_dict() if st.user.get("is_logged_in") is True else None


def role() -> Role | None:
    path = launch().team
    return "change" if path is None else role_in(path, claims() or {})


def actor() -> str:
    """The name that the ledger records."""
    if not is_team():
        return local_actor()
    # Every write asks for its actor, so this also stops a button drawn before the right was withdrawn.
    if not may_change() or (email := email_in(claims() or {})) is None:
        raise InputError("The ledger", "you may not change it", "Ask to be put on the team's change list")
    return email


def may_change() -> bool:
    return role() == "change"
