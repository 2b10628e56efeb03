"""A plan: a ranking cut at a cap. It deletes nothing; each memory only gets a status."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.text import Unit, cap_label, count, size_in
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS
from whyforget.policy.settings import LARGEST_CAP

LIVE_STATUSES = ("kept", "evicted", "faded")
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
        memories = self.ranking.memories
        status, tier = _STANDINGS[self._standings]
        retired = memories["retired"]
        return memories.hstack([status.fill_null(retired) if retired.count() else status, tier])

    @property
    def _standings(self) -> pl.Series:
        """Each memory's row of `_STANDINGS`. Looking words up is faster than choosing among them."""
        weak = pl.col("strength").round(DECIMALS) < round(self.ranking.policy.tiers.working, DECIMALS)
        standing = (
            pl.when(pl.col("retired").is_not_null())
            .then(4)
            .when("faded")
            .then(2 + weak.cast(pl.Int32))
            .otherwise((pl.col("needs_cap") > self.cap).cast(pl.Int32))
        )
        return self.ranking.memories.select(standing.cast(pl.UInt32)).to_series()

    @cached_property
    def counts(self) -> dict[str, int]:
        """Memories by status. The live statuses are always there."""
        status = self.memories["status"]
        retired = self.ranking.memories["retired"].drop_nulls().value_counts().sort("retired")
        return {name: int((status == name).sum()) for name in LIVE_STATUSES} | dict(retired.iter_rows())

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
    was, now = before.memories, after.memories
    if was["row"].equals(now["row"]):
        was_kept = pl.lit(was["status"] == "kept")
    else:
        was_kept = pl.col("row").is_in(was["row"].filter(was["status"] == "kept").implode())
    is_kept = pl.col("status") == "kept"
    shown = now["row", "scope", "id", "content", "rank", "status"]
    changed = shown.filter(is_kept != was_kept).sort("scope", "rank", nulls_last=True)
    return Moves(changed.filter(is_kept), changed.filter(~is_kept))


def cap_in(unit: Unit, plan: Plan) -> int:
    """The cap in another unit that keeps the same memories of one scope, and is as full."""
    kept = plan.memories.filter(status="kept").select(old="size", new=size_in(unit)).sum().row(0)
    return max(1, kept[1] if plan.counts["evicted"] else -(-kept[1] * plan.cap // max(1, kept[0])))
