"""What a store holds, and what is wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from whyforget.health.finding import Finding
from whyforget.health.findings import TITLES
from whyforget.model.notebook import Shown
from whyforget.model.text import count


@dataclass(frozen=True, repr=False)
class Health(Shown):
    """What is wrong with a store, most serious first."""

    findings: list[Finding]
    merge: str | None
    """What merging the duplicates would gain."""
    not_covered: str | None = None
    """A caution, if the checks do not know the store's language."""

    def by_kind(self) -> Iterator[tuple[str, str, list[Finding]]]:
        """Each kind that was found, with its title and its findings."""
        for kind, title in TITLES.items():
            if alike := [finding for finding in self.findings if finding.kind == kind]:
                yield kind, title, alike

    @property
    def sentence(self) -> str:
        if self.not_covered:
            return (
                f"{self._found() if self.findings else 'No findings, but no all-clear.'} {self.not_covered}"
            )
        return self._found()

    def _found(self) -> str:
        if not self.findings:
            return "No health check finds fault with this store."
        worst, *others = (title for _, title, _ in self.by_kind())
        if not others:
            return f"One thing to look at: {worst.lower()}."
        return f"{worst}, and {count(len(others), 'other thing')} to look at."

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        rows = [(finding.kind, finding.message, finding.mend) for finding in self.findings]
        return pl.DataFrame(rows, ["kind", "message", "mend"], orient="row")
