"""How one question's recall changes as the salience weight rises."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from whyforget.exam.evidence import FORBIDDEN
from whyforget.exam.grading import Grading
from whyforget.model.policy import LARGEST_WEIGHT
from whyforget.model.text import shorten
from whyforget.policy.plan import STATUS_NEEDS, Plan
from whyforget.policy.scorer import DECIMALS
from whyforget.recall.search import Searcher

WEIGHT_STEP = 0.05
WEIGHTS = [round(step * WEIGHT_STEP, 2) for step in range(round(LARGEST_WEIGHT / WEIGHT_STEP) + 1)]
FOLLOWED = 3


@dataclass(frozen=True)
class Followed:
    id: str
    text: str
    status: str
    places: list[int | None]
    """Its place among the hits at each weight; None where it is not a hit."""


@dataclass(frozen=True)
class WeightFrames:
    weights: list[float]
    first: list[str | None]
    """The text that takes first place at each weight."""
    first_is_followed: list[bool]
    followed: list[Followed]
    are_needs: bool
    """The followed memories are the question's needs; otherwise its best hits at weight 0."""


def needed_rows(grading: Grading, question: int) -> list[int]:
    """One memory for each group of a question's needs: the one that the policy keeps longest."""
    needs = grading.needs.filter(pl.col("question") == question, pl.col("group") != FORBIDDEN)
    return needs["row"].drop_nulls().unique(maintain_order=True).to_list()


def weight_frames(
    searcher: Searcher, plan: Plan, question: str, needed: list[int] | None = None
) -> WeightFrames:
    """Counts places instead of sorting at each weight, in the order of `recall.search.hits_at`."""
    candidates = searcher.scores(plan, question)
    relevance, strength = candidates["relevance"].to_numpy(), candidates["strength"].to_numpy()
    tie_break = relevance.round(DECIMALS)
    rows = needed or _most_relevant(candidates)
    indices = [candidates["row"].index_of(row) for row in rows[:FOLLOWED]]
    places: list[list[int | None]] = [[] for _ in indices]
    firsts: list[int | None] = []
    scores = np.empty_like(relevance)
    for weight in WEIGHTS:
        np.add(relevance, np.multiply(strength, weight, out=scores), out=scores).round(DECIMALS, out=scores)
        firsts.append(_first(scores, tie_break))
        for index, found in zip(indices, places, strict=True):
            found.append(_place(scores, tie_break, index))
    first_rows = [None if index is None else candidates["row"][index] for index in firsts]
    named = plan.ranking.memories["row", "id", "content", *STATUS_NEEDS]
    named = named[named["row"].search_sorted(pl.Series([*rows, *first_rows], dtype=pl.UInt32).drop_nulls())]
    texts = dict(named["row", "content"].iter_rows())
    followed = [
        Followed(memory["id"], shorten(memory["content"], 90), memory["status"], found)
        for memory, found in zip(plan.with_status(named).iter_rows(named=True), places, strict=False)
    ]
    return WeightFrames(
        weights=WEIGHTS,
        first=[None if row is None else shorten(texts[row], 110) for row in first_rows],
        first_is_followed=[row in rows for row in first_rows],
        followed=followed,
        are_needs=bool(needed),
    )


def _most_relevant(candidates: pl.DataFrame) -> list[int]:
    order = pl.col("relevance").round(DECIMALS), "row"
    hits = candidates.filter(pl.col("relevance") > 0).top_k(FOLLOWED, by=order, reverse=[False, True])
    return hits.sort(order, descending=[True, False])["row"].to_list()


def _first(scores: np.ndarray, tie_break: np.ndarray) -> int | None:
    if not (best := scores.max(initial=0)):
        return None
    tied = np.flatnonzero(scores == best)
    return int(tied[tie_break[tied].argmax()])


def _place(scores: np.ndarray, tie_break: np.ndarray, index: int | None) -> int | None:
    if index is None or scores[index] <= 0:
        return None
    tied = np.flatnonzero(scores == scores[index])
    wins = (tie_break[tied] > tie_break[index]) | ((tie_break[tied] == tie_break[index]) & (tied < index))
    return 1 + int(np.count_nonzero(scores > scores[index]) + np.count_nonzero(wins))
