"""A person's action on one memory, as a ledger entry."""

from collections.abc import Sequence
from datetime import UTC, datetime

import polars as pl
from sqlalchemy.engine import Connection

from whyforget.audit import history, ledger, snapshots
from whyforget.audit.ledger import Entry
from whyforget.audit.tables import StoreRow, stamp
from whyforget.model.errors import InputError, choose_from
from whyforget.model.events import supersedes_itself
from whyforget.model.record import IDENTITY


def entry(
    connection: Connection,
    store: StoreRow,
    kind: str,
    id: str,
    scope: str | None,
    value: str | None,
    at: datetime | None,
    reason: str,
) -> Entry:
    if kind not in history.ACTIONS:
        raise InputError(store.name, f"{kind!r} cannot be recorded", choose_from(kind, history.ACTIONS))
    value = (value or "").strip()
    if kind in ("retype", "supersede") and value in ("", id if kind == "supersede" else ""):
        wanted = "the new type" if kind == "retype" else "the id of another memory, which replaces it"
        raise InputError(store.name, f"{kind} lacks its value", f"Give {wanted}")
    memory = snapshots.identify(connection, store, id, scope)
    facts = {"effective_at": stamp(at or datetime.now(UTC))}
    if kind == "retype":
        facts["value"] = value
    if kind == "supersede":
        successor = snapshots.identify(connection, store, value, memory[0])
        facts["successor"] = ledger.memory_key(store.secret, successor)
        ledger.name_memories(connection, store, {facts["successor"]: successor})
    return Entry(kind, memory, facts, {"reason": reason})


def check_no_circle(connection: Connection, store: StoreRow, entries: Sequence[Entry]) -> None:
    """Memories that supersede each other would all go. The error undoes the entries just appended."""
    if not (superseded := [each.memory for each in entries if each.kind == "supersede" and each.memory]):
        return
    loaded = snapshots.load(connection, store)
    by_source = loaded.records.select(*IDENTITY, value="superseded_by").drop_nulls()
    links = pl.concat([by_source, loaded.events.filter(kind="supersede").select(*IDENTITY, "value")])
    successors = {(scope, id): by for scope, id, by in links.iter_rows()}
    for memory in superseded:
        if supersedes_itself(successors, memory):
            problem = f"{memory[1]!r} already supersedes {successors[memory]!r}, so both would be lost"
            raise InputError(store.name, problem, "Undo that entry first; `log` has its number")
