"""The newest memories stay. Use counts for nothing, and nothing fades.

strength = 1 ÷ (1 + age ÷ 30 days), which only shows the order: the clock itself decides it.
"""

import polars as pl

from whyforget.model.policy import Policy
from whyforget.model.text import count
from whyforget.policy.scorer import Row, Scorer, Wording
from whyforget.policy.scorers import inputs

HALVED_AT_DAYS = 30


class Recency(Scorer):
    reads = ("age_days", "clock")
    words_read = ("age_days",)

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        newness = 1 / (1 + pl.col("age_days").clip(lower_bound=0) / HALVED_AT_DAYS)
        return inputs.scored(state, {"recency": newness}, pl.col("clock").dt.epoch("us"))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        if row["age_days"] is None:
            return {"recency": Wording("no date, so oldest", "absent")}
        return {"recency": Wording(f"{count(max(0, round(row['age_days'])), 'day')} old")}


SCORER = Recency("recency", "The newest memories stay. Nothing fades.")
