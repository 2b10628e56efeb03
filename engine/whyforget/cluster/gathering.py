"""The partitions' plans as one: its totals are the whole store's, but it lists only memories of note."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from functools import cached_property

import polars as pl

from whyforget.analysis.forecast_future import arrivals_a_day
from whyforget.analysis.inspection import Coverage, Inspection, coverage
from whyforget.cluster.job import Job, planned
from whyforget.cluster.partitions import Partitions, Surroundings
from whyforget.model.errors import Notice
from whyforget.model.record import IDENTITY, RECORD
from whyforget.model.tallies import added_up, in_order
from whyforget.policy.demand import Demand
from whyforget.policy.plan import LIVE_STATUSES, Plan
from whyforget.policy.ranking import Ranking
from whyforget.present.report.exports import strongest_forgotten


@dataclass(frozen=True, eq=False, kw_only=True)
class Totals:
    """Of one partition."""

    of_note: pl.DataFrame
    """The ranked rows that the exam or a report names."""
    as_of_by_scope: dict[str, datetime | None]
    live_count: int
    full_cap: int
    demand: Demand
    counts: dict[str, int]
    signals: dict[str, Coverage]
    arrivals: list[float]
    policy_notices: tuple[Notice, ...]
    cap_notices: tuple[Notice, ...]


def total_up(records: pl.DataFrame, around: Surroundings, job: Job) -> Totals:
    own = planned(records, around, job)
    plan, ranking = own.plan, own.plan.ranking
    rows = [strongest_forgotten(plan)["row"], *([own.evidence.links["row"]] if own.evidence else [])]
    of_note = ranking.memories[pl.concat(rows).drop_nulls().unique()]
    return Totals(
        of_note=of_note.with_columns(row=own.rows.gather(of_note["row"])),
        as_of_by_scope=ranking.as_of_by_scope,
        live_count=ranking.live_count,
        full_cap=ranking.full_cap,
        demand=ranking.demand,
        counts=plan.counts,
        signals=coverage(ranking.memories),
        arrivals=arrivals_a_day(ranking),
        policy_notices=ranking.policy_notices,
        cap_notices=plan.cap_notices,
    )


@dataclass(frozen=True, eq=False, repr=False)
class GatheredRanking(Ranking):
    parts: Sequence[Totals] = ()

    @cached_property
    def as_of_by_scope(self) -> dict[str, datetime | None]:
        return {scope: as_of for part in self.parts for scope, as_of in part.as_of_by_scope.items()}

    @property
    def as_of(self) -> datetime | None:
        return max(filter(None, self.as_of_by_scope.values()), default=None)

    @property
    def live_count(self) -> int:
        return sum(part.live_count for part in self.parts)

    @cached_property
    def full_cap(self) -> int:
        return max(part.full_cap for part in self.parts)

    @cached_property
    def demand(self) -> Demand:
        return Demand.together([part.demand for part in self.parts])

    @cached_property
    def policy_notices(self) -> tuple[Notice, ...]:
        return in_order(added_up(notice for part in self.parts for notice in part.policy_notices))


@dataclass(frozen=True, eq=False, repr=False)
class GatheredPlan(Plan):
    ranking: GatheredRanking

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = sum((Counter(part.counts) for part in self.ranking.parts), Counter[str]())
        return dict.fromkeys(LIVE_STATUSES, 0) | dict(sorted(counts.items()))

    @cached_property
    def cap_notices(self) -> tuple[Notice, ...]:
        return in_order(added_up(notice for part in self.ranking.parts for notice in part.cap_notices))

    def inspection(self) -> Inspection:
        store, parts = self.ranking.store, self.ranking.parts
        signals = {
            name: Coverage(*map(sum, zip(*(astuple(part.signals[name]) for part in parts), strict=True)))
            for name in parts[0].signals
        }
        memories, live = sum(store.scopes.values()), self.ranking.live_count
        return Inspection(store.format, memories, live, store.scopes, signals, self.notices)


def gather_plan(partitions: Partitions, job: Job) -> GatheredPlan:
    parts: list[Totals] = partitions.workers.run(total_up, job.calls(partitions), "Ranking")
    memories = pl.concat((part.of_note for part in parts), how="diagonal_relaxed").sort("row")
    # The redactor knows a text that is cut short by the store's records.
    records = pl.concat([partitions.outline.records, memories.select(list(RECORD))]).unique(IDENTITY)
    store = replace(partitions.outline, records=records, inferred=None)
    return GatheredPlan(GatheredRanking(store, job.policy, memories, parts=parts), job.policy.cap)
