"""The ledger's side of `sync` and `restore`.

A mark is recorded only after it was written. A run that dies in between leaves marks that the ledger
lacks, and the next run records those as `found`.
"""

import hmac
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl

from whyforget.audit import decisions, history, ledger, snapshots, withdrawals
from whyforget.audit.ledger import Entry
from whyforget.audit.tables import StoreRow, stamp
from whyforget.audit.workspace import Workspace
from whyforget.model.events import EVENT
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store

_NO_MARKS = pl.DataFrame(schema={**dict.fromkeys((*IDENTITY, "mark", "was"), pl.String), "asked": pl.Boolean})


def _digest(row: StoreRow, place: str) -> str:
    """An address may name a person, so the chain holds only this."""
    return hmac.digest(row.secret.encode(), os.fsencode(place), "sha256").hex()[:16]


def synced_from(workspace: Workspace, place: str) -> list[str]:
    """The saved stores whose last sync was of this live store."""
    names = []
    for name in workspace.names():
        with workspace.reading(name) as (connection, row):
            syncs = list(withdrawals.facts_of(connection, row, "sync").values())
            names += [name] if syncs and syncs[-1]["source"] == _digest(row, place) else []
    return names


@dataclass(frozen=True)
class Enforcement:
    workspace: Workspace
    name: str
    actor: str
    reason: str

    @property
    def is_saved(self) -> bool:
        return self.name in self.workspace.names()

    def last_snapshot(self) -> Store | None:
        return self.workspace.load(self.name) if self.is_saved else None

    def last_pass_date(self) -> datetime | None:
        if not self.is_saved:
            return None
        with self.workspace.reading(self.name) as (connection, row):
            at = decisions.last_pass(connection, row).get("effective_at")
        return datetime.fromisoformat(at) if at else None

    def as_it_would_load(self, store: Store) -> Store:
        with self.workspace.database.reading() as connection:
            if connection is None:
                return store
            row = StoreRow(key="", name=self.name, secret="")
            if self.name in snapshots.store_names(connection):
                row = snapshots.find_store(connection, self.name, self.workspace.place)
            return snapshots.as_it_would_load(connection, row, store)

    def save_snapshot(self, store: Store, read_at: datetime) -> int:
        """Unless the newest one already has these records and uses. Gives its number."""
        same = self.workspace.holding(replace(store, dated=None), self.name)
        if same and same.snapshot == self.workspace.snapshots(self.name)[-1].number:
            return same.snapshot
        return self.workspace.import_store(
            replace(store, exam=None), self.name, actor=self.actor, reason=self.reason, taken_at=read_at
        ).snapshot

    def standing(self) -> pl.DataFrame:
        """What the ledger says of each memory: `history.marks`, and the status that it `was` given."""
        if not self.is_saved:
            return _NO_MARKS
        with self.workspace.reading(self.name) as (connection, row):
            statuses = history.statuses(connection, row, snapshots.following_to(connection, row))
            return history.marks(connection, row).join(statuses, IDENTITY, "full", coalesce=True)

    def unrecorded(self, observed: pl.DataFrame) -> pl.DataFrame:
        """The `kind` of entry that each memory lacks, given which of them `was_hidden` when read."""
        was_ours = pl.col("asked").fill_null(False) | pl.col("was").eq_missing("kept")
        kind = (
            pl.when("was_hidden")
            .then(pl.lit("hidden"))
            .when(was_ours)
            .then(pl.lit("restored"))
            .otherwise(pl.lit("unmarked"))
        )
        return (
            observed.join(self.standing(), IDENTITY, "left", maintain_order="left")
            .filter(pl.col("was_hidden") != pl.col("mark").eq_missing("hidden"))
            .select(*IDENTITY, kind=kind)
        )

    def knows_by_other_ids(self, observed: pl.DataFrame) -> bool:
        """Whether memories recorded as hidden are gone, while others that it never saw bear the mark."""
        standing = self.standing()
        gone = standing.filter(mark="hidden").join(observed, IDENTITY, "anti")
        return bool(gone.height and observed.filter("was_hidden").join(standing, IDENTITY, "anti").height)

    def record_found(self, unrecorded: pl.DataFrame) -> None:
        self._append(Entry(kind, (scope, id), {"found": True}) for scope, id, kind in unrecorded.iter_rows())

    def record_written(self, kind: str, memories: Iterable[Identity]) -> None:
        self._append(Entry(kind, memory) for memory in memories)

    def record_sync(self, place: str, read_at: datetime, facts: dict[str, Any]) -> None:
        with self.workspace.writing(self.name) as (connection, row):
            facts = facts | {"source": _digest(row, place), "effective_at": stamp(read_at)}
            ledger.append(connection, row, self.actor, [Entry("sync", None, facts, {"reason": self.reason})])

    def record_restore(self, memories: Iterable[Identity | None]) -> None:
        """Before any mark is removed, so that the next run knows whose doing that was. None is all."""
        self._append(Entry("restore", memory, {}, {"reason": self.reason}) for memory in memories)

    def _append(self, entries: Iterable[Entry]) -> None:
        if listed := list(entries):
            with self.workspace.writing(self.name) as (connection, row):
                ledger.append(connection, row, self.actor, listed)


def with_earlier_uses(store: Store, last: Store | None) -> Store:
    """A log may repeat earlier ones, in whole or in part. A use that both have counts once."""
    logs = [each.events.slice(each.recorded).filter(kind="use") for each in (last, store) if each is not None]
    use = (*IDENTITY, "at")
    numbered = pl.concat(log.with_columns(nth=pl.int_range(pl.len()).over(use)) for log in logs)
    uses = numbered.unique([*use, "nth"]).join(store.records.select(IDENTITY), IDENTITY, "semi")
    return replace(
        store,
        events=uses.sort("at", *IDENTITY).select(list(EVENT)),
        uses_logged=store.uses_logged or (last is not None and last.uses_logged),
    )
