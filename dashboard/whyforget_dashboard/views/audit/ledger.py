"""The ledger: what was decided, by whom, and whether the record is whole."""

from collections.abc import Callable
from functools import partial
from typing import cast

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.model.record import IDENTITY
from whyforget.model.text import count
from whyforget.model.times import DAY_LAYOUT
from whyforget.present.sentences import DETAIL, KIND
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.view import View, workspace
from whyforget_dashboard.views.audit import ledger_forms
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_part
from whyforget_dashboard.widgets.mask import redactor

MOST_TO_CHECK = 10_000
"""More entries or records than this would slow every drawing, and are checked on request."""
_REPLAYABLE = ("apply", "kept", "evicted", "faded", "retired")
_UNDOABLE = ("use", "confirm", "pin", "unpin", "retype", "supersede", "sign-off", "withdraw")


def ledger_section(view: View, study: Study) -> None:
    if (name := view.recorded_name) is None or study.saved is None:
        step = "To record decisions, press Save to the workspace."
        show.answer("This store has no ledger yet.", "Exploring writes nothing.", step=step)
        return
    size = partial(study.saved.workspace.log_size, study.saved.name)
    _verdict(f"This store has {count(size(), 'entry')}")
    user = None if view.scope is None else study.scope
    log = cast(Callable[..., pl.DataFrame], partial(study.ledger, user=user))  # a saved store has one
    forms: dict[str, Callable[[], None]] = {
        "Apply the policy": lambda: ledger_forms.apply_form(view, study, name),
        "Record": lambda: ledger_forms.record_form(study, name),
        "Undo": lambda: ledger_forms.undo_form(log(kinds=_UNDOABLE), name),
        "Withdraw a snapshot": lambda: ledger_forms.withdraw_form(name),
        "Replay": lambda: ledger_forms.replay_form(log(kinds=_REPLAYABLE, last=1)),
        "Verify": ledger_forms.verify_form,
        "Erase": lambda: ledger_forms.erase_form(view, study, name),
    }
    if view.mask or not identity.may_change():
        forms = {action: forms[action] for action in ("Replay", "Verify")}
    if view.mask and identity.may_change():
        show.needs_real_text("record, undo, withdraw or erase")
    action = bound_to_part(view, "ledger-action", list(forms), None)
    chosen = st.pills("Action", list(forms), label_visibility="collapsed", **action)
    if chosen in forms:
        with st.container(border=True, key="ledger-form"):
            forms[chosen]()
    texts = study.store.records.select(*IDENTITY, memory="content")
    if not (flaps := study.flapping()).is_empty():
        show.text(f"Flapping: {count(flaps.height, 'memory')} went in and out across passes", "heading")
        flaps = flaps.join(texts, on=IDENTITY, how="left", maintain_order="left")
        show.table(flaps.select("memory", pl.col("statuses").list.join(" → "), *IDENTITY), rows=3)
    _entries(log, size(scope=user), texts)


def _verdict(size: str) -> None:
    """Never cached: an alteration does not move the head."""
    entries, records = workspace().sizes()
    asked, large = st.session_state.get("check-all", False), max(entries, records) > MOST_TO_CHECK
    if entries > MOST_TO_CHECK and not asked:
        detail = f"A ledger this long is checked on request. Head hash: {workspace().head()}"
        show.answer(f"{size}, not yet verified.", detail)
    elif (checked := workspace().verify(content=asked or not large)).ok:
        detail = f"{checked.content} Head hash: {checked.head}"
        show.answer(f"{size}, and the chain verifies.", detail, "good", "Choose an action below.")
    else:
        broken = "saved content was changed" if checked.content_checked else "the chain is broken"
        show.answer(f"{size}, and {broken}.", checked.message, "bad")
    if large:
        st.button("Verify everything now", key="check-all")


def _entries(log: Callable[..., pl.DataFrame], size: int, texts: pl.DataFrame) -> None:
    newest = log(last=show.MOST_ROWS).reverse().join(texts, on=IDENTITY, how="left", maintain_order="left")
    when = pl.col("seq").alias("entry"), pl.col("at").dt.strftime(f"{DAY_LAYOUT} %H:%M").alias("at (UTC)")
    shown = newest.select(*when, "actor", KIND, "memory", DETAIL, "reason", "value", *IDENTITY)
    show.table(shown, own=["detail"], of=size)
    reasons = log(with_reason=True, last=show.MOST_ROWS).reverse().select("seq", "kind", "reason")
    if not reasons.is_empty() and not redactor().on:
        with st.expander("Reasons in full"):
            lines = (f"Entry {seq}, {kind}: {reason}" for seq, kind, reason in reasons.iter_rows())
            st.html("".join(map(show.paragraph, lines)))
    more = " The newest come first; whyforget log lists all." * (size > newest.height)
    show.text(f"A decision is enforced only where an entry of the kind hidden follows it.{more}", "note")
