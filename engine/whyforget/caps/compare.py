"""Every policy on one store and one exam, and what any two of them disagree on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from whyforget.caps.backtest import Curve, share
from whyforget.caps.decision import CERTIFICATE_ASSUMPTIONS
from whyforget.caps.grading import Grading, passes_at
from whyforget.caps.sweep import Certificate, correction_note, sweep
from whyforget.model.errors import Notice
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.model.text import Unit, amount, cap_label, count
from whyforget.policy.plan import cut
from whyforget.policy.ranking import Ranking
from whyforget.policy.registry import SCORERS


def assumed_by(ranking: Ranking) -> tuple[Notice, ...]:
    """The policy's own notices, without the store's, which every policy shares."""
    return ranking.notices[len(ranking.store.notices) :]


@dataclass(frozen=True, eq=False)
class PolicyResult:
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

    def merit(self, cap: int) -> tuple[int, float, int]:
        """The one rule for "better": critical questions, then the minimum cap, then all questions."""
        return self.at(cap, "critical_passed"), -(self.minimum_cap or math.inf), self.at(cap)


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """How every policy does on one exam, beside the `current` one."""

    current: str
    unit: Unit
    questions: int
    critical: int
    by_name: dict[str, PolicyResult]
    correction: str

    @property
    def full_cap(self) -> int:
        return max(one.full_cap for one in self.by_name.values())

    def best_first(self, cap: int) -> list[PolicyResult]:
        """The current one wins ties."""
        return sorted(
            self.by_name.values(), key=lambda one: (one.merit(cap), one.name == self.current), reverse=True
        )

    def better(self, cap: int) -> list[str]:
        names = [one.name for one in self.best_first(cap)]
        return names[: names.index(self.current)]

    def rival(self, cap: int) -> str:
        """The best policy other than the current one."""
        return next(one.name for one in self.best_first(cap) if one.name != self.current)

    def headline(self, cap: int) -> str:
        """It gives the first part of `merit` in which the best differs from the current one."""
        best, current = self.best_first(cap)[0], self.by_name[self.current]
        at, of = f"At {cap_label(cap, self.unit)}", f"of {count(self.questions, 'question')}"
        theirs, ours = (one.at(cap, "critical_passed") for one in (best, current))
        vital = f"of {count(self.critical, 'critical question')}" if self.critical < self.questions else of
        if best is current:
            passed = f"{ours:,} {vital}" if self.critical else f"{current.at(cap):,} {of}"
            exam = f", and the exam from {amount(least, self.unit)}" if (least := current.minimum_cap) else ""
            return f"{at}, no policy beats {current.name}, which passes {passed}{exam}."
        if theirs != ours:
            return f"{at}, {best.name} passes {theirs:,} {vital}; {current.name} passes {ours:,}."
        if best.minimum_cap and best.minimum_cap != current.minimum_cap:
            least = current.minimum_cap
            needs = f"needs {amount(least, self.unit)}" if least else "passes it at no cap"
            smaller = f"passes the exam from {amount(best.minimum_cap, self.unit)}; {current.name} {needs}"
            tie = f"{at}, {best.name} ties on critical questions, and" if self.critical else best.name
            return f"{tie} {smaller}."
        return f"{at}, {best.name} passes {best.at(cap):,} {of}; {current.name} passes {current.at(cap):,}."

    def table(self, cap: int) -> pl.DataFrame:
        rows = [
            (one.name, one.at(cap, "critical_passed"), one.minimum_cap, one.at(cap), one.certificate.cap)
            for one in self.best_first(cap)
        ]
        figures = ("critical passed", "minimum cap", "questions passed", "certified cap")
        table = pl.DataFrame(rows, {"policy": pl.String, **dict.fromkeys(figures, pl.Int64)}, orient="row")
        if self.critical == self.questions:
            return table.drop("questions passed").rename({"critical passed": "questions passed"})
        return table if self.critical else table.drop("critical passed")

    def certificate_note(self, name: str, cap: int) -> str:
        result = self.by_name[name]
        certified = result.certificate.cap
        if certified is None:
            return f"There is no certified cap for {name}. {result.certificate.reason}"
        failed = self.critical - result.at(certified, "critical_passed")
        warning = f" That cap alone fails {count(failed, 'critical question')}." if failed else ""
        above = f", above the current {amount(cap, self.unit)}" if certified > cap else ""
        return f"The certified cap for {name} is {amount(certified, self.unit)}{above}.{warning}"


def leaderboard(current: str, gradings: Iterable[Grading], target: float, confidence: float) -> Leaderboard:
    """Each grading's policy says how many were `compared`."""
    by_name = {}
    for grading in gradings:
        ranking, swept = grading.ranking, sweep(grading, target=target, confidence=confidence)
        name = ranking.policy.name
        by_name[name] = PolicyResult(
            name, swept.curve, swept.minimum_cap, swept.certificate, ranking.full_cap, assumed_by(ranking)
        )
    note, asked = correction_note(target, confidence, ranking.policy.compared), grading.questions
    return Leaderboard(
        current, ranking.policy.unit, asked.height, int(asked["critical"].sum()), by_name, note
    )


