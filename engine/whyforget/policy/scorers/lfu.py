"""Least frequently used, the classic cache rule: the memory with the fewest uses goes first.

strength = uses ÷ (uses + 1), which only shows the order: the count itself decides it.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.text import count
from whyforget.policy.scorer import Row, Scorer, Wording
from whyforget.policy.scorers import inputs


class LeastFrequent(Scorer):
    reads = ("access_count",)
    words_read = ("access_count", "access_count_origin")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        uses = pl.col("access_count")
        return inputs.scored(state, {"use": uses / (uses + 1)}, uses)

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        if row["access_count_origin"] == "absent":
            return {"use": Wording("use", "absent")}
        uses = row["access_count"]
        return {"use": inputs.use_wording(row, f"used {count(uses, 'time')}" if uses else "never used")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return inputs.use_notices(live, "such a memory ranks as unused, the oldest going first")


SCORER = LeastFrequent(
    "lfu", "The least often used memories go first, and the oldest among equals. Nothing fades."
)
