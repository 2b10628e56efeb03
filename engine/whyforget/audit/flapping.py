"""Memories that go in and out of reach from one pass to the next."""

import polars as pl

from whyforget.model.record import IDENTITY
from whyforget.policy.plan import LIVE_STATUSES

FEWEST_CROSSINGS = 2


def flapping(log: pl.DataFrame) -> pl.DataFrame:
    """Those that crossed the line at least twice: `scope`, `id`, `crossings` and `statuses`, most first.

    Going from evicted to faded crosses nothing, and a decision that was undone does not count.
    """
    kept = pl.col("kind") == "kept"
    return (
        log.filter(pl.col("kind").is_in(LIVE_STATUSES), ~pl.col("undone"), pl.col("id").is_not_null())
        .sort("seq")
        .group_by(IDENTITY)
        .agg(crossings=(kept != kept.shift()).sum(), statuses=pl.col("kind"))
        .filter(pl.col("crossings") >= FEWEST_CROSSINGS)
        .sort("crossings", *IDENTITY, descending=[True, False, False])
    )
