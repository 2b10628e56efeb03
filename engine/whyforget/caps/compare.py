"""Every policy on one store and one exam, and what any two of them disagree on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from whyforget.caps.backtest import share
from whyforget.caps.decision import assumptions
from whyforget.caps.grading import Grading, passes_at, question_name
from whyforget.caps.replay import Replay
from whyforget.caps.sweep import Sweep, correction_note, sweep
from whyforget.caps.verdict import at_cap
from whyforget.model.errors import Notice
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.model.text import amount, count
from whyforget.policy.plan import cut
from whyforget.policy.ranking import Ranking
from whyforget.policy.registry import SCORERS


@dataclass(frozen=True, eq=False)
class Board:
    """Every policy at one cap, judged by the exam or by the log."""

    order: list[str]
    """Best first. Your own wins ties."""
    sentence: str
    table: pl.DataFrame
    rows: list[dict[str, Any]]
    """For the JSON."""


class PolicyResult:
    """How one policy does at every cap. It holds no ranking, so that a dozen stay small."""

    def __init__(self, swept: Sweep) -> None:
        self.name, self.curve = swept.policy.name, swept.curve
        self.minimum_cap, self.certificate = swept.minimum_cap, swept.certificate
        self.full_cap, self.notices = swept.grading.ranking.full_cap, swept.grading.ranking.policy_notices

    def at(self, cap: int, column: str = "passed") -> int:
        return int(self.curve.filter(pl.col("cap") <= cap)[column][-1])

    def merit(self, cap: int) -> tuple[int, float, int]:
        """The one rule for "better": critical questions, then the minimum cap, then all questions."""
        return self.at(cap, "critical_passed"), -(self.minimum_cap or math.inf), self.at(cap)

    def row(self, cap: int) -> dict[str, Any]:
        return {
            "name": self.name,
            "minimum_cap": self.minimum_cap,
            "certified_cap": self.certificate.cap,
            "certified_reason": self.certificate.reason,
            "passed": self.at(cap),
            "critical_passed": self.at(cap, "critical_passed"),
            "curve": self.curve,
            "assumed": self.notices,
        }


class Leaderboard:
    """How every policy does on one exam, at every cap."""

    def __init__(self, gradings: Iterable[Grading], target: float, confidence: float) -> None:
        """Each grading's policy says how many were `compared`."""
        self.by_name: dict[str, PolicyResult] = {}
        for grading in gradings:
            policy = grading.ranking.policy
            self.by_name[policy.name] = PolicyResult(sweep(grading, target=target, confidence=confidence))
        self.unit, self.correction = policy.unit, correction_note(target, confidence, policy.compared)
        self.questions, self.critical = grading.questions.height, int(grading.questions["critical"].sum())
        self.full_cap = max(one.full_cap for one in self.by_name.values())

    def at(self, own: Policy) -> Board:
        cap, yours = own.cap, self.by_name[own.name]
        results = sorted(self.by_name.values(), key=lambda one: (one.merit(cap), one is yours), reverse=True)
        rows, order = [one.row(cap) for one in results], [one.name for one in results]
        figures = {"critical passed": "critical_passed", "minimum cap": "minimum_cap"}
        figures |= {"questions passed": "passed", "certified cap": "certified_cap"}
        table = pl.DataFrame({"policy": order}).with_columns(
            pl.Series(title, [row[name] for row in rows], pl.Int64) for title, name in figures.items()
        )
        if self.critical == self.questions:
            table = table.drop("questions passed").rename({"critical passed": "questions passed"})
        elif not self.critical:
            table = table.drop("critical passed")
        return Board(order, self._headline(results[0], yours, own), table, rows)

    def _headline(self, best: PolicyResult, yours: PolicyResult, own: Policy) -> str:
        """It gives the first part of `merit` in which the best differs from yours."""
        cap, at, of = own.cap, f"At {own.cap_label}", f"of {count(self.questions, 'question')}"
        theirs, ours = (one.at(cap, "critical_passed") for one in (best, yours))
        vital = f"of {count(self.critical, 'critical question')}" if self.critical < self.questions else of
        least = yours.minimum_cap and amount(yours.minimum_cap, self.unit)
        if best is yours:
            passed = f"{ours:,} {vital}" if self.critical else f"{yours.at(cap):,} {of}"
            exam = f", and the exam from {least}" if least else ""
            return f"{at}, no policy beats {own.name}, which passes {passed}{exam}."
        if theirs != ours:
            return f"{at}, {best.name} passes {theirs:,} {vital}; {own.name} passes {ours:,}."
        if best.minimum_cap and best.minimum_cap != yours.minimum_cap:
            needs = f"needs {least}" if least else "passes it at no cap"
            return (
                f"{best.name} passes the exam from {amount(best.minimum_cap, self.unit)}; {own.name} {needs}."
            )
        return f"{at}, {best.name} passes {best.at(cap):,} {of}; {own.name} passes {yours.at(cap):,}."


