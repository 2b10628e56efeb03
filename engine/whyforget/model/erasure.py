"""What an erasure changes, as its preview lists it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Held:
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
class Touched:
    """What changes in one store."""

    name: str
    snapshots: list[int]
    erased: list[Held]
    quoting: list[Held]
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
    stores: list[Touched]
    """Every store that changes, its own first."""
    elsewhere: list[str]
    """For a whole user, the other stores that hold other memories under that name. Those stay."""
    head: str
    """The ledger's head hash when this was worked out."""
