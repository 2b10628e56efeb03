"""One thing that is wrong with a store."""

from dataclasses import dataclass

import polars as pl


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


def finding_of(kind: str, memories: pl.DataFrame, message: str, mend: str) -> Finding:
    """One finding about all of these memories."""
    scope = memories["scope"][0] if memories["scope"].n_unique() == 1 else None
    return Finding(kind, tuple(memories["id"]), message, mend, scope, tuple(memories["row"]))
