"""One store of the workspace within one transaction: its rows, its entries, and which snapshots count.

A withdrawn snapshot no longer counts, but stays stored. Of a pruned one, only its number and dates are left.
"""

import hmac
import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError, choose_from
from whyforget.model.previews import Pruned
from whyforget.workspace.tables import (
    ITS_MEMORY,
    LEDGER,
    LISTINGS,
    MEMORY_KEYS,
    SNAPSHOTS,
    STORES,
    Query,
    read_frame,
)

Facts = dict[str, Any]
SnapshotRows = Sequence[sa.Row[Any]]


@dataclass(frozen=True, repr=False)
class OpenStore:
    connection: Connection
    key: str
    name: str
    secret: str
    actor: str = ""
    reason: str = ""
    """Within a write, who makes it and why."""

    def select(self, table: sa.Table, *columns: str, **where: Any) -> Query:
        """Its rows of a table, with these columns or else all."""
        query = sa.select(*table.c[*columns or table.c.keys()]).select_from(table)
        return query.filter_by(store_key=self.key, **where)

    def entries(self, *columns: sa.ColumnElement[Any], every: bool = False) -> Query:
        """The `seq`, `kind`, `scope` and `id` of its entries about a memory, or of `every` entry."""
        columns = MEMORY_KEYS.c.scope, MEMORY_KEYS.c.memory_id.label("id"), *columns
        query = self.select(LEDGER, "seq", "kind").add_columns(*columns)
        return query.join(MEMORY_KEYS, ITS_MEMORY, isouter=every)

    def rows(self, query: Query) -> Sequence[Any]:
        return self.connection.execute(query).all()

    def values(self, query: Query) -> list[Any]:
        return list(self.connection.scalars(query))

    def frame(self, query: Query) -> pl.DataFrame:
        return read_frame(self.connection, query)

    def digest(self, data: bytes) -> str:
        """Keyed, so that nobody without the store's secret can test a guess."""
        return hmac.digest(self.secret.encode(), data, "sha256").hex()

    def facts(self, *kinds: str) -> dict[int, Facts]:
        """Of its entries of these kinds, by number and oldest first, each with its `kind`."""
        query = self.select(LEDGER, "seq", "kind", "facts").where(LEDGER.c.kind.in_(kinds)).order_by("seq")
        return {seq: parsed(facts) | {"kind": kind} for seq, kind, facts in self.rows(query)}

    def undone(self) -> set[int]:
        """The entries that a later one cancelled."""
        return {facts.get("undoes", 0) for facts in self.facts("undo").values()}

    def in_force(self, *kinds: str) -> dict[int, Facts]:
        """`facts`, without the entries that were undone."""
        undone = self.undone()
        return {seq: facts for seq, facts in self.facts(*kinds).items() if seq not in undone}

    def withdrawn(self) -> set[int]:
        """The snapshots' numbers."""
        return {facts.get("snapshot", 0) for facts in self.in_force("withdraw").values()}

    def pruned(self) -> dict[int, Pruned]:
        """By number. A listing that is gone with no entry was not pruned, and `verify` says so."""
        unlisted = SNAPSHOTS.c.id.not_in(sa.select(LISTINGS.c.snapshot_id))
        bare = set(self.values(self.select(SNAPSHOTS, "number").where(unlisted)))
        found: dict[int, Pruned] = {}
        for entry in self.rows(self.select(LEDGER, kind="prune")) if bare else ():
            with suppress(ValueError, TypeError, LookupError):  # it was altered, which its own hash shows
                act = Pruned(entry.seq, datetime.fromisoformat(entry.at), entry.actor)
                found |= dict.fromkeys(bare.intersection(parsed(entry.facts)["snapshots"]), act)
        return found

    def snapshots(self, *, withdrawn: bool = False, pruned: bool = False) -> SnapshotRows:
        """Oldest first, by when they were taken. Those that were `withdrawn` or `pruned` only if asked."""
        gone = {*(() if withdrawn else self.withdrawn()), *(() if pruned else self.pruned())}
        query = self.select(SNAPSHOTS).where(SNAPSHOTS.c.number.not_in(gone))
        return self.rows(query.order_by("taken_at", "number"))


def parsed(facts: str | None) -> Facts:
    """Empty if the entry was mangled, which is for `verify` to report."""
    with suppress(TypeError, ValueError):
        return dict(json.loads(facts or ""))
    return {}


def every_store(connection: Connection | None) -> dict[str, OpenStore]:
    """By name, in order."""
    if connection is None:
        return {}
    rows = sorted(connection.execute(sa.select(STORES)), key=lambda row: row.name)
    return {row.name: OpenStore(connection, *row) for row in rows}


def find_store(connection: Connection | None, name: str, place: str) -> OpenStore:
    if name not in (stores := every_store(connection)):
        mend = choose_from(name, stores) if stores else f"Add one with: whyforget import FILE --name {name}"
        raise InputError(place, f"the workspace has no store {name!r}", mend)
    return stores[name]


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,79}", name) or name != name.strip():
        mend = "Use letters, digits, spaces, dots and dashes"
        raise InputError("`name`", f"{name!r} cannot name a store", mend)


def ensure_store(connection: Connection, name: str) -> OpenStore:
    if name not in every_store(connection):
        connection.execute(STORES.insert().values((secrets.token_hex(8), name, secrets.token_hex(32))))
    return every_store(connection)[name]
