"""A person's action on a memory, a withdrawal or an undo, as a ledger entry."""

from collections.abc import Sequence
from datetime import UTC, datetime

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError, choose_from
from whyforget.model.record import IDENTITY, supersedes_itself
from whyforget.workspace import entries as history
from whyforget.workspace import ledger, snapshots, withdrawals
from whyforget.workspace import withdrawals as prunings
from whyforget.workspace.ledger import Entry
from whyforget.workspace.tables import LEDGER, MEMORY_KEYS, StoreRow, stamp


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


def withdrawal(connection: Connection, store: StoreRow, snapshot: int, reason: str) -> Entry:
    numbers = [row.number for row in snapshots.snapshot_rows(connection, store)]
    if snapshot not in numbers:
        problem = "does not exist"
        if act := prunings.pruned(connection, store.key).get(snapshot):
            problem = f"was {act}"
        elif snapshot in withdrawals.withdrawn(connection, store):
            problem = "is already withdrawn"
        raise InputError(store.name, f"snapshot {snapshot} {problem}", "See `stores` for the numbers")
    if len(numbers) == 1:
        mend = "Import the right export under this name first, then withdraw this one"
        raise InputError(store.name, f"snapshot {snapshot} is all that this store has", mend)
    return Entry("withdraw", None, {"snapshot": snapshot}, {"reason": reason})


def undo(connection: Connection, store: StoreRow, seq: int, reason: str) -> Entry:
    query = sa.select(LEDGER.c.kind, MEMORY_KEYS.c.scope, MEMORY_KEYS.c.memory_id)
    query = query.outerjoin(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key)
    entry = connection.execute(query.where(LEDGER.c.store_key == store.key, LEDGER.c.seq == seq)).first()
    if entry is None or entry.kind not in (*history.ACTIONS, "sign-off", "withdraw"):
        mend = "Choose an action, a sign-off or a withdrawal from `log`. For an import, use `withdraw`"
        mend += "; a decision changes with the next pass"
        raise InputError(store.name, f"entry {seq} cannot be undone", mend)
    if seq in [facts["undoes"] for facts in withdrawals.facts_of(connection, store, "undo").values()]:
        raise InputError(store.name, f"entry {seq} is already undone", "To bring it back, record it again")
    if entry.kind == "withdraw":
        number = withdrawals.facts_of(connection, store, "withdraw")[seq]["snapshot"]
        if act := prunings.pruned(connection, store.key).get(number):
            raise InputError(store.name, f"snapshot {number} was {act}", "Import its export again")
    memory = None if entry.memory_id is None else (entry.scope, entry.memory_id)
    return Entry("undo", memory, {"undoes": seq}, {"reason": reason})
