"""The certified cap: a distribution-free tolerance bound on the cap that unseen questions need."""

import math
from dataclasses import dataclass
from fractions import Fraction

import polars as pl

from whyforget.model.text import count


@dataclass(frozen=True)
class Certificate:
    cap: int | None
    sampled: int
    """Questions that have needs and are not critical."""
    order: int | None
    """Which of their `needs_cap`, from the smallest, is the bound."""
    reason: str | None = None
    """Why there is no cap."""


def exact(number: float) -> Fraction:
    """The decimal that was typed, so that 20 × 1.15 is 23 and not a hair more or less."""
    return Fraction(str(number))


def percent(share: float) -> str:
    return f"{share * 100:.10g}%"


def corrected(confidence: float, compared: int) -> Fraction:
    """Bonferroni: with each certificate at this confidence, all hold together at the one asked for."""
    return 1 - (1 - exact(confidence)) / compared


def corrected_decimal(confidence: float, compared: int) -> float:
    """For what takes a typed confidence. Rounded up, so that it never promises more."""
    if compared == 1:
        return confidence
    return min(math.ceil(corrected(confidence, compared) * 10**6) / 10**6, 1 - 1e-12)


def correction_note(target: float, confidence: float, compared: int) -> str:
    level = corrected_decimal(confidence, compared)
    # Rounded down, so that the sentence promises neither more than is certified nor 100%.
    shown = math.floor(round(level * 10**4, 6)) / 10**4
    note = (
        f"Picking a policy on the exam spends the exam. To stay {percent(confidence)} sure after comparing "
        f"{compared} policies, each is certified at {'' if shown == level else 'about '}{percent(shown)} "
        "(Bonferroni)."
    )
    if target == 1:
        return note
    alone, together = (fewest_questions(exact(target), corrected(confidence, n)) for n in (1, compared))
    return (
        f"{note} That takes at least {count(together, 'sampled question')}, "
        f"{together - alone:,} more than for one policy."
    )


def order_statistic(sampled: int, target: Fraction, confidence: Fraction) -> int | None:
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


def certify(needs_caps: pl.Series, target: Fraction, confidence: Fraction) -> Certificate:
    sampled = len(needs_caps)
    if target == 1:
        return Certificate(None, sampled, None, reason="No sample can certify a target of 100%.")
    order = order_statistic(sampled, target, confidence)
    if order is None:
        fewest = fewest_questions(target, confidence)
        reason = (
            f"It takes {count(fewest, 'logged or randomly drawn question')}, and the exam has {sampled:,}: "
            f"add {fewest - sampled:,} more. Hand-picked (critical) questions certify nothing."
        )
        return Certificate(None, sampled, None, reason)
    cap = needs_caps.sort(nulls_last=True)[order - 1]
    if cap is None:
        reason = (
            f"{needs_caps.null_count():,} of the {sampled:,} sampled questions fail at every cap, "
            f"and a certificate allows {sampled - order:,}."
        )
        return Certificate(None, sampled, order, reason=reason)
    return Certificate(cap, sampled, order)
