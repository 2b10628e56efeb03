"""The sign-in page, and the control for signing out."""

import streamlit as st

from whyforget.cli.team import SIGN_IN_HOURS, email_in, is_verified
from whyforget_dashboard.navigation import HOME, PAGES
from whyforget_dashboard.state import identity
from whyforget_dashboard.widgets import show


def door() -> None:
    # Every page's address leads here, so that a shared link asks for sign-in and is not "not found".
    pages = [st.Page(_explain, title="Sign in", url_path=path, default=path == HOME) for path in PAGES]
    st.navigation(pages, position="hidden").run()


def _explain() -> None:
    if (user := identity.claims()) is None:
        show.answer(
            "Sign in to whyforget",
            f"It is open to the people on its team's list, for {SIGN_IN_HOURS} hours at a time.",
        )
        st.button("Sign in", type="primary", on_click=st.login)
        return
    if (email := email_in(user)) is None:
        why = "Your sign-in gave no email address. Sign out and use an account that has one."
    elif user.get("email_verified") is None:
        why = (
            f"{email} is not on the team's list, or your sign-in provider did not say that it is verified. "
            "Ask whoever runs this dashboard to add it, or to set trust_emails."
        )
    elif not is_verified(user):
        why = f"{email} is not verified. Verify it with your sign-in provider, then sign in again."
    else:
        why = f"{email} is not on the team's list. Ask whoever runs this dashboard to add it."
    show.answer("You do not have access", why, "bad")
    st.button("Sign out", on_click=st.logout)


@st.fragment(run_every=5)
def _leave_when_shut_out() -> None:
    if identity.role() is None:
        st.rerun()


def account() -> None:
    may_change = identity.may_change()
    with st.container(key="account"), st.popover("Account" if may_change else "View only", type="tertiary"):
        _leave_when_shut_out()
        show.text(f"Signed in as {email_in(identity.claims() or {})}.")
        show.text(f"You may explore, {'and' if may_change else 'but not'} write to the ledger.", "note")
        st.button("Sign out", on_click=st.logout)
