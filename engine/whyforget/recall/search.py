"""Recall within one scope: score = relevance + salience weight × strength."""

import math

import polars as pl

from whyforget.model.errors import InputError
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS
from whyforget.recall.lexical import LexicalIndex

LARGEST_WEIGHT = 2.0
DEFAULT_LIMIT = 10


class Searcher:
    """An index of one scope's texts on one date. It serves every policy and cap."""

    def __init__(self, ranking: Ranking) -> None:
        self.scope = ranking.store.one_scope(ranking.scope)
        stored = ranking.memories.filter(pl.col("retired").ne_missing("future"))
        self._index = LexicalIndex(stored["content"])

    def candidates(self, plan: Plan, question: str, *, archive: bool = False) -> pl.DataFrame:
        """The memories that the question can reach, each with its `relevance`."""
        columns = ("row", "scope", "id", "content", "status", "strength", "rank")
        stored = plan.memories.select(columns).filter(
            pl.col("scope") == self.scope, pl.col("status") != "future"
        )
        stored = stored.with_columns(relevance=self._index.relevance(question))
        return stored if archive else stored.filter(status="kept")

    def recall(
        self,
        plan: Plan,
        question: str,
        *,
        weight: float = 0.0,
        limit: int = DEFAULT_LIMIT,
        archive: bool = False,
    ) -> pl.DataFrame:
        """The best hits first. The archive is every stored memory, by relevance alone."""
        if not (math.isfinite(weight) and 0 <= weight <= LARGEST_WEIGHT):
            raise InputError(
                "--weight", f"{weight:g} is out of range", f"Use a number from 0 to {LARGEST_WEIGHT:g}"
            )
        if limit < 1:
            raise InputError("--limit", f"{limit} would recall nothing", "Use 1 or more")
        hits = hits_at(self.candidates(plan, question, archive=archive), 0.0 if archive else weight)
        return hits.head(min(limit, hits.height))


def hits_at(candidates: pl.DataFrame, weight: float) -> pl.DataFrame:
    """Candidates that score at all, best first. Ties go to the more relevant, then to file order."""
    scored = candidates.with_columns(score=pl.col("relevance") + weight * pl.col("strength"))
    order = (pl.col("score").round(DECIMALS), pl.col("relevance").round(DECIMALS), "row")
    return scored.filter(pl.col("score") > 0).sort(*order, descending=[True, True, False])
