"""Finding the facts that it could harm someone to forget."""

import polars as pl

from whyforget.analysis.language import NAMES, languages_in
from whyforget.model.safety import COVERED, LOOK_ALIKES, SAFETY_PATTERNS
from whyforget.model.text import join_and, unaccented

_WORTH_SAYING = 0.1
"""A smaller share of a store may be only the error of the estimate."""


def _searched(column: str) -> pl.Expr:
    return unaccented(pl.col(column)).str.replace_all(LOOK_ALIKES, " ")


def is_safety_fact(column: str = "content") -> pl.Expr:
    return _searched(column).str.contains("|".join(SAFETY_PATTERNS.values()))


def safety_kind() -> pl.Expr:
    """Such as "allergy", for a memory with one of the safety words; else null."""
    text = _searched("content")
    return pl.coalesce(
        pl.when(text.str.contains(pattern)).then(pl.lit(kind)) for kind, pattern in SAFETY_PATTERNS.items()
    )


def not_covered(texts: pl.Series) -> str | None:
    """A caution, if much is written in a language whose safety words are not known."""
    others = {code: share for code, share in languages_in(texts).items() if code not in COVERED}
    if (share := sum(others.values())) < _WORTH_SAYING:
        return None
    names = join_and([NAMES[code] for code in others if others[code] >= share / 4] or ["other languages"])
    return (
        f"About {share:.0%} of the store seems to be in {names}, which the checks of wording do not cover: "
        "safety facts, secrets and passed dates may be missed."
    )
