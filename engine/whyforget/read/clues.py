"""What a file's rows show about how it is written, such as that 25/03/2026 has its day first.

A cluster reads a file in pieces. It pools their clues, so that every piece is read as the whole would be.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

KnownClues = Mapping[str, frozenset[str]]
"""From a question, such as the order of a column's dates, to the clues that bear on it."""


@dataclass(frozen=True)
class Clues:
    """The clues in one piece of a file, and those from its other pieces (`elsewhere`), if it has any."""

    elsewhere: KnownClues = field(default_factory=dict)
    found: dict[str, set[str]] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)

    def note(self, question: str, clues: Iterable[str]) -> None:
        self.found.setdefault(question, set()).update(clues)

    def about(self, question: str, clues: Collection[str]) -> frozenset[str]:
        """These clues and those from elsewhere, for a piece whose reading depends on them."""
        self.note(question, clues)
        self.asked.add(question)
        return self.elsewhere.get(question, frozenset()).union(clues)

    def would_learn_from(self, known: KnownClues) -> bool:
        return any(
            known[each].difference(self.found[each], self.elsewhere.get(each, ())) for each in self.asked
        )


def pooled(known: KnownClues, clues: Clues) -> KnownClues:
    return {**known, **{each: known.get(each, frozenset()) | found for each, found in clues.found.items()}}
