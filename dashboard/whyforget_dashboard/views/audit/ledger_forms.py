"""The forms that add to the ledger, check it, or erase a memory."""

from typing import Any

import polars as pl
import streamlit as st

from whyforget import InputError, Study
from whyforget.audit import case_of
from whyforget.enforcement.saving import catch_up
from whyforget.model.record import IDENTITY
from whyforget.model.text import count, join_and, mentions, one_line
from whyforget.model.times import day
from whyforget.present.sentences import changes, erasure_headline
from whyforget_dashboard.state.recorded import form
from whyforget_dashboard.state.view import View, workspace
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import ERASURES_SEEN, select
from whyforget_dashboard.widgets.mask import redactor

MOST_CHOICES = 200
_KINDS: dict[str, Any] = {
    "A use": "use",
    "A confirmation": "confirm",
    "Pin": "pin",
    "Unpin": "unpin",
    "A change of type": "retype",
    "Supersession": "supersede",
}


def _reason_given(key: str) -> str:
    if not (reason := str(st.session_state[key]).strip()):
        raise InputError("Reason", "it is empty, so nothing was recorded", "Say why, for the ledger")
    return reason


def apply_form(view: View, study: Study, name: str) -> None:
    policy, scope = study.policy, study.scope if view.scope is not None else None

    def apply(actor: str) -> str:
        reason = st.session_state["apply-reason"].strip()
        as_of = "now" if st.session_state["apply-now"] else study.as_of
        catch_up(study, actor=actor)
        applied = workspace().apply(
            name, policy, actor=actor, as_of=as_of, scope=scope, infer=view.infer, reason=reason
        )
        changes = [f"{number:,} {status}" for status, number in applied.changes.items() if number]
        return f"Recorded {join_and(changes)}." if changes else "No status changed."

    where = "every user" if scope is None else f"user {scope}"
    cap = policy.cap_label
    show.text(f"Record each change of status under policy {policy.name} at {cap}, for {where}.")
    with form("apply", "Apply and record", apply):
        st.text_input("Reason", key="apply-reason")
        st.checkbox("As of now, not the date in view", key="apply-now")


def undo_form(undoable: pl.DataFrame, name: str) -> None:
    entries = undoable.filter(~pl.col("undone")).reverse()
    if entries.is_empty():
        show.text("There is nothing to undo yet.")
        return
    labels = {
        seq: one_line(f"{seq}: {kind} {id or f'of snapshot {snapshot}' * bool(snapshot)} by {actor}")
        for seq, kind, id, snapshot, actor in entries["seq", "kind", "id", "snapshot", "actor"].rows()
    }

    def undo(actor: str) -> str:
        seq = st.session_state["undo-entry"]
        cautions = [notice.message for notice in workspace().enforcement(name).if_undone(seq)]
        later = workspace().undo(name, seq, actor=actor, reason=_reason_given("undo-reason"))
        return " ".join([f"Entry {later} undoes entry {seq}. Both stay in the ledger.", *cautions])

    with form("undo", "Undo the entry", undo):
        select("Entry", labels, key="undo-entry")
        st.text_input("Reason", key="undo-reason")


def withdraw_form(name: str) -> None:
    labels = {
        each.number: (
            f"{each.number}: export of {each.date.when}, {count(each.memories, 'memory')},"
            f" saved {day(each.imported_at)} at {each.imported_at:%H:%M:%S} UTC"
        )
        for each in workspace().snapshots(name)
    }
    if len(labels) == 1:
        show.text("This is the only snapshot. Save the right export under this name, then withdraw this one.")
        return

    def withdraw(actor: str) -> str:
        if (number := st.session_state["withdraw-snapshot"]) is None:
            raise InputError("Snapshot", "none is chosen, so nothing was withdrawn", "Choose one")
        seq = workspace().withdraw(name, number, actor=actor, reason=_reason_given("withdraw-reason"))
        newest = workspace().snapshots(name)[-1].number
        return f"Entry {seq} withdraws snapshot {number}. The store is snapshot {newest}."

    show.text("Its exam and its passes are set aside with it. Nothing is deleted, and Undo brings it back.")
    with form("withdraw", "Withdraw it", withdraw):
        select("Snapshot", labels, index=None, key="withdraw-snapshot", width=660)
        st.text_input("Reason", key="withdraw-reason")


def replay_form(decisions: pl.DataFrame) -> None:
    if decisions.is_empty():
        show.text("No decision is recorded yet. Apply the policy first.")
        return
    with form("replay", "Replay the decision"):
        seq = st.number_input("Entry", 1, value=int(decisions["seq"][-1]), width=200)
    if st.session_state["replay"]:
        with show.errors():
            show.text(workspace().replay(seq).message, "heading")


def verify_form() -> None:
    show.text("Only a head hash kept elsewhere, as in a report, catches a chain cut off or rewritten.")
    with form("verify", "Verify against it"):
        head = st.text_input("Head hash").strip()
    if st.session_state["verify"]:
        with show.errors():
            if not head:
                raise InputError("Head hash", "it is empty", "Paste the one printed in a report")
            show.text(workspace().verify(head).message, "heading")


