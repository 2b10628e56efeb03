"""The one gate: does a cap pass the exam and serve the log's searches, with room to spare?

`check`, the page, the report, a sign-off and a pass all take their verdict from here.
"""

from dataclasses import dataclass
from typing import Any

import polars as pl

from whyforget.caps.backtest import Backtest, served_lately
from whyforget.caps.decision import for_whom
from whyforget.caps.grading import QUESTION_COLUMNS, Grading, why_it_fails
from whyforget.caps.sweep import TARGET, sweep, with_margin
from whyforget.caps.verdict import by_harm, worst_of
from whyforget.model.notebook import Shown
from whyforget.model.text import amount, cap_label, count, percent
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


class Check(Shown):
    """Whether a cap `passed` the gate, and its `failures`. It must pass on all the evidence that there is."""

    by_file: Trial | None = None
    """For a memory file with no exam or log."""
    cut: pl.DataFrame | None = None
    """The rules and safety facts that such a file loses, worst first."""

    def __init__(
        self,
        ranking: Ranking,
        cap: int,
        target: float,
        min_margin: float,
        grading: Grading | None,
        backtest: Backtest | None = None,
        objection: str = "",
    ) -> None:
        """An `objection` is what real searches say against a cap in effect. It outranks any simulation."""
        with_margin(1, min_margin, "`min_margin`")  # refuses a bad margin even where no cap passes
        self.cap, self.unit, self.target = cap, ranking.policy.unit, target
        self.grading, self.backtest = grading, backtest
        self.by_record = Trial(False, cap + 1, cap + 1, objection) if objection else None
        self.by_log = _by_log(backtest, min_margin) if backtest else None
        self.by_exam = _by_exam(grading, cap, target, min_margin, backtest is None) if grading else None
        if not (grading or backtest):
            self.by_file, self.cut = _by_file(ranking, cap, min_margin)
        trials = list(filter(None, (self.by_record, self.by_log, self.by_exam, self.by_file)))
        self.passed = all(trial.passed for trial in trials)
        self.minimum_cap = _largest([trial.minimum_cap for trial in trials])
        self.required_cap = _largest([trial.required_cap for trial in trials])
        self.served = backtest.outlook.share(cap) if backtest else None
        """The share of a log's recent searches in which the cap would bind, if a log was checked."""
        self.grounds = " ".join(trial.sentence for trial in trials)
        self.sentence = f"{'Passed' if self.passed else 'Failed'}. {self.grounds}"

    @property
    def failures(self) -> pl.DataFrame:
        """Every graded question that fails, even where the target tolerates it."""
        if self.grading is None:
            return pl.DataFrame(schema=dict.fromkeys(QUESTION_COLUMNS, pl.String))
        return self.grading.failures(self.cap)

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
    cap = grading.ranking.policy.cap if cap is None else cap
    return Check(grading.ranking, cap, target, min_margin, grading)


def _by_file(ranking: Ranking, cap: int, min_margin: float) -> tuple[Trial, pl.DataFrame]:
    """A memory file passes if its agent loads every rule and safety fact."""
    harms = by_harm(ranking)
    needed = harms.drop_nulls("kind")
    lost, minimum = needed.filter(evicted_at(cap)), max(needed["needs_cap"], default=1)
    required, limit = with_margin(minimum, min_margin), file_cut.limit_at(ranking, cap)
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
    return Trial(cap >= required, minimum, required, said), lost["file", "line", "kind", "id", "content"]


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
