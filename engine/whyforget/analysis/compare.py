"""Every policy on one store and one exam, and what any two of them disagree on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from whyforget.exam.certificate import Certificate, certify, corrected, correction_note, exact
from whyforget.exam.grading import Grading, grade, passes_at
from whyforget.exam.sweep import CONFIDENCE, TARGET, sweep
from whyforget.model.errors import Notice
from whyforget.model.events import Event
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.text import Unit, cap_label, count
from whyforget.policy.plan import cut
from whyforget.policy.ranking import Ranking, rank
from whyforget.policy.registry import SCORERS

NEEDS_AN_EXAM = "Curves, minimum caps and the ceiling need an exam."


def under(policy: Policy, name: str) -> Policy:
    """The same cap, unit, protection and settings under another scorer."""
    return policy.model_copy(update={"name": name})


def assumed_by(ranking: Ranking) -> tuple[Notice, ...]:
    """The policy's own notices, without the store's, which every policy shares."""
    return ranking.notices[len(ranking.store.notices) :]


@dataclass(frozen=True, eq=False)
class Standing:
    """How one policy does at every cap. It holds no ranking, so that a dozen stay small."""

    name: str
    curve: pl.DataFrame
    """As `Sweep.curve`."""
    minimum_cap: int | None
    certificate: Certificate
    """At the corrected confidence."""
    full_cap: int
    notices: tuple[Notice, ...]

    def at(self, cap: int, column: str = "passed") -> int:
        return int(self.curve.filter(pl.col("cap") <= cap)[column][-1])


@dataclass(frozen=True, eq=False)
class Comparison:
    current: str
    unit: Unit
    questions: int
    critical: int
    standings: dict[str, Standing]
    correction: str

    def best_first(self, cap: int) -> list[Standing]:
        """By questions passed at the cap, then critical ones, then minimum cap. The current one wins ties."""
        return sorted(
            self.standings.values(),
            key=lambda one: (
                -one.at(cap),
                -one.at(cap, "critical_passed"),
                one.minimum_cap or math.inf,
                one.name != self.current,
            ),
        )

    def proposed(self, cap: int) -> str:
        """The best policy other than the current one."""
        return next(one.name for one in self.best_first(cap) if one.name != self.current)

    def headline(self, cap: int) -> str:
        best, current = self.best_first(cap)[0], self.standings[self.current]
        at, of = f"At {cap_label(cap, self.unit)}", f"of {count(self.questions, 'question')}"
        if best.at(cap) == current.at(cap):
            return f"{at}, no policy beats {current.name}, which passes {current.at(cap):,} {of}."
        lost = current.at(cap, "critical_passed") - best.at(cap, "critical_passed")
        cost = f", but {lost:,} more of the critical ones" if lost > 0 else ""
        theirs = f"{current.name} passes {current.at(cap):,}{cost}"
        return f"{at}, {best.name} passes {best.at(cap):,} {of}; {theirs}."

    def table(self, cap: int) -> pl.DataFrame:
        rows = [
            (one.name, one.at(cap), one.at(cap, "critical_passed"), one.minimum_cap, one.certificate.cap)
            for one in self.best_first(cap)
        ]
        figures = ("questions passed", "critical passed", "minimum cap", "certified cap")
        table = pl.DataFrame(rows, {"policy": pl.String, **dict.fromkeys(figures, pl.Int64)}, orient="row")
        return table if 0 < self.critical < self.questions else table.drop("critical passed")

    def certificate_note(self, name: str, cap: int) -> str:
        standing = self.standings[name]
        certified = standing.certificate.cap
        if certified is None:
            return f"There is no certified cap for {name}. {standing.certificate.reason}"
        failed = self.critical - standing.at(certified, "critical_passed")
        warning = f" That cap alone fails {count(failed, 'critical question')}." if failed else ""
        above = f", above the current {cap:,}" if certified > cap else ""
        return f"The certified cap for {name} is {certified:,}{above}.{warning}"


def compare(
    current: Ranking,
    exam: Exam,
    *,
    as_of: str | None = None,
    events: Sequence[Event] = (),
    target: float = TARGET,
    confidence: float = CONFIDENCE,
) -> Comparison:
    """`as_of` and `events` are those that `current` was ranked with."""
    standings = {}
    for name in SCORERS:
        ranking = rerank(current, name, as_of, events)
        grading = grade(ranking, exam)
        swept = sweep(grading, target=target, confidence=confidence)
        sampled = grading.questions.filter(~pl.col("critical"), "has_needs")["needs_cap"]
        certificate = certify(sampled, exact(target), corrected(confidence, len(SCORERS)))
        standings[name] = Standing(
            name, swept.curve, swept.minimum_cap, certificate, ranking.full_cap, assumed_by(ranking)
        )
    return Comparison(
        current.policy.name,
        current.policy.unit,
        grading.questions.height,
        int(grading.questions["critical"].sum()),
        standings,
        correction_note(target, confidence, len(standings)),
    )


def rerank(current: Ranking, name: str, as_of: str | None = None, events: Sequence[Event] = ()) -> Ranking:
    if name == current.policy.name:
        return current
    return rank(current.store, under(current.policy, name), as_of=as_of, scope=current.scope, events=events)


def usual_rival(current: str) -> str:
    """What to set beside a policy when there is no exam to choose by."""
    return next(name for name in ("informative", *SCORERS) if name != current)


def differing_memories(first: Ranking, second: Ranking, cap: int) -> pl.DataFrame:
    """Memories that just one policy keeps: `kept_by` which, and whether the other has it evicted or faded.

    Those that their keeper ranks highest come first.
    """
    theirs = cut(second, cap).memories.select("row", other_status="status", other_rank="rank")
    both = (
        cut(first, cap).memories.select("row", "scope", "id", "content", "status", "rank").join(theirs, "row")
    )
    in_first = pl.col("status") == "kept"
    return (
        both.filter(in_first != (pl.col("other_status") == "kept"))
        .sort(pl.when(in_first).then("rank").otherwise("other_rank"), "row")
        .select(
            "scope",
            "id",
            "content",
            kept_by=_either(in_first, first, second),
            otherwise=pl.when(in_first).then("other_status").otherwise("status"),
        )
    )


def differing_questions(first: Grading, second: Grading, cap: int) -> pl.DataFrame:
    """Questions that pass under just one policy, `kept_by` which. Critical ones come first."""
    theirs = second.questions.select("question", in_second=passes_at(cap))
    return (
        first.questions.join(theirs, "question")
        .filter(passes_at(cap) != pl.col("in_second"))
        .sort("critical", "question", descending=[True, False])
        .select(
            "scope", "id", "text", "critical", kept_by=_either(passes_at(cap), first.ranking, second.ranking)
        )
    )


def _either(is_first: pl.Expr, first: Ranking, second: Ranking) -> pl.Expr:
    return pl.when(is_first).then(pl.lit(first.policy.name)).otherwise(pl.lit(second.policy.name))


def only_by(noun: str) -> str:
    return "passed only by" if noun == "question" else "kept only by"


def difference_sentence(differing: pl.DataFrame, noun: str, first: str, second: str) -> str:
    if differing.is_empty():
        return f"{first} and {second} differ on no {noun}."
    only_first = differing.filter(kept_by=first).height
    return (
        f"{first} and {second} differ on {count(differing.height, noun)}: "
        f"{only_first:,} {only_by(noun)} {first}, {differing.height - only_first:,} only by {second}."
    )
