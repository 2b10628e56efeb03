"""Makes a plan and a forecast for each partition, and joins them into those of the whole store."""

import io
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import polars as pl

from whyforget.caps.exam_edits import scopes_of
from whyforget.caps.forecast import Ahead, ahead_of
from whyforget.caps.future import arrivals_a_day, horizon_for
from whyforget.caps.grading import Evidence, find_evidence
from whyforget.cluster.partitions import Partitions, with_records
from whyforget.cluster.shuffle import Positions, by_partition, partition_of
from whyforget.cluster.workers import Remote, Workers
from whyforget.health.inspection import Coverage, Inspection, coverage
from whyforget.model.errors import Notice
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.record import IDENTITY, RECORD
from whyforget.model.store import Store, Whole, newest_times
from whyforget.model.tallies import added_up, tallies_last
from whyforget.model.times import AsOf
from whyforget.policy.demand import Demand
from whyforget.policy.plan import LIVE_STATUSES, Plan, cut
from whyforget.policy.ranking import Ranking, rank
from whyforget.present.report.exports import DEMOTED, ORDER, PART_ROWS, demotions, strongest_forgotten


@dataclass(frozen=True, eq=False)
class Job:
    """What a partition needs to be ranked and graded as it would be among all the others."""

    store: Store
    """With no records. It has the whole store's dates, and the partition's own events."""
    positions: Positions
    policy: Policy
    as_of: AsOf | None
    exam: Exam | None
    """Only its own users' questions."""

    def planned(self, held: pl.DataFrame) -> tuple[Plan, Evidence | None, pl.Series]:
        """Also each record's row in the whole store."""
        records = self.positions.given_to(held)
        ranking = rank(with_records(self.store, records), self.policy, as_of=self.as_of)
        return cut(ranking), None if self.exam is None else find_evidence(ranking, self.exam), records["row"]


Jobs = Sequence[tuple[Remote, Job]]
"""Each partition's records, with its job."""


def jobs_of(partitions: Partitions, policy: Policy, as_of: AsOf | None, exam: Exam | None) -> Jobs:
    outline, asked = partitions.outline, defaultdict(list)
    for question, scope in zip(exam.questions, scopes_of(exam, outline), strict=True) if exam else ():
        if scope is not None:  # grading names a question that has none
            asked[partition_of([scope], partitions.count)[0]].append(
                question.model_copy(update={"scope": scope})
            )
    bare = Store(
        name=outline.name,
        format=outline.format,
        records=outline.records.clear(),
        inferred=None if outline.inferred is None else outline.inferred.clear(),
        uses_logged=outline.uses_logged,
        read_at=outline.read_at,
        whole=Whole({}, newest_times(outline.landmarks(), outline.read_at)),
    )
    events, jobs = by_partition(outline.events, partitions.count), []
    for number, held in partitions.held.items():
        theirs = exam and Exam.model_construct(
            questions=tuple(asked[number]), rules=exam.rules, name=exam.name
        )
        job = Job(replace(bare, events=events[number]), partitions.positions, policy, as_of, theirs)
        jobs.append((held, job))
    return jobs


class Totals:
    """What a worker sends back of one partition's plan."""

    def __init__(self, held: pl.DataFrame, job: Job) -> None:
        plan, evidence, rows = job.planned(held)
        ranking = plan.ranking
        shown = [strongest_forgotten(plan)["row"], *([evidence.links["row"]] if evidence else [])]
        named = ranking.memories[pl.concat(shown).drop_nulls().unique()]
        self.named = named.with_columns(row=rows.gather(named["row"]))
        """The ranked rows that the exam or a report names."""
        self.as_of_by_scope = ranking.as_of_by_scope
        self.live_count = ranking.live_count
        self.full_cap = ranking.full_cap
        self.demand = ranking.demand
        self.counts = plan.counts
        self.signals = coverage(ranking.memories)
        self.arrivals = arrivals_a_day(ranking)
        self.policy_notices = ranking.policy_notices
        self.cap_notices = plan.cap_notices


@dataclass(frozen=True, eq=False, repr=False)
class GatheredRanking(Ranking):
    """A cluster's ranking: totals of all memories, but rows only for those an exam or report names."""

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
        return tallies_last(added_up(notice for part in self.parts for notice in part.policy_notices))


