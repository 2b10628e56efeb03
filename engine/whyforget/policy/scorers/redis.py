"""Redis agent-memory-server's budget, which keeps the top memories by recency alone.

strength = 0.6 × 0.5 ^ (idle days ÷ 7) + 0.4 × 0.5 ^ (days since creation ÷ 30)

Source: `utils/recency.py` and `long_term_memory.py` in agent-memory-server 0.15.0.
"""

import math

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.policy.scorer import IDLE_DAYS, Row, Scorer, Wording
from whyforget.policy.scorers import inputs

_LOG_FRESHNESS = math.log2(0.6) - IDLE_DAYS / 7
_LOG_NOVELTY = math.log2(0.4) - inputs.DAYS_STORED / 30


class Redis(Scorer):
    words_read = (*inputs.IDLE_WORDS, "created_at")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        # The logarithm of the sum, taken without forming terms that may underflow.
        gap = (_LOG_FRESHNESS - _LOG_NOVELTY).abs()
        log_sum = pl.max_horizontal(_LOG_FRESHNESS, _LOG_NOVELTY) + (1 + 0.5**gap).log(2).fill_null(0.0)
        terms = {"freshness": 2.0**_LOG_FRESHNESS, "novelty": 2.0**_LOG_NOVELTY}
        return inputs.scored(state, terms, inputs.then_lowest(log_sum, IDLE_DAYS))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        return {"freshness": inputs.idle_wording(row), "novelty": inputs.age_wording(row)}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = (
            "This is Redis agent-memory-server's budget rule, without its optional age and idle limits. "
            "Pins use up the cap here; there they do not."
        )
        only_used = inputs.CREATION.is_null() & pl.col("last_used_at").is_not_null()
        return [
            Notice("variant", message),
            *inputs.access_notices(live),
            *inputs.lacking(live, only_used, "no-creation", "creation date", "only the last use counts"),
        ]


SCORER = Redis("redis", "Redis agent-memory-server: a blend of time since last use and age. Nothing fades.")
