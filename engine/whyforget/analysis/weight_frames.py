"""How one question's recall changes as the salience weight rises."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from whyforget.exam.evidence import FORBIDDEN
from whyforget.exam.grading import Grading
from whyforget.model.text import shorten
from whyforget.policy.plan import Plan
from whyforget.policy.scorer import DECIMALS
from whyforget.policy.settings import LARGEST_WEIGHT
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
    candidates = searcher.candidates(plan, question).select("row", "content", "relevance", "strength")
    candidates = candidates.sort(pl.col("relevance").round(DECIMALS), "row", descending=[True, False])
    relevance, strength = candidates["relevance"].to_numpy(), candidates["strength"].to_numpy()
    rows = needed or candidates.filter(pl.col("relevance") > 0)["row"].head(FOLLOWED).to_list()
    indices = [candidates["row"].index_of(row) for row in rows[:FOLLOWED]]
    places: list[list[int | None]] = [[] for _ in indices]
    firsts: list[int | None] = []
    for weight in WEIGHTS:
        scores = (relevance + weight * strength).round(DECIMALS)
        firsts.append(int(scores.argmax()) if scores.any() else None)
        for index, found in zip(indices, places, strict=True):
            is_hit = index is not None and scores[index] > 0
            found.append(_place(scores, index) if is_hit and index is not None else None)
    memories = plan.memories.select("row", "id", "content", "status")
    followed = [
        Followed(memory["id"], shorten(memory["content"], 90), memory["status"], found)
        for row, found in zip(rows, places, strict=False)
        for memory in memories.filter(row=row).to_dicts()
    ]
    return WeightFrames(
        weights=WEIGHTS,
        first=[None if index is None else shorten(candidates["content"][index], 110) for index in firsts],
        first_is_followed=[index is not None and candidates["row"][index] in rows for index in firsts],
        followed=followed,
        are_needs=bool(needed),
    )


def _place(scores: np.ndarray, index: int) -> int:
    return 1 + int((scores[:index] >= scores[index]).sum() + (scores[index:] > scores[index]).sum())
