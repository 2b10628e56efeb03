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


def status_at(cap: int) -> pl.Expr:
    """Each ranked memory's status."""
    live = (
        pl.when("faded")
        .then(pl.lit("faded"))
        .when(pl.col("needs_cap") > cap)
        .then(pl.lit("evicted"))
        .otherwise(pl.lit("kept"))
    )
    return pl.coalesce("retired", live)


@dataclass(frozen=True, eq=False)
class Plan:
    ranking: Ranking
    cap: int

    @cached_property
    def memories(self) -> pl.DataFrame:
        """The ranking's frame with `status` and `tier`."""
        status = pl.col("status")
        weak = pl.col("strength").round(DECIMALS) < round(self.ranking.policy.tiers.working, DECIMALS)
        tier = (
            pl.when(status == "kept")
            .then(pl.lit("long_term"))
            .when((status == "faded") & weak)
            .then(pl.lit("scratch"))
            .when(status.is_in(LIVE_STATUSES))
            .then(pl.lit("working"))
        )
        return self.ranking.memories.with_columns(status=status_at(self.cap)).with_columns(tier=tier)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Memories by status. The live statuses are always there."""
        return dict.fromkeys(LIVE_STATUSES, 0) | dict(
            self.memories["status"].value_counts().sort("status").iter_rows()
        )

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
    """Rows of the later plan that became retrievable, and that stopped being so."""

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
    changed = now.filter(is_kept != was_kept).sort("scope", "rank", nulls_last=True)
    return Moves(changed.filter(is_kept), changed.filter(~is_kept))


def cap_in(unit: Unit, plan: Plan) -> int:
    """The cap in another unit that keeps the same memories of one scope, and is as full."""
    kept = plan.memories.filter(status="kept").select(old="size", new=size_in(unit)).sum().row(0)
    return max(1, kept[1] if plan.counts["evicted"] else -(-kept[1] * plan.cap // max(1, kept[0])))
