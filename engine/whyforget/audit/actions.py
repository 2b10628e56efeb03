"""A person's action on one memory, as a ledger entry."""

from datetime import UTC, datetime

from sqlalchemy.engine import Connection

from whyforget.audit import history, ledger, snapshots
from whyforget.audit.ledger import Entry
from whyforget.audit.tables import StoreRow, stamp
from whyforget.model.errors import InputError, choose_from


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