def _choose_memory(label: str, records: pl.DataFrame, key: str) -> tuple[str, str] | None:
    """A memory's scope and id."""
    # A browser keeps a choice for as long as its key lasts, even one that is no longer offered.
    key = f"{key}-{st.session_state.get(ERASURES_SEEN)}"
    with st.container(horizontal=True):
        narrow = f"Words or id, to narrow {records.height:,}"
        if records.height > MOST_CHOICES and (words := st.text_input(narrow, key=f"{key}-words", width=260)):
            records = records.filter(mentions(pl.col("content"), [words]) | (pl.col("id") == words.strip()))
        several = records["scope"].n_unique() > 1
        rows = records.head(MOST_CHOICES).select(*IDENTITY, "content").iter_rows()
        choices = {
            f"{redactor().text(content, 90)} ({f'{scope}, ' if several else ''}{id})": (scope, id)
            for scope, id, content in rows
        }
        chosen = st.selectbox(label, list(choices), index=None, placeholder="Type to search", key=key)
    if chosen is None or chosen not in choices:
        return None
    scope, id = choices[chosen]
    show.in_full(records.filter(scope=scope, id=id)["content"][0], 90)
    return scope, id


def record_form(study: Study, name: str) -> None:
    records = study.ranking.memories
    if (memory := _choose_memory("Memory", records, "record-memory")) is None:
        return
    scope, id = memory
    kind = _KINDS[st.radio("What to record", list(_KINDS), horizontal=True)]
    value = None
    if kind == "retype":
        value = st.selectbox("New type", list(study.policy.half_life_days), accept_new_options=True)
    elif kind == "supersede":
        others = records.filter(pl.col("scope") == scope, pl.col("id") != id)
        if (successor := _choose_memory("Superseded by", others, "record-successor")) is None:
            return
        value = successor[1]

    def record(actor: str) -> str:
        reason = _reason_given("record-reason")
        catch_up(study, actor=actor)
        seq = workspace().record(name, kind, id, actor=actor, scope=scope, reason=reason, value=value)
        return (
            f"Recorded as entry {seq}. It counts on the store's date. Apply the policy to record its effect."
        )

    with form("record", "Record it", record):
        st.text_input("Reason", key="record-reason")


def erase_form(view: View, study: Study, name: str) -> None:
    # A memory that has gone from the newest snapshot still has its text in the earlier ones.
    runs = case_of(study).runs.select(*IDENTITY, "content")
    records = runs.unique(IDENTITY, keep="last", maintain_order=True)
    users = sorted(filter(None, {*records["scope"], *study.store.known_users}))
    amounts = "One memory", "All of one user"
    if users and st.radio("What to erase", amounts, horizontal=True) != "One memory":
        key = f"erase-user-{st.session_state.get(ERASURES_SEEN)}"
        if user := st.selectbox("User to erase", users, index=None, key=key):
            erase_memory(name, user, None)
        return
    if view.scope is not None:
        records = records.filter(scope=study.scope)
    if records.is_empty():
        show.text("Every memory of this store has been erased.")
    elif memory := _choose_memory("Memory to erase", records, "erase-memory"):
        erase_memory(name, *memory)


def erase_memory(name: str, scope: str, id: str | None) -> None:
    memory = scope, id
    effects = workspace().erasure_effects(name, id, scope=scope)
    show.text(erasure_headline(effects), "heading")
    quoting = list(dict.fromkeys(each.id for store in effects.stores for each in store.quoting))
    key = f"erase-leave {memory!r} {effects.head}"
    leave = st.multiselect("Memories that keep their quotation", quoting, key=key) if quoting else []
    effects = workspace().erasure_effects(name, id, scope=scope, leave=leave) if leave else effects
    names = dict.fromkeys(["store", "change", "content"], pl.String)
    show.table(pl.DataFrame(list(changes(effects)), names, orient="row"), rows=6)
    show.text("Erasure cannot be undone. It cannot reach source files, downloaded reports or backups.")
    sure = f"erase-sure {memory!r} {leave!r} {effects.head}"  # another preview needs another tick

    def erase(actor: str) -> str:
        reason = _reason_given("erase-reason")
        if not st.session_state.get(sure):
            raise InputError("Erase", "it was not confirmed, so nothing was erased", "Tick the box first")
        workspace().erase(name, id, actor=actor, reason=reason, scope=scope, leave=leave, shown=effects)
        left = [each for store in effects.stores for each in workspace().remains(store.name)]
        done = "The user was erased." if id is None else "The memory was erased."
        return " ".join([done, *(f"{each.sentence} {'; '.join(each.calls)}" for each in left)])

    with form("erase", "Erase for good", erase):
        st.text_input("Reason", key="erase-reason")
        st.checkbox("I understand that this is permanent", key=sure)
