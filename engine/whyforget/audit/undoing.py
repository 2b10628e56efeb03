"""The entries that set something aside without deleting it: a withdrawal, and an undo."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import history, prunings, snapshots, withdrawals
from whyforget.audit.ledger import Entry
from whyforget.audit.tables import LEDGER, MEMORY_KEYS, StoreRow
from whyforget.model.errors import InputError


def withdrawal(connection: Connection, store: StoreRow, snapshot: int, reason: str) -> Entry:
    standing = [row.number for row in snapshots.snapshot_rows(connection, store)]
    if snapshot not in standing:
        problem = "does not exist"
        if act := prunings.pruned(connection, store.key).get(snapshot):
            problem = f"was {act}"
        elif snapshot in withdrawals.withdrawn(connection, store):
            problem = "is already withdrawn"
        raise InputError(store.name, f"snapshot {snapshot} {problem}", "See `stores` for the numbers")
    if len(standing) == 1:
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
