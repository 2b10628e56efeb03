"""The one gate: does a cap pass the exam and serve the log's searches, with room to spare?

`check`, the page, the report, a sign-off and a pass all take their verdict from here.
"""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from whyforget.caps.backtest import Backtest, served_lately
from whyforget.caps.decision import for_whom
from whyforget.caps.grading import QUESTION_COLUMNS, Grading, why_it_fails
from whyforget.caps.sweep import TARGET, percent, sweep, with_margin
from whyforget.caps.verdict import by_harm, worst_of
from whyforget.model.notebook import Shown
from whyforget.model.text import Unit, amount, cap_label, count
from whyforget.policy import file_cut
from whyforget.policy.demand import evicted_at
from whyforget.policy.ranking import Ranking


@dataclass(frozen=True)
class Trial:
    """How a cap fared against one kind of evidence: the exam, or the log."""

    passed: bool
    minimum_cap: int | None
    required_cap: int | None
    """The minimum with its margin."""
    sentence: str


@dataclass(frozen=True, eq=False, repr=False)
class Check(Shown):
    """Whether a cap `passed` the gate, and its `failures`."""

    cap: int
    unit: Unit
    target: float
    grading: Grading | None = None
    backtest: Backtest | None = None
    by_exam: Trial | None = None
    by_log: Trial | None = None
    by_record: Trial | None = None
    """Only where the cap is in effect, and real searches speak against it."""
    by_file: Trial | None = None
    """For a memory file with no exam or log."""
    cut: pl.DataFrame | None = None
    """The rules and safety facts that such a file loses, worst first."""

    @property
    def _trials(self) -> list[Trial]:
        return list(filter(None, (self.by_record, self.by_log, self.by_exam, self.by_file)))

    @property
    def passed(self) -> bool:
        return all(trial.passed for trial in self._trials)

    @property
    def minimum_cap(self) -> int | None:
        return _largest([trial.minimum_cap for trial in self._trials])

    @property
    def required_cap(self) -> int | None:
        """The minimum with its margin."""
        return _largest([trial.required_cap for trial in self._trials])

    @property
    def served(self) -> float | None:
        """The share of a log's recent searches in which the cap would bind, if a log was checked."""
        return None if self.backtest is None else self.backtest.outlook.share(self.cap)

    @property
    def failures(self) -> pl.DataFrame:
        """Every graded question that fails, even where the target tolerates it."""
        if self.grading is None:
            return pl.DataFrame(schema=dict.fromkeys(QUESTION_COLUMNS, pl.String))
        return self.grading.failures(self.cap)

    @property
    def grounds(self) -> str:
        return " ".join(trial.sentence for trial in self._trials)

    @property
    def sentence(self) -> str:
        return f"{'Passed' if self.passed else 'Failed'}. {self.grounds}"

    def explained_failures(self) -> pl.DataFrame:
        """Each failure, with a sentence in `because`."""
        failures = self.failures
        because = pl.Series([why_it_fails(each, self.cap) for each in failures.to_dicts()], dtype=pl.String)
        return failures.select("id", "scope", "critical", "needs_cap", "reason", because=because)

    _json_fields = ("passed", "cap", "minimum_cap", "required_cap", "served")

    def _json(self) -> dict[str, Any]:
        cut = {} if self.cut is None else {"cut": self.cut}
        return super()._json() | {"message": self.sentence, "failures": self.explained_failures()} | cut

    def _table(self) -> pl.DataFrame:
        return self.failures.select(QUESTION_COLUMNS) if self.cut is None else self.cut


def check(
    grading: Grading, cap: int | None = None, *, target: float = TARGET, min_margin: float = 0.0
) -> Check:
    """Whether every critical question and a `target` share of the others pass, with `min_margin` to spare.

    >>> store = load_store("priya")
    >>> check(grade(rank(store), store.exam), 5).passed
    False
    """
    policy = grading.ranking.policy
    return gate(policy.cap if cap is None else cap, policy.unit, grading, None, target, min_margin)


