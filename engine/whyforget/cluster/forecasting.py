"""The partitions' futures as one. Each stays on its worker, to be asked about further days."""

from dataclasses import replace

import polars as pl

from whyforget.analysis.forecast_ahead import Ahead, ahead_of
from whyforget.analysis.forecast_future import horizon_for
from whyforget.cluster.gathering import GatheredPlan
from whyforget.cluster.job import Job, Planned
from whyforget.cluster.packing import pack, unpack
from whyforget.cluster.partitions import Partitions

_KEPT = pl.Schema({"day": pl.Int64, "row": pl.UInt32})


def gather_ahead(partitions: Partitions, job: Job, plan: GatheredPlan) -> Ahead:
    workers = partitions.workers
    horizon = horizon_for(rate for part in plan.ranking.parts for rate in part.arrivals)
    halves = [workers.split(held, 2) for held in job.start(partitions, look_ahead, horizon)]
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


def look_ahead(planned: Planned, horizon: int) -> tuple[Ahead, bytes | None]:
    ahead = ahead_of(planned.plan, planned.evidence, horizon)
    ends = ahead.ends.with_columns(row=planned.rows.gather(ahead.ends["row"]))
    contest = pack((ahead.kept, planned.rows)) if ends.height else None
    return replace(ahead, ends=ends, kept=_not_here), contest


def kept_on(contest: bytes, days: list[int]) -> pl.DataFrame:
    kept, rows = unpack(contest)
    found: pl.DataFrame = kept(days)
    return found.with_columns(row=rows.gather(found["row"]))


def _not_here(days: list[int]) -> pl.DataFrame:
    raise LookupError("a partition's future stays on its worker")
