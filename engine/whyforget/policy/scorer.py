"""What a policy's scorer must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy, Salience

TERM = "term."
DECIMALS = 9
"""Scores are compared at this precision, so 0.5 + 0.1 − 0.2 is on the 0.40 bound and not under it."""

Row = dict[str, Any]


@dataclass(frozen=True)
class Wording:
    """How one term of one memory is shown."""

    label: str
    """The input in a few words, such as "used 3 times"."""
    origin: str = "given"
    """`given`, `inferred` or `absent`."""
    evidence: str = ""
    """For an inferred signal, the rule and the words behind it."""


@dataclass(frozen=True)
class Scorer:
    name: str
    summary: str
    score: Callable[[pl.DataFrame, Policy], pl.DataFrame]
    """Adds to a state frame, whose `pinned` already includes protection and which has `size`:

    `term.<signal>` columns that sum to `salience`; `strength` in 0–1; `sort_key`, highest first;
    and `faded`. Each row's result depends on that row alone, so remedies can be tried on one row.
    """
    word: Callable[[Row, Policy], dict[str, Wording]]
    """Labels a scored row's terms by signal, and `decay` if strength can differ from salience."""
    prepare: Callable[[pl.DataFrame, Policy], pl.DataFrame] = lambda state, _: state
    """Adds, before `score`, the columns that depend on a memory's neighbours or that time never changes.

    It may not read the policy's weights, half-lives or tiers.
    """
    apply_weights: Callable[[pl.DataFrame, Salience], pl.DataFrame] = lambda state, _: state
    """Does the part of `score` that reads the signal weights, so that a new half-life need not repeat it."""
    floor: Callable[[Policy], float | None] = lambda _: None
    notices: Callable[[pl.DataFrame, Policy], list[Notice]] = lambda _live, _policy: []
    """What the scorer had to assume about these live memories."""
    use_moves_others: bool = False
    """`prepare` reads the last access, so a remedy is tried by ranking the whole scope again."""
    fade_day: Callable[[Policy], pl.Expr] | None = None
    """For a policy that fades without a floor: the first whole day of age on which a memory has faded."""
    why_faded: Callable[[Policy], str] = lambda _: "the policy lets it go"
    """For such a policy, the reason as a clause."""
