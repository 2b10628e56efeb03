"""The partitions' futures as one. Each stays on its worker, to be asked about further days."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from whyforget.analysis.forecast_ahead import Ahead, ahead_of
from whyforget.analysis.forecast_future import horizon_for
from whyforget.cluster.gathering import GatheredPlan
from whyforget.cluster.job import Job, planned
from whyforget.cluster.partitions import Partitions, Surroundings

_KEPT = pl.Schema({"day": pl.Int64, "row": pl.UInt32})
_Contest = tuple[Callable[[list[int]], pl.DataFrame], pl.Series]
"""A partition's `Ahead.kept`, and its rows in the whole store."""


def gather_ahead(partitions: Partitions, job: Job, plan: GatheredPlan) -> Ahead:
    workers = partitions.workers
    horizon = horizon_for(rate for part in plan.ranking.parts for rate in part.arrivals)
    halves = [workers.start_apart(2, look_ahead, *call, horizon) for call in job.calls(partitions)]
    parts: list[Ahead] = list(workers.results([half for half, _ in halves], "Forecasting"))
    contests = [contest for (_, contest), part in zip(halves, parts, strict=True) if part.ends.height]

    def kept(days: list[int]) -> pl.DataFrame:
        found = workers.run(kept_on, [(contest, days) for contest in contests], f"Trying day {days[-1]}")
        return pl.concat([_KEPT.to_frame(), *found])

    return Ahead(
        horizon=horizon,
        # Polars rounds a division differently in a chunk of one row.
        scopes=pl.concat((part.scopes for part in parts), rechunk=True),
        filling=pl.concat(part.filling for part in parts),
        dated=any(part.dated for part in parts),
        ends=pl.concat(part.ends for part in parts),
        rivals=sum(part.rivals for part in parts),
        kept=kept,
    )


def look_ahead(
    records: pl.DataFrame, around: Surroundings, job: Job, horizon: int
) -> tuple[Ahead, _Contest | None]:
    own = planned(records, around, job)
    ahead = ahead_of(own.plan, own.evidence, horizon)
    ends = ahead.ends.with_columns(row=own.rows.gather(ahead.ends["row"]))
    return replace(ahead, ends=ends, kept=_not_here), (ahead.kept, own.rows) if ends.height else None


def kept_on(contest: _Contest, days: list[int]) -> pl.DataFrame:
    kept, rows = contest
    found = kept(days)
    return found.with_columns(row=rows.gather(found["row"]))


def _not_here(days: list[int]) -> pl.DataFrame:
    raise LookupError("a partition's future stays on its worker")
