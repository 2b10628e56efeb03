"""The inputs that several scorers read, and what they say when a store lacks one."""

import math
from datetime import timedelta

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.state import days_since
from whyforget.model.tallies import Counted, tallied
from whyforget.model.text import count
from whyforget.policy.scorer import DECIMALS, LAST_ACCESS, TERM, Row, TermLabel

CREATION = pl.coalesce("created_at", "confirmed_at")
DAYS_STORED = days_since(CREATION).clip(lower_bound=0)

IDLE_WORDS = ("as_of", "clock", "last_used_at", "confirmed_at", "access_count_origin")
AGE_WORDS = ("as_of", "created_at", "confirmed_at")
"""What `idle_label` and `age_label` read."""

_A_DECADE = 3650


def scored(state: pl.DataFrame, terms: dict[str, pl.Expr], sort_key: pl.Expr) -> pl.DataFrame:
    """Strength is the sum of the terms, and nothing fades. A null term adds nothing; a null key is last."""
    columns = {TERM + name: value.fill_null(0.0) for name, value in terms.items()}
    return (
        state.with_columns(**columns)
        .with_columns(salience=pl.sum_horizontal(*columns))
        .with_columns(
            strength=pl.col("salience").clip(0, 1),
            sort_key=sort_key.cast(pl.Float64).fill_null(-math.inf),
            faded=pl.lit(False),
        )
    )


def then_lowest(score: pl.Expr, staleness: pl.Expr) -> pl.Expr:
    """A sort key: the score at 9 decimals, then the lowest staleness, for decay too small to show there."""
    within_a_step = (0.9 / (1 + staleness / _A_DECADE)).fill_null(0.0)
    steps: pl.Expr = (score * 10**DECIMALS).round()
    return steps + within_a_step


def whole_days(days: float) -> str:
    return count(max(0, round(days)), "day")


def span(days: float) -> str:
    return count(round(days * 24), "hour") if 0 < days < 2 else whole_days(days)


def label_from_uses(row: Row, label: str, evidence: str = "") -> TermLabel:
    """Where the uses were only estimated, that is the evidence."""
    if row["access_count_origin"] == "inferred":
        return TermLabel(label, "inferred", "estimated by word search of the log's messages")
    return TermLabel(label, "given", evidence)


def uses_label(row: Row, evidence: str = "") -> TermLabel:
    if row["access_count_origin"] == "absent":
        return TermLabel("use", "absent")
    uses = row["access_count"]
    return label_from_uses(row, f"used {count(uses, 'time')}" if uses else "never used", evidence)


def idle_label(row: Row, evidence: str = "", unused: str = ", no dated use since") -> TermLabel:
    last = max(filter(None, (row["clock"], row["last_used_at"])), default=None)
    if last is None:
        return TermLabel("no date", "absent")
    idle = span((row["as_of"] - last) / timedelta(days=1))
    if last == row["last_used_at"]:
        return label_from_uses(row, f"last used {idle} ago", evidence)
    since = "confirmed" if last == row["confirmed_at"] else "stored"
    return TermLabel(f"{since} {idle} ago{unused}", evidence=evidence)


def age_label(row: Row) -> TermLabel:
    if (created := row["created_at"] or row["confirmed_at"]) is None:
        return TermLabel("no creation date", "absent")
    return TermLabel(f"{span((row['as_of'] - created) / timedelta(days=1))} old")


def lacking(live: pl.DataFrame, missing: pl.Expr, kind: str, what: str, instead: str) -> list[Notice]:
    lack = live.select(missing.sum()).item()
    return [tallied(kind, f"No {what} for ", Counted(lack, "live memory"), f": {instead}.")] if lack else []


def undated_notices(live: pl.DataFrame, instead: str) -> list[Notice]:
    return lacking(live, pl.col("clock").is_null(), "undated", "date", instead)


def access_notices(live: pl.DataFrame, instead: str = "such a memory goes first") -> list[Notice]:
    unknown_use = (pl.col("access_count_origin") == "absent") | (pl.col("access_count") > 0)
    stands_in = unknown_use & pl.col("last_used_at").is_null() & pl.col("clock").is_not_null()
    fallback = "the date of creation or confirmation stands in"
    return [
        *lacking(live, LAST_ACCESS.is_null(), "undated", "date", instead),
        *lacking(live, stands_in, "no-last-use", "date of last use", fallback),
    ]


def use_notices(live: pl.DataFrame, instead: str) -> list[Notice]:
    return lacking(live, pl.col("access_count_origin") == "absent", "no-use", "count of uses", instead)


def importance_notices(live: pl.DataFrame, instead: str) -> list[Notice]:
    return lacking(live, pl.col("importance").is_null(), "no-importance", "importance", instead)
