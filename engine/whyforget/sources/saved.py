"""A store that is saved in the workspace."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from whyforget.analysis.exports import Export, snapshot_export
from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.model.progress import Progress
from whyforget.model.store import Store
from whyforget.sources.source import Source

if TYPE_CHECKING:
    from whyforget.audit.workspace import Workspace


def open_workspace(location: str | Path | None) -> "Workspace":
    from whyforget.audit.workspace import Workspace  # SQLModel is slow to import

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
        return [
            snapshot_export(
                self.workspace.load(self.name, each.number, aligned=self.snapshot is None), each.date.at
            )
            for each in self.workspace.snapshots(self.name)
            if self.snapshot in (None, each.number)
        ]

    def policy(self) -> Policy | None:
        return self.workspace.saved_policy(self.name)
