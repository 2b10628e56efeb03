"""Least recently used, the classic cache rule: the memory idle for longest goes first.

strength = 1 ÷ (1 + idle ÷ 30 days), which only shows the order: the last access itself decides it.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.policy.scorer import IDLE_DAYS, LAST_ACCESS, Row, Scorer, Wording
from whyforget.policy.scorers import inputs

HALVED_AT_DAYS = 30


class LeastRecent(Scorer):
    reads = ("as_of", "clock", "last_used_at")
    words_read = inputs.IDLE_WORDS

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        freshness = 1 / (1 + IDLE_DAYS / HALVED_AT_DAYS)
        return inputs.scored(state, {"recency": freshness}, LAST_ACCESS.dt.epoch("us"))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        return {"recency": inputs.idle_wording(row)}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return inputs.access_notices(live)


SCORER = LeastRecent("lru", "The least recently used memories go first. Nothing fades.")
