"""A store that is saved in the workspace."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyforget.claims.judge import Judge
from whyforget.history.case import Case
from whyforget.history.diff import Diff, diff
from whyforget.history.exports import Export, in_order, snapshot_export
from whyforget.model.enforcement import Enforcement, Setup
from whyforget.model.errors import InputError, Progress, choose_from
from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.model.times import ExportDate
from whyforget.read.registry import traits_of
from whyforget.sources.source import Source

if TYPE_CHECKING:
    from whyforget.workspace.snapshots import Snapshot
    from whyforget.workspace.workspace import Workspace


def open_workspace(location: "str | Path | Workspace | None") -> "Workspace":
    from whyforget.workspace.workspace import Workspace  # SQLModel is slow to import

    return location if isinstance(location, Workspace) else Workspace(location)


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

    def case(self, ledger: Callable[..., Any], prepare: Callable[[Store], Store], *now: Export) -> Case:
        """Of all its snapshots, and of its live store as it is `now`."""
        from whyforget.workspace import snapshots
        from whyforget.workspace.saved_case import SavedCase

        with self.workspace.reading(self.name) as (connection, row):
            rows = snapshots.snapshot_rows(connection, row)
            described = {each.number: each for each in snapshots.described(connection, row)}
        exports = [UnloadedExport(self, described[each.number]) for each in rows]
        return SavedCase(
            [*exports, *now], ledger, prepare, workspace=self.workspace, name=self.name, snapshots=rows
        )

    def withdrawn(self) -> Iterator[Store]:
        for snapshot in self.workspace.snapshots(self.name, withdrawn=True):
            if snapshot.withdrawn:
                yield self.workspace.load(self.name, snapshot.number, withdrawn=True)

    def erased_users(self) -> set[str]:
        """Those of whom any memory was erased."""
        return set(self.workspace.log(self.name, kinds=["erase"])["scope"])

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


def changes_between(
    old: Source,
    new: Source,
    history: Source | None,
    scope: str | None,
    judge: Judge,
    progress: Progress | None = None,
) -> Diff:
    """Two exports or snapshots in the order given, with the source system's own history if there is one."""
    stores, known = [old.read_or_empty(), new.read_or_empty()], None if history is None else history.read()
    if not any(stores):
        old.read()  # says why there is nothing to compare
    scopes = stores[0].scopes | stores[1].scopes
    if scope is not None and scope not in scopes:
        raise InputError("`scope`", f"neither export has a user {scope!r}", choose_from(scope, scopes))
    if known is not None and not traits_of(known.format).is_history:
        raise InputError(
            known.name, "this is not a mem0 history", "Name mem0's history.db, or leave out `history`"
        )
    exports, erased = in_order(stores, known), set()
    for place, source in enumerate((old, new)):
        if isinstance(source, Saved):
            export = exports[place]
            exports[place] = snapshot_export(export.listed or export.store, export.taken_at, export.history)
            erased |= source.erased_users()
    return diff(exports[0], exports[1], scope=scope, erased=erased, judge=judge, progress=progress)
