"""The rule for "kept": a cap keeps what has a `needs_cap` no larger than itself.

It serves memories, and graded questions, whose needs are kept or evicted in the same way.
"""

from typing import Any

import numpy as np
import polars as pl


def kept_at(cap: int | pl.Expr) -> pl.Expr:
    return (pl.col("needs_cap") <= cap).fill_null(False)


def evicted_at(cap: int) -> pl.Expr:
    """Lost to the cap alone: a larger one would keep it."""
    return pl.col("needs_cap").is_not_null() & ~kept_at(cap)


def is_kept(needs_cap: int | None, cap: int) -> bool:
    """`kept_at` for one row."""
    return needs_cap is not None and needs_cap <= cap


class KeptCount:
    """`kept_at` counted for many caps, at one binary search each."""

    def __init__(self, needs_cap: pl.Series) -> None:
        self.needs_cap = needs_cap.drop_nulls().sort().to_numpy()

    def kept(self, cap: Any) -> Any:
        """For one cap, or for an array of them."""
        counts = np.searchsorted(self.needs_cap, cap, side="right")
        return counts if counts.ndim else int(counts)

    def evicted(self, cap: int) -> int:
        return int(len(self.needs_cap) - self.kept(cap))
