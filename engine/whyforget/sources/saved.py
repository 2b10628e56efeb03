"""A store that is saved in the workspace."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyforget.claims.judge import Judge
from whyforget.history.case import Case
from whyforget.history.diff import Diff, diff
from whyforget.history.exports import Export, in_order, without_gaps
from whyforget.model.enforcement import Enforcement, Setup
from whyforget.model.errors import InputError, Progress, choose_from
from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.read.dating import given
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
        listed = self.workspace.snapshots(self.name)
        return [self._export(each) for each in listed if self.snapshot in (None, each.number)]

    def _export(self, snapshot: "Snapshot") -> Export:
        """Beside the other snapshots, each memory has its id in the newest one that holds it."""
        from whyforget.workspace.following import Following
        from whyforget.workspace.snapshots import load

        def store() -> Store:
            with self.workspace.reading(self.name) as saved:
                held = load(saved, snapshot.number)
                return without_gaps(held if self.snapshot else Following(saved).store(held, snapshot.number))

        return Export(store, snapshot.date)

    def case(self, store: Store, ledger: Callable[..., Any], prepare: Callable[[Store], Store]) -> Case:
        """Of its snapshots. If the `store` in hand is the live one, that is the newest export."""
        from whyforget.workspace.snapshots import described
        from whyforget.workspace.versions import SavedCase

        if self.snapshot is not None:
            return Case(self.exports(), ledger, prepare)
        with self.workspace.reading(self.name) as saved:
            rows, exports = saved.snapshots(), list(map(self._export, described(saved)))
        if (listed := store.as_listed) is not None and listed.marks is not None:
            now = given(store, listed.marks.read_at)
            exports.append(Export(without_gaps(now), now.export_date))
        return SavedCase(exports, ledger, prepare, partial(self.workspace.reading, self.name), rows)

    def withdrawn(self) -> Iterator[Store]:
        for snapshot in self.workspace.snapshots(self.name, withdrawn=True):
            if snapshot.withdrawn:
                yield self.workspace.load(self.name, snapshot.number, withdrawn=True)

    def policy(self) -> Policy | None:
        return self.workspace.saved_policy(self.name)

    def remembered_log(self) -> Setup:
        return self.enforcement().setup if self.snapshot is None else Setup()

    def enforcement(self) -> Enforcement:
        return self.workspace.enforcement(self.name)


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
        mend = "Name mem0's history.db, or leave out `history`"
        raise InputError(known.name, "this is not a mem0 history", mend)
    erased: set[str] = set()
    for place, source in enumerate((old, new)):
        if isinstance(source, Saved):
            stores[place] = without_gaps(stores[place])
            erased.update(source.workspace.log(source.name, kinds=["erase"])["scope"])
    earlier, later = in_order(stores, known)
    return diff(earlier, later, scope, erased, judge, progress)
