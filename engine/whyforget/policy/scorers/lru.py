"""Least recently used, the classic cache rule: the memory idle for longest goes first.

strength = 1 ÷ (1 + idle ÷ 30 days), which only shows the order: the last access itself decides it.
"""

import polars as pl

from whyforget.model.policy import Policy
from whyforget.policy.scorer import Scorer
from whyforget.policy.scorers import inputs

HALVED_AT_DAYS = 30


def _score(state: pl.DataFrame, _: Policy) -> pl.DataFrame:
    freshness = 1 / (1 + inputs.IDLE_DAYS / HALVED_AT_DAYS)
    return inputs.scored(state, {"recency": freshness}, inputs.LAST_ACCESS.dt.epoch("us"))


SCORER = Scorer(
    name="lru",
    summary="The least recently used memories go first. Nothing fades.",
    score=_score,
    word=lambda row, _: {"recency": inputs.idle_wording(row)},
    notices=lambda live, _: inputs.access_notices(live),
)