@dataclass(frozen=True, eq=False)
class LogBoard:
    """How every policy serves a log at the current cap, where there is no exam."""

    current: Policy
    by_name: dict[str, Curve]

    @cached_property
    def served(self) -> dict[str, float]:
        """Best first. The current one wins ties."""
        shares = {name: curve.share(self.current.cap) for name, curve in self.by_name.items()}
        return dict(sorted(shares.items(), key=lambda each: (-each[1], each[0] != self.current.name)))

    @property
    def better(self) -> list[str]:
        return list(self.served)[: list(self.served).index(self.current.name)]

    @property
    def rival(self) -> str:
        return next(name for name in self.served if name != self.current.name)

    @property
    def headline(self) -> str:
        own, traffic = self.current.name, self.by_name[self.current.name].traffic
        at, ours = f"At {self.current.cap_label}", share(self.served[own])
        of = (
            f"of {count(traffic.searches.height, 'search', 'searches')}"
            + " (estimated)" * traffic.is_estimated
        )
        if not self.better:
            return f"{at}, no policy beats {own}, which serves {ours} {of}."
        return f"{at}, {self.rival} serves {share(self.served[self.rival])} {of}; {own} serves {ours}."

    def table(self) -> pl.DataFrame:
        return pl.DataFrame({"policy": list(self.served), "served": list(map(share, self.served.values()))})


def usual_rival(current: str) -> str:
    """What to set beside a policy when there is no exam to choose by."""
    return next(name for name in ("informative", *SCORERS) if name != current)


@dataclass(frozen=True, eq=False)
class Difference:
    """The memories, or the questions, on which two policies disagree. Each row says `kept_by` which."""

    noun: str
    only_by: str
    first: str
    second: str
    rows: pl.DataFrame

    @property
    def sentence(self) -> str:
        first, second, total = self.first, self.second, self.rows.height
        if not total:
            return f"{first} and {second} differ on no {self.noun}."
        only_first = self.rows.filter(kept_by=first).height
        return (
            f"{first} and {second} differ on {count(total, self.noun)}: "
            f"{only_first:,} {self.only_by} {first}, {total - only_first:,} only by {second}."
        )

    @property
    def table(self) -> pl.DataFrame:
        return self.rows.select(pl.col("kept_by").alias(self.only_by), pl.exclude("kept_by"))


