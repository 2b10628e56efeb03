"""A study of a store that is spread over a cluster. It answers what needs no user's whole store at hand."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.api.logs import log_options
from whyforget.caps.forecast import Forecast, forecast_from
from whyforget.caps.replay import Traffic, searches_to_replay, traffic_of
from whyforget.cluster.partitions import Partitions
from whyforget.cluster.plans import GatheredPlan, Job, gather_ahead, gather_demotions, gather_plan
from whyforget.cluster.reading import read_partitions
from whyforget.cluster.shuffle import CannotSplitError
from whyforget.cluster.wanted import Wanted
from whyforget.cluster.workers import Workers
from whyforget.health.inspection import Inspection
from whyforget.model.memo import memo_for, remembered
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.times import parse_as_of
from whyforget.policy.ranking import Ranking
from whyforget.read.logs import read_log
from whyforget.read.pieces import PIECE_BYTES
from whyforget.read.usage import gives, memories_named, usage_grid
from whyforget.sources.opening import load_exam, with_signals
from whyforget.sources.source import Source
from whyforget.study import Study

_MESSAGES = "the log names no memories, so each message must be searched for among its user's"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Spread(Study):
    """Its `store` is the partitions' outline, and its plan lists only the memories of note."""

    partitions: Partitions

    @cached_property
    def _job(self) -> Job:
        return Job(self.policy, None if self.as_of is None else parse_as_of(self.as_of), self.exam)

    @cached_property
    def _plan(self) -> GatheredPlan:
        return gather_plan(self.partitions, self._job)

    @cached_property
    def ranking(self) -> Ranking:
        return self._plan.ranking

    @cached_property
    def traffic(self) -> Traffic:
        hits, _ = searches_to_replay(self.store, None, self._until)
        return traffic_of(self.partitions.with_users(hits["scope"].unique().to_list()), None, self._until)

    def inspect(self) -> Inspection:
        return self._plan.inspection()

    @remembered
    def forecast(self) -> Forecast:
        ahead = gather_ahead(self.partitions, self._job, self._plan)
        return forecast_from(ahead, self._plan, self.grading, self.target)

    def _demotions(self) -> Iterable[pl.DataFrame]:
        return gather_demotions(self.partitions, self._job)


def open_spread(
    workers: Workers,
    source: Source,
    *,
    policy: Policy,
    options: ReadOptions,
    exam: str | None = None,
    log: str | Path | None = None,
    scope: str | None = None,
    piece_bytes: int = PIECE_BYTES,
    **parts: Any,
) -> Spread | Study:
    """One `scope` is fetched, and studied here. `parts` are those of `Study.replace`.

    Raises `CannotSplitError` for what only one process can read.
    """
    if parts.get("as_of") is not None:
        parse_as_of(parts["as_of"])
    asked = None if exam is None else load_exam(exam)
    grid = None if log is None else usage_grid(read_log(log), log_options(options))
    if grid and gives(grid, None) == "messages":
        raise CannotSplitError(_MESSAGES)
    wanted = Wanted.by(memories_named(grid) if grid else None, asked)
    partitions = read_partitions(workers, source, wanted, piece_bytes)
    if grid and gives(grid, partitions.outline) == "messages":  # its ids number its own rows
        raise CannotSplitError(_MESSAGES)
    outline = replace(partitions.outline, notices=partitions.outline.notices + source.notices)
    partitions = replace(partitions, outline=(store := with_signals(outline, options, log)))
    setting: dict[str, Any] = {
        "policy": policy,
        "exam": asked or store.exam,
        "exam_file": exam,
        "source": source,
        "options": options,
        "log": None if log is None else str(log),
        "memo": memo_for(store),
    }
    if scope is None:
        return Spread(store=store, partitions=partitions, **setting).replace(**parts)
    return Study(store=partitions.with_users([store.one_scope(scope)]), **setting).replace(
        scope=scope, **parts
    )