def gate(
    cap: int, unit: Unit, grading: Grading | None, backtest: Backtest | None, target: float, min_margin: float
) -> Check:
    """A cap must pass on all the evidence that there is."""
    with_margin(1, min_margin, "`min_margin`")  # refuses a bad margin even where no cap passes
    by_exam = None if grading is None else _by_exam(grading, cap, target, min_margin, backtest is None)
    by_log = None if backtest is None else _by_log(backtest, min_margin)
    return Check(cap, unit, target, grading, backtest, by_exam, by_log)


def file_gate(ranking: Ranking, cap: int, target: float, min_margin: float) -> Check:
    """A memory file passes if its agent loads every rule and safety fact."""
    harms = by_harm(ranking)
    needed = harms.drop_nulls("kind")
    lost, minimum = needed.filter(evicted_at(cap)), max(needed["needs_cap"], default=1)
    required, limit = with_margin(minimum, min_margin, "`min_margin`"), file_cut.limit_at(ranking, cap)
    if lost.height:
        row = lost.row(0, named=True)
        many = count(lost.height, "rule or safety fact is", "rules or safety facts are")
        said = (
            f"At {limit}, {many} evicted{':' if lost.height == 1 else ', among them'} {worst_of(lost)}."
            f" What would save it: {file_cut.moving(row)} or {file_cut.fitting(ranking, cap, row)}."
        )
    else:
        said = f"At {limit}, no rule or safety fact is evicted, of {needed.height:,} found."
        if others := harms.filter(evicted_at(cap)).height:
            said += f" {count(others, 'other memory is', 'other memories are')}."
        if cap < required:
            said += f" But one is within {percent(min_margin)} of the limit."
    trial = Trial(cap >= required, minimum, required, said)
    cut = lost.select("file", "line", "kind", "id", "content")
    return Check(cap, ranking.policy.unit, target, by_file=trial, cut=cut)


def against_record(checked: Check, objection: str) -> Check:
    """What really happened outranks any simulation."""
    more = checked.cap + 1
    return replace(checked, by_record=Trial(False, more, more, objection)) if objection else checked


def _largest(caps: list[int | None]) -> int | None:
    return None if None in caps else max(filter(None, caps))


def _by_exam(grading: Grading, cap: int, target: float, min_margin: float, alone: bool) -> Trial:
    unit, swept = grading.ranking.policy.unit, sweep(grading, target=target)
    failing, total = grading.failures(cap).height, grading.questions.height
    passing = f"{total - failing:,} of {count(total, 'question passes', 'questions pass')}"
    tally = f"At {cap_label(cap, unit)}, {passing}{for_whom(grading.ranking)}."
    if (minimum := swept.minimum_cap) is None:
        return Trial(False, None, None, f"{tally} No cap passes this exam.")
    required = with_margin(minimum, min_margin)
    if swept.meets(cap) and cap < required:
        margin, takes = percent(min_margin), amount(required, unit)
        tally += f" But a margin of {margin} over the minimum cap, {minimum:,}, takes {takes}."
    elif alone:
        tally += f" The minimum cap is {amount(minimum, unit)}."
    return Trial(swept.meets(cap) and cap >= required, minimum, required, tally)


def _by_log(backtest: Backtest, min_margin: float) -> Trial:
    cap, unit, decision = backtest.policy.cap, backtest.policy.unit, backtest.decision
    target, serves = percent(backtest.outlook.target), served_lately(backtest.outlook, cap)
    tally = f"The backtest at {cap_label(cap, unit)} serves {serves}{backtest.traffic.label}."
    if (minimum := backtest.outlook.minimum_cap) is None or decision.cap is None:
        return Trial(backtest.passed, None, None, f"{tally} No cap serves {target}.")
    required = with_margin(minimum, min_margin)
    passed = backtest.passed and (not min_margin or cap >= required)
    tally += f" The target is {target}."
    if min_margin:
        tally += f" A margin of {percent(min_margin)} takes {amount(required, unit)}."
    if decision.too_short:
        tally += " The log is too short to tell whether that will hold."
    return Trial(passed, minimum, required, f"{tally} The cap to set is {amount(decision.cap, unit)}.")
