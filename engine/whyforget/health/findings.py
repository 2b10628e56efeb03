"""What can be wrong with a store, and the result that lists it."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from whyforget.model.notebook import Shown
from whyforget.model.text import count, join_and, quote

MOST_NAMED = 3
TITLES = {
    "secret": "Secrets",
    "safety": "Safety facts at risk",
    "cut-rule": "Rules that are not loaded",
    "failed-summary": "Failed summaries",
    "conflict": "Memories that conflict",
    "fading-rule": "Rules that fade",
    "mostly-faded": "Memories that have mostly faded",
    "important": "Important memories at risk",
    "new-evicted": "New memories that get no chance",
    "ceiling": "Strengths at the ceiling",
    "index": "An index that disagrees with its files",
    "over-limit": "Blocks at their limit",
    "stale-date": "Dates that have passed",
    "duplicate": "Duplicates",
    "near-duplicate": "Near-duplicates",
    "missing-sources": "Missing sources",
    "tie": "Ties across the cut",
    "only-ties": "A ranking that is all ties",
    "only-age": "A ranking that goes by age alone",
    "safety-suggestion": "Suggested safety facts",
}
"""Every kind of finding, most serious first."""


@dataclass(frozen=True)
class Finding:
    kind: str
    ids: tuple[str, ...]
    """Where some should give way to another, as in a conflict or among copies, that one comes first."""
    message: str
    """It quotes memories, so it is untrusted text."""
    mend: str
    scope: str | None
    """None when it spans scopes."""
    rows: tuple[int, ...]
    """The `row` in `plan.memories` of each of `ids`; none if only an earlier export has them."""
    sure: bool = True
    """Otherwise its message says "possibly"."""

    @property
    def poor_rows(self) -> tuple[int, ...]:
        """Those that are surely stale, outdated or said again by another."""
        if not self.sure or self.kind not in ("stale-date", "conflict", "duplicate", "near-duplicate"):
            return ()
        return self.rows if self.kind == "stale-date" else self.rows[1:]


def finding_of(kind: str, memories: pl.DataFrame, message: str, mend: str) -> Finding:
    """One finding about all of these memories."""
    scope = memories["scope"][0] if memories["scope"].n_unique() == 1 else None
    return Finding(kind, tuple(memories["id"]), message, mend, scope, tuple(memories["row"]))


def named(memories: pl.DataFrame) -> str:
    """The first few, in their own words."""
    texts = memories["content"].unique(maintain_order=True).head(MOST_NAMED)
    others = memories.height - len(texts)
    return join_and([quote(text, 60) for text in texts] + ([f"{others:,} more"] if others else []))


@dataclass(frozen=True, repr=False)
class Health(Shown):
    """What is wrong with a store, most serious first."""

    findings: list[Finding]
    merge: str | None
    """What merging the duplicates would gain."""
    not_covered: str | None = None
    """A caution, if the checks do not know the store's script."""

    def by_kind(self) -> Iterator[tuple[str, str, list[Finding]]]:
        """Each kind that was found, with its title and its findings."""
        for kind, title in TITLES.items():
            if alike := [finding for finding in self.findings if finding.kind == kind]:
                yield kind, title, alike

    @property
    def sentence(self) -> str:
        titles = [title for _, title, _ in self.by_kind()]
        if titles:
            link = ", starting with" if len(titles) > 1 else ":"
            said = f"This store has {count(len(titles), 'thing')} to look at{link} {titles[0].lower()}."
        elif self.not_covered:
            said = "Nothing was found, but that is no all-clear."
        else:
            said = "No health check finds fault with this store."
        return f"{said} {self.not_covered}" if self.not_covered else said

    def _table(self) -> pl.DataFrame:
        rows = [(finding.kind, finding.message, finding.mend) for finding in self.findings]
        return pl.DataFrame(rows, ["kind", "message", "mend"], orient="row")
