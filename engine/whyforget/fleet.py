"""Studies of a store too large for one process: all its users on a cluster, or one user at a time."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl
from cachetools import LRUCache

from whyforget.caps.benefit import Hits
from whyforget.caps.forecast import Forecast
from whyforget.caps.replay import Traffic, searches_to_replay, traffic_of
from whyforget.cluster.one_user import UserReader, is_large
from whyforget.cluster.partitions import Partitions
from whyforget.cluster.plans import GatheredPlan, Job, gather_ahead, gather_demotions, gather_plan
from whyforget.cluster.reading import read_partitions
from whyforget.cluster.wanted import Wanted, check_names_memories
from whyforget.cluster.workers import Workers
from whyforget.health.inspection import Inspection
from whyforget.model.errors import InputError, Progress
from whyforget.model.exam import Exam
from whyforget.model.memo import memo_for, remembered
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store, unplaced_ids
from whyforget.model.times import parse_as_of
from whyforget.policy.ranking import Ranking
from whyforget.read.logs import read_log
from whyforget.read.pieces import PIECE_BYTES, CannotSplitError
from whyforget.sources.opening import load_exam, with_signals
from whyforget.sources.source import Source
from whyforget.study import Study


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClusterStudy(Study):
    """A study whose records lie on a cluster's workers. It answers what the commands ask.

    Its `store` is the partitions' outline, and its plan lists only memories that the exam or a report names.
    """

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

    def _hits(self, cap: int) -> Hits | None:
        """Counted among the users whom the backtest replays, since only their memories are fetched."""
        if not self.has_traffic:
            return None
        users = self.traffic.hits["scope"].unique().to_list()
        store = self.partitions.with_users(users)
        assert store.searches is not None
        store = replace(store, searches=store.searches.filter(pl.col("scope").is_in(users)))
        fields = _fields(store, self.source, self.options, self.log, None, None)
        return Study(policy=self.policy, as_of=self.as_of, **fields)._hits(cap)

    def inspect(self) -> Inspection:
        return self._plan.inspection()

    @remembered
    def forecast(self) -> Forecast:
        ahead = gather_ahead(self.partitions, self._job, self._plan)
        return Forecast(self._plan, self.grading, self.target, ahead)

    def _demotions(self) -> Iterable[pl.DataFrame]:
        return gather_demotions(self.partitions, self._job)


def open_on_cluster(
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
) -> Study:
    """One `scope` is fetched, and studied here. `parts` are those of `Study.replace`.

    Raises `CannotSplitError` for what only one process can read.
    """
    if parts.get("as_of") is not None:
        parse_as_of(parts["as_of"])
    asked = None if exam is None else load_exam(exam, options)
    logged = None if log is None else read_log(log, options)
    partitions = read_partitions(workers, source, Wanted.by(logged, unplaced_ids(asked)), piece_bytes)
    check_names_memories(logged, partitions.outline)
    outline = replace(partitions.outline, notices=partitions.outline.notices + source.notices)
    partitions = replace(partitions, outline=(store := with_signals(outline, options, log)))
    held = store if scope is None else partitions.with_users([store.one_scope(scope)])
    study = _fields(held, source, options, None if log is None else str(log), asked, exam)
    if scope is None:
        return ClusterStudy(partitions=partitions, policy=policy, **study).replace(**parts)
    return Study(policy=policy, **study).replace(scope=scope, **parts)


def _fields(
    store: Store,
    source: Source,
    options: ReadOptions,
    log: str | Upload | None,
    exam: Exam | None,
    exam_file: str | None,
) -> dict[str, Any]:
    """Those of a `Study` of a store that is already read."""
    origin = {"source": source, "options": options, "log": log, "exam_file": exam_file}
    return {"store": store, "exam": exam or store.exam, "memo": memo_for(store), **origin}


_STUDIES_HELD = 8


@dataclass(frozen=True, eq=False)
class LargeStore:
    """What is known of all the users of a store too large to hold, and a study of each on demand."""

    outline: Study
    """Its store knows every user and the dates, but ranks nobody."""
    users: pl.DataFrame
    """The largest first: each `scope`, its `memories`, and when it was `last_active`."""
    _parts: UserReader
    _studies: LRUCache[str, Study] = field(default_factory=lambda: LRUCache(_STUDIES_HELD))
    _lock: Lock = field(default_factory=Lock)

    @classmethod
    def open(
        cls,
        source: Source,
        options: ReadOptions,
        log: str | Upload | None = None,
        exam: str | None = None,
        progress: Progress | None = None,
    ) -> "LargeStore | None":
        """None for a store that is to be read whole."""

        def never() -> Store:
            mend = "Choose a user, or run the command that Every user shows"
            raise InputError(source.names()[0], "this needs every user, and they are too many to hold", mend)

        parts = UserReader(source, options, log, never)
        if not is_large(parts.extent):
            return None
        asked = None if exam is None else load_exam(exam, options)
        try:
            store = parts.user(None, asked, progress)
        except CannotSplitError as why:
            if parts.extent.is_refused:
                parts.whole(why=why)  # which says why it cannot be
            return None
        outline = Study(policy=Policy(), **_fields(store, source, options, log, asked, exam))
        sizes = pl.DataFrame({"scope": list(store.scopes), "memories": list(store.scopes.values())})
        users = sizes.join(parts.last_active(), "scope", maintain_order="left")
        return cls(outline, users.sort("memories", descending=True, maintain_order=True), parts)

    def study(self, scope: str, waiting: Callable[[], AbstractContextManager[object]] = nullcontext) -> Study:
        """`waiting` is entered while the user is read."""
        with self._lock:
            if scope not in self._studies:
                with waiting():
                    store = self._parts.read(scope, self.outline.exam)
                store.one_scope(scope)  # they may have gone since
                self._studies[scope] = replace(self.outline, store=store, scope=scope, memo=memo_for(store))
            return self._studies[scope]
