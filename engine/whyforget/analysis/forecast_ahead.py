"""All that a forecast reads of the future, in a form that adds up over users."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from whyforget.analysis.forecast_future import Future, arrivals_a_day, future_of, horizon_for
from whyforget.exam.evidence import Evidence
from whyforget.policy.plan import Plan


@dataclass(frozen=True, eq=False, kw_only=True)
class Ahead:
    horizon: int
    scopes: pl.DataFrame
    """Each `scope`'s `as_of` date, what it has `used`, its growth `per_day`, and `binds_in_days`."""
    filling: pl.DataFrame
    """As `Future.filling`, if there is only one scope."""
    dated: bool
    """Some memory has a creation date."""
    ends: pl.DataFrame
    """The day on which each live `row` of the evidence `fades` and `retires`."""
    rivals: int
    """How many memories, old and new, the examined scopes will have held."""
    kept: Callable[[list[int]], pl.DataFrame]
    """From some days to each `day` and `row` on which evidence is kept."""


@dataclass(frozen=True, eq=False)
class _Contest:
    future: Future
    cap: int
    crowded: pl.DataFrame
    evidence: pl.DataFrame

    def __call__(self, days: list[int]) -> pl.DataFrame:
        return self.future.kept(days, self.cap, self.crowded).join(self.evidence, on="row", how="semi")


def ahead_of(plan: Plan, evidence: Evidence | None, horizon: int | None = None) -> Ahead:
    """Give the `horizon` where the plan is of some users only, since it depends on the growth of all."""
    memories = plan.ranking.memories
    future = future_of(plan.ranking, horizon or horizon_for(arrivals_a_day(plan.ranking)))
    binding = future.binding(plan.cap)
    scopes = (
        memories.group_by("scope")
        .agg(pl.col("as_of").first(), used=pl.col("filled").max().fill_null(0))
        .join(future.growth.drop("window"), on="scope", how="left")
        .join(binding.rename({"since": "binds_in_days"}), on="scope", how="left")
    )
    asked, rows = (evidence.questions, evidence.links) if evidence else (memories.clear(), memories.clear())
    examined = replace(future, stays=future.stays.join(asked, on="scope", how="semi"))
    return Ahead(
        horizon=future.horizon,
        scopes=scopes,
        filling=replace(future, stays=future.stays if scopes.height == 1 else future.stays.clear()).filling(),
        dated=memories["created_at"].is_not_null().any(),
        ends=future.memories.select("row", "fades", "retires").join(rows, on="row", how="semi"),
        rivals=examined.stays.height,
        kept=_Contest(examined, plan.cap, binding, rows.select("row")),
    )
