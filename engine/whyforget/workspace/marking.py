"""The ledger's side of `sync` and `restore`.

A mark is recorded only after it was written. A run that dies in between leaves marks that the ledger
lacks, and the next run records those as `found`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store
from whyforget.read.dating import given
from whyforget.workspace import enforcement, ledger
from whyforget.workspace import entries as history
from whyforget.workspace.following import Following
from whyforget.workspace.ledger import Entry
from whyforget.workspace.location import local_actor
from whyforget.workspace.open_store import check_name
from whyforget.workspace.tables import stamp
from whyforget.workspace.workspace import Workspace

_NO_MARKS = pl.DataFrame(schema={**dict.fromkeys((*IDENTITY, "mark", "was"), pl.String), "asked": pl.Boolean})


@dataclass(frozen=True)
class MarkLedger:
    workspace: Workspace
    name: str
    actor: str = ""
    reason: str = ""

    @classmethod
    def to_write(cls, workspace: Workspace, name: str, actor: str | None, reason: str) -> Self:
        check_name(name)
        return cls(workspace, name, actor or local_actor(), reason)

    @property
    def is_saved(self) -> bool:
        return self.name in self.workspace.names()

    def synced_names(self, place: str) -> list[str]:
        """Those under which a pass has run on this live store."""
        return [name for name, has_synced in self.workspace.names_of(place).items() if has_synced]

    def save_snapshot(self, store: Store) -> int:
        """Of a live store, unless the newest one already has these records and uses. Gives its number."""
        assert store.marks is not None
        same = self.workspace.holding(replace(store, dated=None), self.name)
        if same and same.snapshot == self.workspace.snapshots(self.name)[-1].number:
            return same.snapshot
        store = given(replace(store, exam=None), store.marks.read_at)
        return self.workspace.import_store(store, self.name, actor=self.actor, reason=self.reason).snapshot

    def recorded(self) -> pl.DataFrame:
        """What the ledger says of each memory: `history.marks`, and the status that it `was` given."""
        if not self.is_saved:
            return _NO_MARKS
        with self.workspace.reading(self.name) as saved:
            statuses = history.statuses(saved, Following(saved))
            return history.marks(saved).join(statuses, IDENTITY, "full", coalesce=True)

    def record_found(self, unrecorded: pl.DataFrame) -> None:
        self._append(Entry(kind, (scope, id), {"found": True}) for scope, id, kind in unrecorded.iter_rows())

    def record_written(self, kind: str, memories: Iterable[Identity]) -> None:
        self._append(Entry(kind, memory) for memory in memories)

    def record_held(self, held: pl.DataFrame) -> None:
        rows = held.select(*IDENTITY, "reason").iter_rows()
        self._append(Entry("held", (scope, id), {"value": reason}) for scope, id, reason in rows)

    def record_sync(self, place: str, store: Store, facts: dict[str, Any]) -> None:
        assert store.marks is not None
        with self.workspace.writing(self.name, self.actor, self.reason) as saved:
            facts |= {"source": enforcement.digest(saved, place), "effective_at": stamp(store.marks.read_at)}
            ledger.record(saved, "sync", facts)

    def record_stopped(self, guards: Iterable[Notice]) -> None:
        kinds = [guard.kind for guard in guards]
        with self.workspace.writing(self.name, self.actor, self.reason) as saved:
            ledger.record(saved, "stopped", {"guards": kinds, "value": ", ".join(kinds)})

    def record_restore(self, memories: Iterable[Identity | None]) -> None:
        """Before any mark is removed, so that the next run knows whose doing that was. None is all."""
        self._append(Entry("restore", memory, {}, {"reason": self.reason}) for memory in memories)

    def _append(self, entries: Iterable[Entry]) -> None:
        if listed := list(entries):
            with self.workspace.writing(self.name, self.actor, self.reason) as saved:
                ledger.append(saved, listed)


def unrecorded(recorded: pl.DataFrame, observed: pl.DataFrame) -> pl.DataFrame:
    """The `kind` of entry that each memory lacks, given which of them `was_hidden` when read."""
    was_ours = pl.col("asked").fill_null(False) | pl.col("was").eq_missing("kept")
    removed = pl.when(was_ours).then(pl.lit("restored")).otherwise(pl.lit("unmarked"))
    return (
        observed.select(*IDENTITY, "was_hidden")
        .join(recorded, IDENTITY, "left", maintain_order="left")
        .filter(pl.col("was_hidden") != pl.col("mark").eq_missing("hidden"))
        .select(*IDENTITY, kind=pl.when("was_hidden").then(pl.lit("hidden")).otherwise(removed))
    )


def unmarked(unrecorded: pl.DataFrame) -> tuple[dict[str, str], ...]:
    """Those whose mark something else has removed."""
    return tuple(unrecorded.filter(kind="unmarked").select(IDENTITY).to_dicts())


def has_other_ids(recorded: pl.DataFrame, observed: pl.DataFrame) -> bool:
    """Whether memories recorded as hidden are gone, while others that the ledger never saw bear the mark."""
    gone = recorded.filter(mark="hidden").join(observed, IDENTITY, "anti")
    return bool(gone.height and observed.filter("was_hidden").join(recorded, IDENTITY, "anti").height)
