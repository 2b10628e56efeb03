"""What an erasure changes, as its preview lists it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Held:
    """A memory, with each wording that the records concerned give it."""

    scope: str
    id: str
    wordings: list[str]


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
    id: str
    content: str
    copies: int
    """Other memories of this user with the very same text, in any store. They are erased too."""
    derived: list[tuple[str, str]]
    """The id and text of each memory derived from it, directly or not. They stay, without this source."""
    quoting: int
    """Memories that quote it. The quotation becomes "[erased]"."""
    questions: list[str]
    """Saved exam questions about it, which are removed."""
    wordings: list[str]
    """Every wording that it has had, oldest first."""
    stores: list[Touched]
    """Every store that changes, its own first."""
    head: str
    """The ledger's head hash when this was worked out."""
