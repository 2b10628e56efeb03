"""LangChain's time weighting, without its relevance term.

strength = (1 − decay rate) ^ idle hours

Source: `retrievers/time_weighted_retriever.py` in langchain-classic 1.1.0.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.policy.scorer import IDLE_DAYS, LAST_ACCESS, Row, Scorer, Wording
from whyforget.policy.scorers import inputs


class LangChain(Scorer):
    words_read = inputs.IDLE_WORDS

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        recency = (1 - policy.options.decay_rate) ** (IDLE_DAYS * 24)
        return inputs.scored(state, {"recency": recency}, LAST_ACCESS.dt.epoch("us"))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        return {"recency": inputs.idle_wording(row)}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = "LangChain's relevance term needs a query and is left out, so the order is that of lru."
        return [Notice("variant", message), *inputs.access_notices(live)]


SCORER = LangChain(
    "langchain", "LangChain's time weighting: strength falls with each hour since last use. Nothing fades."
)
