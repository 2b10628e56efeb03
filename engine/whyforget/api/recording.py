"""Saving a study to the workspace."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.model.text import cap_label

if TYPE_CHECKING:
    from whyforget.workspace.workspace import Imported, Workspace


@dataclass(frozen=True)
class Written:
    snapshots: tuple["Imported", ...]
    sentence: str
    note: str = ""
    """That the order of the snapshots is a guess, if it is."""


def _described(policy: Policy) -> str:
    return f"{policy.name} at {cap_label(policy.cap, policy.unit)}"


def _newest(name: str, workspace: "Workspace") -> Store | None:
    """The newest snapshot that still holds a memory."""
    held = [each for each in workspace.snapshots(name) if each.memories] if name in workspace.names() else []
    return workspace.load(name, held[-1].number) if held else None


def _placed(
    stores: list[Store], name: str, workspace: "Workspace", is_newest: bool
) -> list[tuple[Store, "Imported | None", int | None]]:
    """Each export, with the snapshot that it already is, and the snapshot that it must come before."""
    held = workspace.snapshots(name) if stores and name in workspace.names() else []
    placed: list[tuple[Store, Imported | None, int | None]] = []
    limit = len(held)
    for store in reversed(stores):
        same = workspace.holding(store, name, is_newest=is_newest and not placed)
        date = store.export_date
        later = [n for n, each in enumerate(held) if date.at and each.date.at and each.date.at > date.at]
        if same:
            limit = min(limit, [each.number for each in held].index(same.snapshot))
        elif date.known:
            limit = min([limit, *later])
        if held and not (same or is_newest or placed):
            limit = min([len(held) - 1, *later])
        placed.append((store, same, held[limit].number if limit < len(held) else None))
    return placed[::-1]
