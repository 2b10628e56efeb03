"""Keeps what is short, important and lately used."""

import polars as pl

from whyforget import Scorer

BRIEF = Scorer(
    "brief",
    "Short, important and lately used memories stay.",
    terms={
        "brevity": 0.4 * 40 / (40 + pl.col("content").str.len_chars()),
        "importance": 0.3 * pl.col("importance"),
        "freshness": 0.3 * 0.5 ** (pl.col("idle_days") / 90),
    },
    labels={"brevity": "few words", "freshness": "lately used"},
)