def _served_row(name: str, served: float | None) -> dict[str, Any]:
    unknown = dict.fromkeys(("minimum_cap", "certified_cap", "passed", "curve"))
    return {"name": name, "served": served} | unknown


def log_board(own: Policy, runs: dict[str, Replay]) -> Board:
    served = {name: float(run.served(own.cap).mean()) for name, run in runs.items()}
    order = sorted(served, key=lambda name: (-served[name], name != own.name))
    traffic, best, ours = runs[own.name].traffic, order[0], share(served[own.name])
    of = f"of {count(traffic.searches.height, 'search', 'searches')}{traffic.label}"
    said = f"{best} serves {share(served[best])} {of}; {own.name} serves {ours}"
    if best == own.name:
        said = f"no policy beats {best}, which serves {ours} {of}"
    table = pl.DataFrame({"policy": order, "served": [share(served[name]) for name in order]})
    rows = [_served_row(name, served[name]) for name in order]
    return Board(order, f"At {own.cap_label}, {said}.", table, rows)


def rival_of(own: str, board: Board | None) -> str:
    """The best other policy, or the usual one where nothing ranks them."""
    return next(name for name in (board.order if board else ("informative", *SCORERS)) if name != own)


class Difference:
    """The memories, or the questions, on which two policies disagree."""

    def __init__(self, noun: str, only_by: str, names: tuple[str, str], rows: pl.DataFrame) -> None:
        """Each row is `kept_by` the first, or not."""
        (first, second), total, firsts = names, rows.height, int(rows["kept_by"].sum())
        self.rows = rows.with_columns(
            kept_by=pl.when("kept_by").then(pl.lit(first)).otherwise(pl.lit(second))
        )
        self.table = self.rows.select(pl.col("kept_by").alias(only_by), pl.exclude("kept_by"))
        split = f"{count(total, noun)}: {firsts:,} {only_by} {first}, {total - firsts:,} only by {second}"
        how = f"differ on {split}" if total else f"agree on every {noun}"
        self.sentence = f"The {first} and {second} policies {how}."


def _differing_memories(first: Ranking, second: Ranking, cap: int) -> pl.DataFrame:
    """Those that their keeper ranks highest come first. Under the other policy they are evicted or faded."""
    theirs = cut(second, cap).memories.select("row", other_status="status", other_rank="rank")
    ours = cut(first, cap).memories.select("row", "scope", "id", "content", "status", "rank")
    in_first = pl.col("status") == "kept"
    otherwise = pl.when(in_first).then("other_status").otherwise("status")
    return (
        ours.join(theirs, "row")
        .filter(in_first != (pl.col("other_status") == "kept"))
        .sort(pl.when(in_first).then("rank").otherwise("other_rank"), "row")
        .select("scope", "id", "content", kept_by=in_first, otherwise=otherwise)
    )


