"""What an erasure or a pruning takes away, as its preview lists it."""

from dataclasses import dataclass, field
from datetime import datetime

from whyforget.model.text import quote
from whyforget.model.times import day


@dataclass(frozen=True)
class TouchedMemory:
    """A memory, with each wording that the records concerned give it."""

    scope: str
    id: str
    wordings: list[str]
    after: list[str]
    """Each wording as it will read, if the memory only loses a quotation."""


@dataclass(frozen=True)
class Remain:
    """A place outside the workspace that holds erased text, and the calls that delete it there."""

    place: str
    holds: str
    calls: tuple[str, ...]

    @property
    def sentence(self) -> str:
        return f"{self.place} {self.holds}. To delete it there:"


@dataclass(frozen=True)
class TouchedStore:
    """What changes in one store."""

    name: str
    snapshots: list[int]
    erased: list[TouchedMemory]
    quoting: list[TouchedMemory]
    questions: list[str]
    documents: list[str]
    """The saved policies and exams that lose a quotation or a question, such as "exam 2"."""
    reasons: list[int]
    """The ledger's entries that lose their reason and labels."""


@dataclass(frozen=True)
class Effects:
    scope: str
    id: str | None
    """None for all of the user's memories."""
    content: str
    memories: int
    copies: int
    """Other memories of this user with the very same text, in any store. They are erased too."""
    derived: list[tuple[str, str]]
    """The id and text of each memory derived from it, directly or not. They stay, without this source."""
    similar: list[tuple[str, str]]
    """Likewise for each that stays with the same characters in it, inside other words or left out."""
    quoting: int
    """Memories that quote it. The quotation becomes "[erased]"."""
    questions: list[str]
    """Saved exam questions about it, which are removed."""
    wordings: list[str]
    """Every wording that it has had, oldest first."""
    stores: list[TouchedStore]
    """Every store that changes, its own first."""
    elsewhere: list[str]
    """For a whole user, the other stores that hold other memories under that name. Those stay."""
    head: str
    """The ledger's head hash when this was worked out."""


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
