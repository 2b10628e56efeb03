"""`--cluster`: a study of a store whose records lie on Dask workers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from whyforget.caps.benefit import HitCounts
from whyforget.caps.forecast import Forecast
from whyforget.caps.replay import Traffic, searches_to_replay, traffic_of
from whyforget.cluster.partitions import Partitions
from whyforget.cluster.plans import GatheredPlan, Jobs, gather_ahead, gather_demotions, gather_plan, jobs_of
from whyforget.cluster.reader import StoreReader
from whyforget.cluster.workers import Workers
from whyforget.health.holds import critical_part
from whyforget.health.inspection import Inspection
from whyforget.model.exam import Exam
from whyforget.model.memo import memo_for, remembered
from whyforget.model.times import parse_as_of
from whyforget.policy.ranking import Ranking
from whyforget.sources.opening import load_exam
from whyforget.sources.source import Source
from whyforget.study import Study


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClusterStudy(Study):
    """A study whose records lie on a cluster's workers. It answers what the commands ask.

    Its `store` is the partitions' outline, and its plan lists only memories that the exam or a report names.
    """

    partitions: Partitions

    def _jobs(self, exam: Exam | None) -> Jobs:
        as_of = None if self.as_of is None else parse_as_of(self.as_of)
        return jobs_of(self.partitions, self.policy, as_of, exam)

    @cached_property
    def _plan(self) -> GatheredPlan:
        return gather_plan(self.partitions, self._jobs(self.exam), self.policy)

    @cached_property
    def ranking(self) -> Ranking:
        return self._plan.ranking

    @cached_property
    def traffic(self) -> Traffic:
        hits, _ = searches_to_replay(self.store, None, self._until)
        return traffic_of(self.partitions.with_users(hits["scope"].unique().to_list()), None, self._until)

    def _hits(self, cap: int) -> HitCounts | None:
        """Counted among the users whom the backtest replays, since only their memories are fetched."""
        if not self.has_traffic:
            return None
        users = self.traffic.hits["scope"].unique().to_list()
        store = self.partitions.with_users(users)
        assert store.searches is not None
        store = replace(store, searches=store.searches.filter(pl.col("scope").is_in(users)))
        return Study.open(store, policy=self.policy, as_of=self.as_of)._hits(cap)

    def inspect(self) -> Inspection:
        return self._plan.inspection()

    @remembered
    def forecast(self) -> Forecast:
        ahead = gather_ahead(self.partitions.workers, self._jobs(self.exam), self._plan)
        return Forecast(self._plan, self.grading, self.target, ahead)

    def _demotions(self) -> Iterable[pl.DataFrame]:
        critical = self.exam and critical_part(self.exam, self.store)
        return gather_demotions(self.partitions.workers, self._jobs(critical))


def open_on_cluster(
    workers: Workers, source: Source, exam: str | None, scope: str | None, **fields: Any
) -> Study:
    """One `scope` is fetched, and studied here. Raises `CannotSplitError` for what only one process reads."""
    asked = None if exam is None else load_exam(exam, fields["options"])
    partitions = StoreReader(source, fields["options"], fields["log"]).on_cluster(workers, scope, asked)
    store = partitions.outline
    fields |= {"store": store, "source": source, "exam": asked or store.exam, "exam_file": exam}
    if scope is None:
        return ClusterStudy(partitions=partitions, memo=memo_for(store), **fields)
    return Study(scope=store.one_scope(scope), memo=memo_for(store), **fields)