def differing_memories(first: Ranking, second: Ranking, cap: int) -> Difference:
    """Memories that just one policy keeps: `kept_by` which, and whether the other has it evicted or faded.

    Those that their keeper ranks highest come first.
    """
    theirs = cut(second, cap).memories.select("row", other_status="status", other_rank="rank")
    both = (
        cut(first, cap).memories.select("row", "scope", "id", "content", "status", "rank").join(theirs, "row")
    )
    in_first = pl.col("status") == "kept"
    rows = (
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
    return Difference("memory", "kept only by", first.policy.name, second.policy.name, rows)


def differing_questions(first: Grading, second: Grading, cap: int) -> Difference:
    """Questions that pass under just one policy, `kept_by` which. Critical ones come first."""
    theirs = second.questions.select("question", in_second=passes_at(cap))
    rows = (
        first.questions.join(theirs, "question")
        .filter(passes_at(cap) != pl.col("in_second"))
        .sort("critical", "question", descending=[True, False])
        .select(
            "scope", "id", "text", "critical", kept_by=_either(passes_at(cap), first.ranking, second.ranking)
        )
    )
    return Difference(
        "question", "passed only by", first.ranking.policy.name, second.ranking.policy.name, rows
    )


def _either(is_first: pl.Expr, first: Ranking, second: Ranking) -> pl.Expr:
    return pl.when(is_first).then(pl.lit(first.policy.name)).otherwise(pl.lit(second.policy.name))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Every policy at one cap, and what the two `names` disagree on."""

    cap: int
    names: tuple[str, str]
    leaderboard: Leaderboard | None
    """None without an exam, like `questions`."""
    questions: Difference | None
    memories: Difference
    assumed: dict[str, tuple[Notice, ...]]
    """What each policy assumed where the store lacks an input."""

    by_log: LogBoard | None = None
    """Only with a log and no exam."""
    needs_an_exam = "Curves, minimum caps and the ceiling need an exam."

    @property
    def sentence(self) -> str:
        """Whether a policy is better than the study's own, and in what."""
        if self.leaderboard:
            return self.leaderboard.headline(self.cap)
        return self.by_log.headline if self.by_log else self.memories.sentence

    @property
    def better(self) -> list[str]:
        """The policies that beat the study's own, best first: by critical questions, then by minimum cap."""
        return (
            self.leaderboard.better(self.cap)
            if self.leaderboard
            else self.by_log.better
            if self.by_log
            else []
        )

    @property
    def certificate_sentence(self) -> str:
        """What picking the second policy would cost in certainty."""
        if self.leaderboard is None:
            return ""
        return f"{self.leaderboard.correction} {self.leaderboard.certificate_note(self.names[1], self.cap)}"

    @property
    def caveats(self) -> str:
        """What the exam and any certificate assume."""
        certified = self.leaderboard and any(one.certificate.cap for one in self.leaderboard.by_name.values())
        return " ".join((NO_LANGUAGE_MODEL, *(CERTIFICATE_ASSUMPTIONS if certified else ())))

    _json_fields = ("cap", "better")

    def _json(self) -> dict[str, Any]:
        board, questions = self.leaderboard, self.questions
        return super()._json() | {
            "answer": self.sentence,
            "questions": board and board.questions,
            "policies": _policy_rows(board, self.by_log, self.cap),
            "correction": board and board.correction,
            "between": {
                "names": self.names,
                "memories": self.memories.rows,
                "questions": questions and questions.rows,
            },
        }

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.leaderboard.table(self.cap) if self.leaderboard else self.memories.rows


def comparison(
    cap: int,
    rankings: tuple[Ranking, Ranking],
    graded: tuple[Leaderboard, Grading, Grading] | None,
    by_log: LogBoard | None,
) -> Comparison:
    """Of two policies' rankings and, with an exam, of all policies and those two's gradings."""
    names, memories = (rankings[0].policy.name, rankings[1].policy.name), differing_memories(*rankings, cap)
    if graded is None:
        assumed = {each.policy.name: assumed_by(each) for each in rankings}
        return Comparison(cap, names, None, None, memories, assumed, by_log)
    board, first, second = graded
    assumed = {name: each.notices for name, each in board.by_name.items()}
    return Comparison(cap, names, board, differing_questions(first, second, cap), memories, assumed)


def _policy_rows(board: Leaderboard | None, by_log: LogBoard | None, cap: int) -> list[dict[str, Any]]:
    if board is None:
        unknown = dict.fromkeys(("minimum_cap", "certified_cap", "passed", "curve"))
        served = by_log.served if by_log else dict.fromkeys(SCORERS)
        return [{"name": name, "served": its} | unknown for name, its in served.items()]
    return [
        {
            "name": one.name,
            "minimum_cap": one.minimum_cap,
            "certified_cap": one.certificate.cap,
            "certified_reason": one.certificate.reason,
            "passed": one.at(cap),
            "critical_passed": one.at(cap, "critical_passed"),
            "curve": one.curve,
            "assumed": one.notices,
        }
        for one in board.best_first(cap)
    ]


def shared_notices(store: Store, grading: Grading | None) -> tuple[Notice, ...]:
    """Those that hold whichever the policy."""
    return (*store.notices, *(grading.cautions if grading else ()))
