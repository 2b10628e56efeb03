"""The one rule for what a cap keeps, and counts of that at every cap."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.text import size_in


@dataclass(frozen=True, eq=False)
class Demand:
    """How many memories and users need each cap, without the memories themselves."""

    by_cap: pl.DataFrame
    """How many `memories`, of how many estimated `tokens`, have each `needs_cap`, from the smallest."""
    users: pl.Series
    """For each user who had a memory by the as-of date, the smallest cap that evicts none of theirs."""
    faded: int

    @classmethod
    def of(cls, ranked: pl.DataFrame) -> "Demand":
        present = ranked.select("scope", "retired", "needs_cap", "faded", tokens=size_in("tokens"))
        present = present.filter(pl.col("retired").ne_missing("future"))
        users = present.group_by("scope").agg(pl.col("needs_cap").max().fill_null(1))
        each = present.select("needs_cap", "tokens", memories=pl.lit(1, pl.Int64)).drop_nulls()
        return cls(_by_cap(each), users["needs_cap"], int(present["faded"].sum()))

    @classmethod
    def together(cls, parts: Sequence["Demand"]) -> "Demand":
        """Of rankings that share no user."""
        by_cap = _by_cap(pl.concat(part.by_cap for part in parts))
        return cls(by_cap, pl.concat(part.users for part in parts), sum(part.faded for part in parts))

    @cached_property
    def caps(self) -> NDArray[np.int64]:
        """Those at which something changes."""
        return self.by_cap["needs_cap"].to_numpy()

    @cached_property
    def _running(self) -> NDArray[np.int64]:
        return np.vstack([[0, 0], self.by_cap.select(pl.col("memories", "tokens").cum_sum()).to_numpy()])

    def kept(self, cap: int | None = None) -> tuple[int, int]:
        """The memories and tokens that stay retrievable at a cap, or with none."""
        memories, tokens = self._running[-1 if cap is None else np.searchsorted(self.caps, cap, side="right")]
        return int(memories), int(tokens)


def _by_cap(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("needs_cap").sum().sort("needs_cap")


def kept_at(cap: int | pl.Expr) -> pl.Expr:
    """A cap keeps a memory, or a graded question's needs, whose `needs_cap` is no larger than itself."""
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