@dataclass(frozen=True, eq=False, repr=False)
class GatheredPlan(Plan):
    ranking: GatheredRanking

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = sum((Counter(part.counts) for part in self.ranking.parts), Counter[str]())
        return dict.fromkeys(LIVE_STATUSES, 0) | dict(sorted(counts.items()))

    @cached_property
    def cap_notices(self) -> tuple[Notice, ...]:
        return tallies_last(added_up(notice for part in self.ranking.parts for notice in part.cap_notices))

    def inspection(self) -> Inspection:
        store, parts = self.ranking.store, self.ranking.parts
        signals = {
            name: Coverage(*map(sum, zip(*(astuple(part.signals[name]) for part in parts), strict=True)))
            for name in parts[0].signals
        }
        memories, live = sum(store.scopes.values()), self.ranking.live_count
        return Inspection(store.format, memories, live, store.scopes, signals, self.notices)


def gather_plan(partitions: Partitions, jobs: Jobs, policy: Policy) -> GatheredPlan:
    parts: list[Totals] = partitions.workers.run(Totals, jobs, "Ranking")
    memories = pl.concat((part.named for part in parts), how="diagonal_relaxed").sort("row")
    # The redactor knows a text that is cut short by the store's records.
    records = pl.concat([partitions.outline.records, memories.select(list(RECORD))]).unique(IDENTITY)
    store = replace(partitions.outline, records=records, inferred=None)
    return GatheredPlan(GatheredRanking(store, policy, memories, parts=parts), policy.cap)


# Small enough that a range of users reads little more than its own rows.
_GROUP_ROWS = 10_000


def gather_demotions(workers: Workers, jobs: Jobs) -> Iterator[pl.DataFrame]:
    """In parts of about `PART_ROWS`, of which there is at least one."""
    with tempfile.TemporaryDirectory(prefix="whyforget-") as folder:
        files, sizes = [Path(folder) / f"{number}.parquet" for number in range(len(jobs))], []
        started = [workers.start(demote, *job) for job in jobs]
        for file, (data, size) in zip(files, workers.results(started, "Listing the plan"), strict=True):
            file.write_bytes(data)
            sizes.append(size)
        spooled = pl.scan_parquet(files, glob=False)
        users = pl.concat(sizes).sort("status", "scope")
        users = users.with_columns(part=(pl.col("len").cum_sum() - pl.col("len")) // PART_ROWS)
        for part in users.partition_by("part") if users.height else [users]:
            ranges = [
                (pl.col("status") == status)
                & pl.col("scope").is_between(pl.lit(scopes[0]), pl.lit(scopes[-1]))
                for status in DEMOTED
                if len(scopes := part.filter(status=status)["scope"])
            ]
            yield spooled.filter(pl.any_horizontal(pl.lit(False), *ranges)).collect().sort(ORDER)


def demote(held: pl.DataFrame, job: Job) -> tuple[bytes, pl.DataFrame]:
    table, file = demotions(job.planned(held)[0], job.exam), io.BytesIO()
    table.write_parquet(file, row_group_size=_GROUP_ROWS)
    return file.getvalue(), table.group_by("status", "scope").len().cast({"len": pl.Int64})


_KEPT = pl.Schema({"day": pl.Int64, "row": pl.UInt32})
_Contest = tuple[Callable[[list[int]], pl.DataFrame], pl.Series]
"""A partition's `Ahead.kept`, and its rows in the whole store."""


def gather_ahead(workers: Workers, jobs: Jobs, plan: GatheredPlan) -> Ahead:
    horizon = horizon_for(rate for part in plan.ranking.parts for rate in part.arrivals)
    halves = [workers.start_apart(2, look_ahead, *job, horizon) for job in jobs]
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


def look_ahead(held: pl.DataFrame, job: Job, horizon: int) -> tuple[Ahead, _Contest | None]:
    plan, evidence, rows = job.planned(held)
    ahead = ahead_of(plan, evidence, horizon)
    ends = ahead.ends.with_columns(row=rows.gather(ahead.ends["row"]))
    return replace(ahead, ends=ends, kept=_not_here), (ahead.kept, rows) if ends.height else None


def kept_on(contest: _Contest, days: list[int]) -> pl.DataFrame:
    kept, rows = contest
    found = kept(days)
    return found.with_columns(row=rows.gather(found["row"]))


def _not_here(days: list[int]) -> pl.DataFrame:
    raise LookupError("a partition's future stays on its worker")
