"""The exam at every cap at once, and the caps that follow from it."""

import math
from dataclasses import dataclass
from fractions import Fraction

import polars as pl

from whyforget.caps.grading import Grading, passing
from whyforget.model.errors import InputError
from whyforget.model.notebook import Shown
from whyforget.model.text import amount, count, percent

TARGET = 0.9
MARGIN = 0.15
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Certificate:
    cap: int | None
    sampled: int
    """Questions that have needs and are not critical."""
    reason: str | None = None
    """Why there is no cap."""


def exact(number: float) -> Fraction:
    """The decimal that was typed, so that 20 × 1.15 is 23 and not a hair more or less."""
    return Fraction(str(number))


def stricter(confidence: float, compared: int) -> Fraction:
    """Bonferroni: with each certificate at this confidence, all hold together at the one asked for."""
    return 1 - (1 - exact(confidence)) / compared


def correction_note(target: float, confidence: float, compared: int) -> str:
    level = stricter(confidence, compared)
    # Rounded down, so that the sentence promises neither more than is certified nor 100%.
    shown = Fraction(math.floor(level * 10**4), 10**4)
    note = (
        f"Picking a policy on the exam spends the exam. To stay {percent(confidence)} sure after comparing "
        f"{compared} policies, each is certified at {'about ' * (shown != level)}{percent(float(shown))} "
        "(Bonferroni)."
    )
    if target == 1:
        return note
    alone, together = (fewest_questions(exact(target), stricter(confidence, n)) for n in (1, compared))
    return (
        f"{note} That takes at least {count(together, 'sampled question')}, "
        f"{together - alone:,} more than for one policy."
    )


def _order_statistic(sampled: int, target: Fraction, confidence: Fraction) -> int | None:
    """The least k with BinomialCDF(k − 1; sampled, target) ≥ confidence, in whole numbers throughout."""
    hit, miss = target.numerator, target.denominator - target.numerator
    if sampled == 0 or hit == 0:
        return 1 if sampled else None
    allowed = math.floor((1 - confidence) * target.denominator**sampled)
    term, tail, least = hit**sampled, 0, None
    for k in range(sampled, 0, -1):
        tail += term
        if tail > allowed:
            break
        least = k
        term = term * k * miss // ((sampled - k + 1) * hit)
    return least


def fewest_questions(target: Fraction, confidence: Fraction) -> int:
    """How many sampled questions any certificate takes: 29 for 90% at 95%. The target is under 1."""
    if target == 0:
        return 1
    fewest = max(1, math.ceil(math.log(1 - confidence) / math.log(target)) - 1)
    return fewest if fewest < 100_000 and target**fewest <= 1 - confidence else fewest + 1


def _certify(needs_caps: pl.Series, target: Fraction, confidence: Fraction) -> Certificate:
    sampled = len(needs_caps)
    if target == 1:
        reason = "No sample can certify a target of 100%."
    elif (order := _order_statistic(sampled, target, confidence)) is None:
        fewest = fewest_questions(target, confidence)
        reason = (
            f"It takes {count(fewest, 'logged or randomly drawn question')}, and the exam has {sampled:,}: "
            f"add {fewest - sampled:,} more. Hand-picked (critical) questions certify nothing."
        )
    elif (cap := needs_caps.sort(nulls_last=True)[order - 1]) is None:
        reason = (
            f"{needs_caps.null_count():,} of the {sampled:,} sampled questions fail at every cap, "
            f"and a certificate allows {sampled - order:,}."
        )
    else:
        return Certificate(cap, sampled)
    return Certificate(None, sampled, reason)


def check_target(target: float) -> None:
    if not 0 <= target <= 1:
        raise InputError("`target`", f"{target:g} is out of range", "Use a share from 0 to 1, such as 0.9")


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        mend = "Use a share between 0 and 1, such as 0.95"
        raise InputError("`confidence`", f"{confidence:g} is out of range", mend)


def with_margin(cap: int, margin: float, option: str = "`margin`") -> int:
    if not 0 <= margin <= 1000:
        raise InputError(option, f"{margin:g} is out of range", "Use a share of 0 or more, such as 0.15")
    return math.ceil(cap * (1 + exact(margin)))


def tolerated(grading: Grading, target: float) -> int:
    """How many of the questions that are not critical may fail."""
    return math.floor(int((~grading.questions["critical"]).sum()) * (1 - exact(target)))


class Sweep(Shown):
    """An exam at every cap: its `curve`, `minimum_cap`, `recommended_cap` and `certified_cap`."""

    minimum_cap: int | None = None
    recommended_cap: int | None = None
    recommended_note: str | None = None
    """Why the recommended cap has less than its margin."""

    def __init__(self, grading: Grading, target: float, margin: float, confidence: float) -> None:
        check_target(target)
        check_confidence(confidence)
        with_margin(1, margin)
        if (questions := grading.questions).is_empty():
            problem = "no question applies to these memories, so nothing would be checked"
            raise InputError(grading.exam.name, problem, "Add a question, or choose another user")
        self.grading, self.policy = grading, grading.ranking.policy
        self.target, self.margin, self.confidence = target, margin, confidence
        edges = pl.concat([pl.Series([1]), questions["needs_cap"], questions["forbidden_from"]])
        caps = edges.drop_nulls().unique().sort().to_numpy()
        critical, others = questions.filter("critical"), questions.filter(~pl.col("critical"))
        vital, rest = passing(critical, caps), passing(others, caps)
        meets = (vital == critical.height) & (others.height - rest <= tolerated(grading, target))
        columns = {"cap": caps, "passed": vital + rest, "critical_passed": vital, "meets": meets}
        self.curve = pl.DataFrame(columns)
        """A row for each `cap` at which something changes, from 1: questions `passed`, of which
        `critical_passed`, and whether that `meets` the test. Each row holds until the next."""
        level = stricter(confidence, self.policy.compared)
        self.certificate = _certify(others.filter("has_needs")["needs_cap"], exact(target), level)
        self.certified_cap = self.certificate.cap
        if meets.any():
            self.minimum_cap = int(caps[meets][0])
            wished = with_margin(self.minimum_cap, margin)
            last = (pl.col("cap").shift(-1) - 1).fill_null(wished).filter("meets").max()
            self.recommended_cap = best = self.curve.filter(pl.col("cap") <= wished).select(last).item()
            note = f"Lowered from {wished:,}: above {best:,} a forbidden memory becomes retrievable."
            self.recommended_note = note if best < wished else None

    def meets(self, cap: int) -> bool:
        """Whether every critical question passes at the cap, and at least `target` of the others."""
        return bool(self.curve.filter(pl.col("cap") <= cap)["meets"][-1])

    @property
    def _caps(self) -> dict[str, int | None]:
        return {name: getattr(self, f"{name}_cap") for name in ("minimum", "recommended", "certified")}

    def _headline(self) -> str:
        return ", ".join(
            f"no {name} cap" if cap is None else f"{name} cap {amount(cap, self.policy.unit)}"
            for name, cap in self._caps.items()
        )

    def _table(self) -> pl.DataFrame:
        return self.curve


def sweep(
    grading: Grading, *, target: float = TARGET, margin: float = MARGIN, confidence: float = CONFIDENCE
) -> Sweep:
    """Find the smallest cap that passes, add a `margin`, and certify a cap for questions not yet asked.

    If the policy was picked from several (its `compared`), the certificate is corrected for that.

    >>> store = load_store("priya")
    >>> sweep(grade(rank(store), store.exam)).minimum_cap
    17
    """
    return Sweep(grading, target, margin, confidence)
