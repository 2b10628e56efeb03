"""Which snapshots were pruned. Each keeps its row and its number, and has lost its listing."""

import json
from contextlib import suppress
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit.tables import LEDGER, LISTINGS, SNAPSHOTS
from whyforget.model.pruning import Pruned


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
