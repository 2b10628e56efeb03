"""Mask: this tab's redactor, which everything drawn goes through."""

import secrets
from collections.abc import Hashable
from hashlib import sha256

import streamlit as st

from whyforget import Exam, Store
from whyforget.present.redactor import PLAIN, Redactor

_REDACTOR, _SALT = "redactor", "mask salt"


def apply(store: Store | None, exam: Exam | None = None) -> None:
    """Mask what is drawn from here on, or with no store stop. Placeholders last as long as the store does."""
    held = redactor()
    is_another_part = store is not None and store.is_partial and store is not held.store
    if store is None or held.store is None or held.store.fingerprint != store.fingerprint or is_another_part:
        st.session_state[_REDACTOR], st.session_state[_SALT] = Redactor(store), secrets.token_hex(16)
    redactor().exam = exam


def placeholders() -> dict[str, object]:
    """To put back into the session after the tour, so that they keep their numbers."""
    return {name: st.session_state.get(name) for name in (_REDACTOR, _SALT) if name in st.session_state}


def redactor() -> Redactor:
    held: Redactor = st.session_state.get(_REDACTOR, PLAIN)
    return held


def key(name: Hashable) -> str:
    """For a widget: it changes with the mask, and gives nothing away while masked."""
    return sha256(f"{st.session_state[_SALT]}{name}".encode()).hexdigest() if redactor().on else str(name)
