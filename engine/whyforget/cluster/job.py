"""What each partition is asked to rank by, and the plan that it makes of that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from whyforget.cluster.partitions import Partitions, Surroundings
from whyforget.cluster.sharing import partition_of
from whyforget.cluster.workers import Held
from whyforget.exam.evidence import Evidence, find_evidence
from whyforget.model.exam import Exam, Question
from whyforget.model.exam_edits import scopes_of
from whyforget.model.policy import Policy
from whyforget.model.times import AsOf
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import rank


@dataclass(frozen=True, eq=False)
class Planned:
    """One partition's plan, on its worker."""

    plan: Plan
    evidence: Evidence | None
    rows: pl.Series
    """From each `row` of the partition to that of the whole store."""


@dataclass(frozen=True, eq=False)
class Job:
    policy: Policy
    as_of: AsOf | None
    exam: Exam | None

    def calls(self, partitions: Partitions) -> Iterator[tuple[Held, Surroundings, "Job"]]:
        """The arguments of `planned` for each partition. Its job has only its own users' questions."""
        asked: dict[int, list[Question]] = {number: [] for number in range(partitions.count)}
        exam = self.exam or Exam()
        for question, scope in zip(exam.questions, scopes_of(exam, partitions.outline), strict=True):
            if scope is not None:  # grading names a question that has none
                (number,) = partition_of([scope], partitions.count)
                asked[number].append(question.model_copy(update={"scope": scope}))

        for number, held, around in partitions.each():
            theirs = Exam.model_construct(questions=tuple(asked[number]), rules=exam.rules, name=exam.name)
            yield held, around, replace(self, exam=None if self.exam is None else theirs)


def planned(records: pl.DataFrame, around: Surroundings, job: Job) -> Planned:
    store, rows = around.opened(records)
    ranking = rank(store, job.policy, as_of=job.as_of)
    return Planned(cut(ranking), None if job.exam is None else find_evidence(ranking, job.exam), rows)
