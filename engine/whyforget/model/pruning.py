"""What pruning a store's old snapshots takes away, as its preview lists it."""

from dataclasses import dataclass, field
from datetime import datetime

from whyforget.model.text import quote
from whyforget.model.times import day


@dataclass(frozen=True, kw_only=True)
class Pruning:
    before: datetime
    snapshots: list[int]
    """The numbers of those that go."""
    passes: list[int]
    """The entries of the passes that can no longer be replayed."""
    versions: int
    """States of memories that no other snapshot holds."""
    memories: int | None
    """Memories that no other snapshot holds in any state. None where ids do not last."""
    spared: list[int]
    """Old enough, but they say which memories the ledger's ids mean."""
    newest: int
    """The store's newest snapshot, which stays however old it is."""
    seq: int | None = field(default=None, compare=False)
    """The ledger's entry; None in a preview, and if there was nothing to prune."""
    freed: bool = field(default=False, compare=False)
    """Whether the database gave the space back. If not, it uses it again itself."""


@dataclass(frozen=True)
class Pruned:
    """The ledger's entry for a snapshot that was pruned."""

    seq: int
    at: datetime
    actor: str

    def __str__(self) -> str:
        return f"pruned on {day(self.at)} by {quote(self.actor)}, as ledger entry {self.seq:,}"
