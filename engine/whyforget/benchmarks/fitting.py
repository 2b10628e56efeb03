"""Fitting the informative policy's weights on a LoCoMo file, and judging them on conversations left out."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from whyforget.api.loading import load_store
from whyforget.exam.evidence import find_evidence
from whyforget.exam.grading import grade, passes_at
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.policy.ranking import Lineup, Ranking, pinned_and_sized, rank
from whyforget.policy.scorers.informative import weigh
from whyforget.policy.scorers.informative.features import MEASUREMENTS, measure

FORMATS = {"notes": "locomo", "dialogue": "locomo-turns"}
RIDGE = 300
LEAST_SPREAD = 0.1
"""Keeps a measurement that hardly varies here from getting a weight that would rule another store."""
TOKEN_BUDGET = 2048


@dataclass(frozen=True, eq=False)
class _Examples:
    ranking: Ranking
    exam: Exam
    measured: pl.DataFrame
    """With each memory's `scope` and `worth`: the questions that it answers, shared among their needs."""


def _examples(path: str | Path, format: str) -> _Examples:
    store = load_store(path, options=ReadOptions(format=format))
    if store.exam is None or len(store.scopes) < 2:
        raise InputError(
            str(path), "fitting takes two or more conversations with questions", "Use a fuller file"
        )
    ranking = rank(store, Policy(name="file-order"))
    share = 1 / pl.col("group").n_unique().over("question") / pl.len().over("question", "group")
    worth = (
        find_evidence(ranking, store.exam)
        .links.with_columns(worth=share)
        .group_by("row")
        .agg(pl.col("worth").sum())
    )
    measured = (
        measure(ranking.memories)
        .join(ranking.memories.select("row", "scope"), "row")
        .join(worth, "row", "left")
    )
    return _Examples(ranking, store.exam, measured.with_columns(pl.col("worth").fill_null(0)).sort("row"))


def _logistic(examples: pl.DataFrame) -> dict[str, Any]:
    """Ridge logistic regression of whether any question needs a memory, by Newton's method."""
    measured, worth = examples.select(MEASUREMENTS).to_numpy(), examples["worth"].to_numpy()
    mean, spread = measured.mean(axis=0), measured.std(axis=0).clip(min=LEAST_SPREAD)
    inputs = np.c_[(measured - mean) / spread, np.ones(len(worth))]
    importance = np.where(worth > 0, worth.clip(0.25, 2), 1)
    ridge = np.diag([*[RIDGE] * len(mean), 1e-6])
    weights = np.zeros(inputs.shape[1])
    for _ in range(12):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * (importance * chance * (1 - chance))) @ inputs + ridge
        weights += np.linalg.solve(
            curvature, inputs.T @ (importance * ((worth > 0) - chance)) - ridge @ weights
        )
    pairs = np.c_[mean, weights[:-1] / spread].round(4).tolist()
    return {"base": round(float(weights[-1]), 4), **dict(zip(MEASUREMENTS, pairs, strict=True))}


def fit(path: str | Path) -> dict[str, Any]:
    """What `weights.json` holds."""
    return {kind: _logistic(_examples(path, format).measured) for kind, format in FORMATS.items()}


def weights_json(model: dict[str, Any]) -> str:
    """One measurement a line."""
    return re.sub(r"\[\s+(\S+)\s+(\S+)\s+\]", r"[\1 \2]", json.dumps(model, indent=2)) + "\n"


def cross_validate(path: str | Path) -> pl.DataFrame:
    """The share of questions kept whole, each conversation ranked by weights fitted on the others."""
    outcomes = []
    for kind, format in FORMATS.items():
        examples = _examples(path, format)
        store = examples.ranking.store
        for scope, size in store.scopes.items():
            model = dict.fromkeys(FORMATS, _logistic(examples.measured.filter(pl.col("scope") != scope)))
            budgets = [("25%", "memories", size // 4), ("50%", "memories", size // 2)]
            budgets += [(f"{TOKEN_BUDGET:,} tokens", "tokens", TOKEN_BUDGET)] if kind == "dialogue" else []
            for budget, unit, cap in budgets:
                policy = Policy.model_validate({"name": "informative", "unit": unit})
                state = weigh(store.at(scope=scope), examples.measured, model)
                ranking = Lineup(store, pinned_and_sized(state, policy), scope).rank(policy)
                passes = grade(ranking, examples.exam).questions.select(passes_at(cap)).to_series()
                outcomes += [(format, budget, kept) for kept in passes]
    frame = pl.DataFrame(outcomes, schema=["format", "kept", "share"], orient="row")
    return frame.group_by("format", "kept", maintain_order=True).mean()
