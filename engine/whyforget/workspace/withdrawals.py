"""Snapshots that no longer count: withdrawn ones, which stay stored, and pruned ones, which do not."""

import json
from contextlib import suppress
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.previews import Pruned
from whyforget.workspace.tables import LEDGER, LISTINGS, SNAPSHOTS, StoreRow


def facts_of(connection: Connection, store: StoreRow, *kinds: str) -> dict[int, dict[str, Any]]:
    """By entry, oldest first."""
    query = sa.select(LEDGER.c.seq, LEDGER.c.facts).where(
        LEDGER.c.store_key == store.key, LEDGER.c.kind.in_(kinds)
    )
    return {row.seq: json.loads(row.facts) for row in connection.execute(query.order_by(LEDGER.c.seq))}


def withdrawn(connection: Connection, store: StoreRow) -> set[int]:
    """The snapshots' numbers."""
    entries = facts_of(connection, store, "withdraw", "undo")
    undone = {facts.get("undoes") for facts in entries.values()}
    return {facts["snapshot"] for seq, facts in entries.items() if "snapshot" in facts and seq not in undone}


def exams(connection: Connection, store: StoreRow) -> set[int]:
    """The versions that came with a withdrawn snapshot, and with nothing that stands."""
    if not (gone := withdrawn(connection, store)):
        return set()
    came, valid = set(), set()
    for facts in facts_of(connection, store, "import", "save").values():
        if facts.get("snapshot") in gone:
            came |= {version for _, kind, version, _ in facts.get("seals", []) if kind == "exam"}
        else:
            valid.add(facts.get("exam_version"))
    return came - valid


def spans(connection: Connection, store: StoreRow) -> list[tuple[int, int]]:
    """The first and last entry from each pass on a withdrawn snapshot up to the store's next pass."""
    gone = withdrawn(connection, store)
    made = facts_of(connection, store, "apply") if gone else {}
    pairs = zip(made, [*list(made)[1:], 2**31], strict=False)
    return [(seq, end - 1) for seq, end in pairs if made[seq]["snapshot"] in gone]


def passes(connection: Connection, store: StoreRow) -> sa.ColumnElement[bool]:
    """Picks the entries in `spans`."""
    return sa.or_(sa.false(), *(LEDGER.c.seq.between(*span) for span in spans(connection, store)))


def pruned(connection: Connection, store_key: str) -> dict[int, Pruned]:
    """By number. A listing that is gone with no entry was not pruned, and `verify` says so."""
    query = sa.select(SNAPSHOTS.c.number).filter_by(store_key=store_key)
    bare = set(connection.scalars(query.where(SNAPSHOTS.c.id.not_in(sa.select(LISTINGS.c.snapshot_id)))))
    found: dict[int, Pruned] = {}
    entries = sa.select(LEDGER).filter_by(store_key=store_key, kind="prune")
    for entry in connection.execute(entries).all() if bare else ():
        with suppress(ValueError, TypeError, LookupError):  # that entry was altered, which its own hash shows
            act = Pruned(entry.seq, datetime.fromisoformat(entry.at), entry.actor)
            found |= dict.fromkeys(bare.intersection(json.loads(entry.facts)["snapshots"]), act)
    return found
