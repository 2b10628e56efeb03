"""A plan: a ranking cut at a cap. It deletes nothing; each memory only gets a status."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.policy import LARGEST_CAP
from whyforget.model.text import Unit, cap_label, count, size_in
from whyforget.policy.keeping import kept_at
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS

LIVE_STATUSES = ("kept", "evicted", "faded")
STATUS_NEEDS = ("retired", "faded", "needs_cap", "strength")
"""The columns that `Plan.with_status` reads."""
# The status and tier of each way that a live memory can stand, then of one that is not live.
_STANDINGS = pl.DataFrame(
    {
        "status": ["kept", "evicted", "faded", "faded", None],
        "tier": ["long_term", "working", "working", "scratch", None],
    }
)


@dataclass(frozen=True, eq=False)
class Plan:
    ranking: Ranking
    cap: int

    @cached_property
    def memories(self) -> pl.DataFrame:
        """The ranking's frame with `status` and `tier`."""
        return self.with_status(self.ranking.memories)

    def with_status(self, memories: pl.DataFrame) -> pl.DataFrame:
        """Adds `status` and `tier` to some rows of the ranking, which is far less work than to all."""
        status, tier = _STANDINGS[self._standings(memories)]
        retired = memories["retired"]
        return memories.hstack([status.fill_null(retired) if retired.count() else status, tier])

    @property
    def is_kept(self) -> pl.Expr:
        """For the ranking's frame."""
        return kept_at(self.cap)

    def _standings(self, memories: pl.DataFrame) -> pl.Series:
        """Each memory's row of `_STANDINGS`. Looking words up is faster than choosing among them."""
        weak = pl.col("strength").round(DECIMALS) < round(self.ranking.policy.tiers.working, DECIMALS)
        standing = (
            pl.when(pl.col("retired").is_not_null())
            .then(pl.lit(4, pl.UInt8))
            .when("faded")
            .then(2 + weak.cast(pl.UInt8))
            .otherwise((~self.is_kept).cast(pl.UInt8))
        )
        return memories.select(standing).to_series()

    @cached_property
    def _tally(self) -> pl.DataFrame:
        standings = self._standings(self.ranking.memories)
        return _STANDINGS.with_columns(
            memories=pl.Series([(standings == row).sum() for row in range(_STANDINGS.height)])
        )

    def live_with(self, **standing: str) -> int:
        """How many live memories have a `status`, or are in a `tier`."""
        return int(self._tally.filter(**standing)["memories"].sum())

    @cached_property
    def counts(self) -> dict[str, int]:
        """Memories by status. The live statuses are always there."""
        retired = self.ranking.memories["retired"].drop_nulls().value_counts().sort("retired")
        return {name: self.live_with(status=name) for name in LIVE_STATUSES} | dict(retired.iter_rows())

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        overfull = self.ranking.memories.select("scope", "pinned", "filled").filter(
            "pinned", pl.col("filled") > self.cap
        )
        if overfull.is_empty():
            return self.ranking.notices
        message = (
            f"Pinned and protected memories alone exceed {cap_label(self.cap, self.ranking.policy.unit)} "
            f"in {count(overfull['scope'].n_unique(), 'scope')}. They all stay, and nothing else does."
        )
        return (*self.ranking.notices, Notice("pins-exceed-cap", message))


def cut(ranking: Ranking, cap: int | None = None) -> Plan:
    """Cut a ranking at a cap, by default its policy's."""
    if cap is not None and not 1 <= cap <= LARGEST_CAP:
        raise InputError("--cap", f"{cap} is not a cap", "Use a whole number, 1 or more")
    return Plan(ranking, ranking.policy.cap if cap is None else cap)


@dataclass(frozen=True, eq=False)
class Moves:
    """Memories of the later plan that became retrievable, and that stopped being so, best first."""

    came_in: pl.DataFrame
    went_out: pl.DataFrame


def moves(before: Plan, after: Plan) -> Moves:
    """Compare two plans of the same store."""
    was, now = before.ranking.memories, after.ranking.memories
    was_kept = was.select(before.is_kept).to_series()
    if not was["row"].equals(now["row"]):
        was_kept = now["row"].is_in(was["row"].filter(was_kept).implode())
    shown = now["row", "scope", "id", "content", "rank", *STATUS_NEEDS]
    changed = after.with_status(
        shown.filter(after.is_kept != was_kept).sort("scope", "rank", nulls_last=True)
    )
    return Moves(changed.filter(after.is_kept), changed.filter(~after.is_kept))


def cap_in(unit: Unit, plan: Plan) -> int:
    """The cap in another unit that keeps the same memories of one scope, and is as full."""
    kept = plan.memories.filter(status="kept").select(old="size", new=size_in(unit)).sum().row(0)
    return max(1, kept[1] if plan.counts["evicted"] else -(-kept[1] * plan.cap // max(1, kept[0])))
