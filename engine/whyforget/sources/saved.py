"""A store that is saved in the workspace."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from whyforget.history.case import Case
from whyforget.history.exports import Export, snapshot_export
from whyforget.model.enforcement import Enforcement, Setup
from whyforget.model.errors import InputError, Progress
from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.model.times import ExportDate
from whyforget.sources.source import Source

if TYPE_CHECKING:
    from whyforget.workspace.snapshots import Snapshot
    from whyforget.workspace.workspace import Workspace


def open_workspace(location: str | Path | None) -> "Workspace":
    from whyforget.workspace.workspace import Workspace  # SQLModel is slow to import

    return Workspace(location)


@dataclass(frozen=True)
class Saved(Source):
    workspace: "Workspace"
    name: str
    snapshot: int | None = None
    """None for the newest."""

    @classmethod
    def named(cls, written: str, workspace: "Workspace") -> "Saved":
        """NAME, or NAME@SNAPSHOT."""
        name, _, number = written.partition("@")
        if number and not (number.isascii() and number.isdigit()):
            raise InputError(written, f"{number!r} is not a snapshot's number", f"Write it as {name}@1")
        return cls(workspace, name, int(number) if number else None)

    def names(self) -> tuple[str, ...]:
        return (f"workspace:{self.name}" + ("" if self.snapshot is None else f"@{self.snapshot}"),)

    def version(self) -> Hashable:
        return self.workspace.place, self.names(), self.workspace.head()  # every write moves the head

    def read(self, progress: Progress | None = None) -> Store:
        return self.workspace.load(self.name, self.snapshot)

    def exports(self) -> list[Export]:
        return [export.loaded for export in self.unloaded_exports()]

    def unloaded_exports(self) -> list["UnloadedExport"]:
        listed = self.workspace.snapshots(self.name)
        return [UnloadedExport(self, each) for each in listed if self.snapshot in (None, each.number)]

    def case(
        self, ledger: Callable[..., pl.DataFrame] | None, prepare: Callable[[Store], Store], *now: Export
    ) -> Case:
        """Of all its snapshots, and of its live store as it is `now`."""
        from whyforget.workspace import snapshots
        from whyforget.workspace.saved_case import SavedCase

        with self.workspace.reading(self.name) as (connection, row):
            standing = snapshots.snapshot_rows(connection, row)
            described = {each.number: each for each in snapshots.described(connection, row)}
        exports = [UnloadedExport(self, described[each.number]) for each in standing]
        return SavedCase(
            [*exports, *now], ledger, prepare, workspace=self.workspace, name=self.name, standing=standing
        )

    def policy(self) -> Policy | None:
        return self.workspace.saved_policy(self.name)

    def remembered_log(self) -> Setup:
        return self.enforcement().setup if self.snapshot is None else Setup()

    def enforcement(self) -> Enforcement:
        return self.workspace.enforcement(self.name)


class UnloadedExport(Export):
    """A snapshot, whose memories are loaded only if its `store` is asked for."""

    _saved: Saved
    _snapshot: "Snapshot"

    def __init__(self, saved: Saved, snapshot: "Snapshot") -> None:
        vars(self).update(
            _saved=saved, _snapshot=snapshot, taken_at=snapshot.date.at, estimated=snapshot.estimated
        )

    @cached_property
    def loaded(self) -> Export:
        saved = self._saved
        store = saved.workspace.load(saved.name, self._snapshot.number, aligned=saved.snapshot is None)
        return snapshot_export(store, self.taken_at)

    @property
    def store(self) -> Store:
        return self.loaded.store

    @property
    def date(self) -> ExportDate:
        return self._snapshot.date
