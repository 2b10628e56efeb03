"""LangChain's time weighting, without its relevance term.

strength = (1 − decay rate) ^ idle hours

Source: `retrievers/time_weighted_retriever.py` in langchain-classic 1.1.0.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.policy.scorer import Scorer
from whyforget.policy.scorers import inputs


def _score(state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    recency = (1 - policy.options.decay_rate) ** (inputs.IDLE_DAYS * 24)
    return inputs.scored(state, {"recency": recency}, inputs.LAST_ACCESS.dt.epoch("us"))


def _notices(live: pl.DataFrame, _: Policy) -> list[Notice]:
    message = "LangChain's relevance term needs a query and is left out, so the order is that of lru."
    return [Notice("variant", message), *inputs.access_notices(live)]


SCORER = Scorer(
    name="langchain",
    summary="LangChain's time weighting: strength falls with each hour since last use. Nothing fades.",
    score=_score,
    word=lambda row, _: {"recency": inputs.idle_wording(row)},
    notices=_notices,
)
