"""When each memory fades, if nothing uses or confirms it again."""

import polars as pl

from whyforget.model.record import TIME
from whyforget.model.times import day
from whyforget.policy.ranking import Ranking

# Past a thousand years is never, and keeps dates within what Python can hold.
_NEVER_AFTER_DAYS = 365_000


def fade_days(ranking: Ranking) -> pl.Series:
    """Row for row with `ranking.memories`: the first whole day of age on which it has faded.

    0 if it never reached the floor. Null if it never fades or is not live.
    """
    memories, days = ranking.memories, ranking.fading.day
    age = pl.when(days.is_between(0, _NEVER_AFTER_DAYS)).then(days)
    if grace := ranking.policy.grace_days:
        lived = (pl.col("clock") - pl.col("created_at")).dt.total_days()
        age = pl.when(age.is_not_null()).then(pl.max_horizontal(age, grace - lived))
    ages = pl.col("retired").is_null() & ~pl.col("pinned") & pl.col("clock").is_not_null()
    return memories.select(fade_day=pl.when(ages).then(age).cast(pl.Int64)).to_series()


def fades_at(ranking: Ranking) -> pl.Series:
    """`fade_days` as dates, counted from each memory's clock. A faded memory's is never ahead of as-of."""
    date = pl.col("clock") + pl.duration(days=pl.col("fade_day"))
    overdue = pl.col("faded") & (date > pl.col("as_of"))
    dated = ranking.memories.select("clock", "faded", "as_of").with_columns(fade_days(ranking))
    return dated.select(fades_at=pl.when(overdue).then("as_of").otherwise(date).cast(TIME)).to_series()


def fade_sentence(ranking: Ranking, row: int) -> str | None:
    """Such as "Fades on 5 Nov 2026 unless used.", for a memory that has yet to fade."""
    dates = ranking.memories.select("row", "faded").with_columns(fades_at(ranking))
    date = dates.filter(pl.col("row") == row, ~pl.col("faded"))["fades_at"].drop_nulls()
    return None if date.is_empty() else f"Fades on {day(date[0])} unless used."