def _differing_questions(first: Grading, second: Grading, cap: int) -> pl.DataFrame:
    return (
        first.questions.join(second.questions.select("question", in_second=passes_at(cap)), "question")
        .filter(passes_at(cap) != pl.col("in_second"))
        .sort("critical", "question", descending=[True, False])
        .select("scope", "id", "text", "critical", kept_by=passes_at(cap))
    )


class Comparison(Shown):
    """A `sentence` on whether a policy beats your own, and what the two `names` disagree on."""

    leaderboard: Leaderboard | None = None
    """None without an exam, like `questions`."""
    questions: Difference | None = None
    saved_question = ""
    """Names a critical question that your own policy fails and the second passes, if there is one."""
    needs_an_exam = "Curves, minimum caps and the ceiling need an exam."

    def __init__(
        self,
        own: Policy,
        board: Board | None,
        rankings: tuple[Ranking, Ranking],
        graded: tuple[Leaderboard, Grading, Grading] | None,
    ) -> None:
        """Of two policies' rankings and, with an exam, of all policies and those two's gradings."""
        self.cap, self.board = own.cap, board
        self.names = names = rankings[0].policy.name, rankings[1].policy.name
        self.memories = Difference("memory", "kept only by", names, _differing_memories(*rankings, own.cap))
        self.sentence = (board or self.memories).sentence
        self.better = board.order[: board.order.index(own.name)] if board else []
        """The policies that beat your own, best first."""
        self.assumed = {each.policy.name: each.policy_notices for each in rankings}
        """What each policy assumed where the store lacks an input."""
        if graded:
            self.leaderboard, rows = graded[0], _differing_questions(*graded[1:], own.cap)
            self.questions = Difference("question", "passed only by", names, rows)
            broken = graded[1].questions.join(
                rows.filter("critical", ~pl.col("kept_by")), ["scope", "id"], "semi"
            )
            if broken.height and names[0] == own.name:
                at, question = at_cap(own.cap, own.unit), question_name(broken.row(0, named=True))
                self.saved_question = f"{at}, {question} fails under {names[0]}, but not under {names[1]}."
            self.assumed = {name: each.notices for name, each in self.leaderboard.by_name.items()}

    @property
    def certificate_sentence(self) -> str:
        """What picking the second policy would cost in certainty."""
        if (exam := self.leaderboard) is None:
            return ""
        second = exam.by_name[self.names[1]]
        if (cap := second.certificate.cap) is None:
            return (
                f"{exam.correction} There is no certified cap for {second.name}. {second.certificate.reason}"
            )
        failed = exam.critical - second.at(cap, "critical_passed")
        warning = f" That cap alone fails {count(failed, 'critical question')}." * bool(failed)
        above = f", above the current {amount(self.cap, exam.unit)}" * (cap > self.cap)
        certified = f"The certified cap for {second.name} is {amount(cap, exam.unit)}{above}."
        return f"{exam.correction} {certified}{warning}"

    @property
    def caveats(self) -> str:
        """What the exam and any certificate assume."""
        results = self.leaderboard.by_name.values() if self.leaderboard else ()
        return " ".join(assumptions(any(one.certificate.cap for one in results)))

    _json_fields = ("cap", "better")

    def _json(self) -> dict[str, Any]:
        exam, questions = self.leaderboard, self.questions and self.questions.rows
        return super()._json() | {
            "answer": self.sentence,
            "questions": exam and exam.questions,
            "policies": self.board.rows if self.board else [_served_row(name, None) for name in SCORERS],
            "correction": exam and exam.correction,
            "between": {"names": self.names, "memories": self.memories.rows, "questions": questions},
        }

    def _table(self) -> pl.DataFrame:
        return self.board.table if self.board else self.memories.rows


def shared_notices(store: Store, grading: Grading | None) -> tuple[Notice, ...]:
    """Those that hold whichever the policy."""
    return (*store.notices, *(grading.cautions if grading else ()))
