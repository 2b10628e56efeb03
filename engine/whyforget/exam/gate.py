"""The gate: does the exam pass at a cap, with room to spare?"""

from dataclasses import dataclass

import polars as pl

from whyforget.exam.certificate import exact
from whyforget.exam.decision import for_whom
from whyforget.exam.grading import QUESTION_COLUMNS, Grading, why_it_fails
from whyforget.exam.sweep import TARGET, sweep, with_margin
from whyforget.model.notebook import Shown
from whyforget.model.text import Unit, amount, cap_label, count


@dataclass(frozen=True, eq=False, repr=False)
class Check(Shown):
    """Whether a cap `passed` the gate, and its `failures`."""

    grading: Grading | None
    """None where only a log was checked."""
    cap: int
    passed: bool
    exam_passed: bool
    """Leaving the margin aside."""
    minimum_cap: int | None
    required_cap: int | None
    """The minimum with its margin."""
    failures: pl.DataFrame
    """Every graded question that fails, even where the target tolerates it."""
    sentence: str
    target_met: bool
    """Enough of the questions that are not critical pass."""
    served: float | None = None
    """The share of a log's searches, if one was checked."""
    traffic_failure: str = ""
    unit: Unit = "memories"

    def explained_failures(self) -> pl.DataFrame:
        """Each failure, with a sentence in `because`."""
        because = pl.Series(
            [why_it_fails(each, self.cap) for each in self.failures.to_dicts()], dtype=pl.String
        )
        return self.failures.select("id", "scope", "critical", "needs_cap", "reason", because=because)

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.failures.select(QUESTION_COLUMNS)


def check(
    grading: Grading, cap: int | None = None, *, target: float = TARGET, min_margin: float = 0.0
) -> Check:
    """Whether every critical question and a `target` share of the others pass, with `min_margin` to spare.

    >>> store = load_store("priya")
    >>> check(grade(rank(store), store.exam), 5).passed
    False
    """
    policy = grading.ranking.policy
    cap = policy.cap if cap is None else cap
    swept = sweep(grading, target=target)
    with_margin(1, min_margin, "`min_margin`")  # refuses a bad margin even where no cap passes
    minimum = swept.minimum_cap
    required = None if minimum is None else with_margin(minimum, min_margin)
    exam_passed = swept.meets(cap)
    passed = exam_passed and required is not None and cap >= required
    failures, total = grading.failures(cap), grading.questions.height
    passing = f"{total - failures.height:,} of {count(total, 'question passes', 'questions pass')}"
    tally = f"At {cap_label(cap, policy.unit)}, {passing}{for_whom(grading.ranking)}."
    if minimum is None or required is None:
        tally += " No cap passes this exam."
    elif exam_passed and not passed:
        margin, takes = f"{min_margin * 100:g}%", amount(required, policy.unit)
        tally += f" But a margin of {margin} over the minimum cap, {minimum:,}, takes {takes}."
    else:
        tally += f" The minimum cap is {amount(minimum, policy.unit)}."
    sentence = f"{'Passed' if passed else 'Failed'}. {tally}"
    others, others_failed = (int((~rows["critical"]).sum()) for rows in (grading.questions, failures))
    target_met = others - others_failed >= others * exact(target)
    return Check(
        grading, cap, passed, exam_passed, minimum, required, failures, sentence, target_met, unit=policy.unit
    )
