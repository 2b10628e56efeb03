"""Fitting the informative policy's weights on a LoCoMo file, and judging them on conversations left out."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.retention import without_speakers
from whyforget.caps.grading import find_evidence, grade, passes_at
from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.policy.ranking import Lineup, pinned_and_sized, rank
from whyforget.policy.scorers.informative import Model, weigh
from whyforget.policy.scorers.informative.features import MEASUREMENTS, SET_WEIGHTS, measure
from whyforget.sources.opening import load_store

FITTED = [name for name in MEASUREMENTS if name not in SET_WEIGHTS]
FORMATS = {"notes": "locomo", "dialogue": "locomo-turns"}
RIDGE = 300
LEAST_SPREAD = 0.1
"""Keeps a measurement that hardly varies here from getting a weight that would rule another store."""
TOKEN_BUDGET = 2048


@dataclass(frozen=True, eq=False)
class _Examples:
    store: Store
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
    return _Examples(store, measured.with_columns(pl.col("worth").fill_null(0)).sort("row"))


def _logistic(examples: pl.DataFrame) -> dict[str, Any]:
    """Ridge logistic regression of whether any question needs a memory, by Newton's method."""
    known = pl.col(FITTED).fill_null(pl.col(FITTED).mean()).fill_null(0)
    measured, worth = examples.select(known).to_numpy(), examples["worth"].to_numpy()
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
    fitted = {"base": round(float(weights[-1]), 4), **dict(zip(FITTED, pairs, strict=True))}
    return fitted | {name: [0.0, weight] for name, weight in SET_WEIGHTS.items()}


def fit(path: str | Path) -> dict[str, Any]:
    """What `weights.json` holds."""
    return {kind: _logistic(_examples(path, format).measured) for kind, format in FORMATS.items()}


def weights_json(model: dict[str, Any]) -> str:
    """One measurement a line."""
    return re.sub(r"\[\s+(\S+)\s+(\S+)\s+\]", r"[\1 \2]", json.dumps(model, indent=2)) + "\n"


def _outcomes(store: Store, scope: str, model: Model, *, tokens: bool) -> Iterator[tuple[str, bool]]:
    """For each budget and each question of the scope, whether its evidence is kept."""
    assert store.exam is not None
    state, size = store.at(scope=scope), store.scopes[scope]
    state = weigh(state, measure(state), model)
    budgets = [("25%", "memories", size // 4), ("50%", "memories", size // 2)]
    budgets += [(f"{TOKEN_BUDGET:,} tokens", "tokens", TOKEN_BUDGET)] if tokens else []
    for budget, unit, cap in budgets:
        policy = Policy.model_validate({"name": "informative", "unit": unit})
        ranking = Lineup(store, pinned_and_sized(state, policy), scope).rank(policy)
        for kept in grade(ranking, store.exam).questions.select(passes_at(cap)).to_series():
            yield budget, kept


def cross_validate(path: str | Path) -> pl.DataFrame:
    """The share of questions kept whole, each conversation ranked by weights fitted on the others."""
    examples = {kind: _examples(path, format) for kind, format in FORMATS.items()}
    notes, turns = examples["notes"].store, examples["dialogue"].store
    stores = {notes.format: notes, turns.format: turns, f"{turns.format}, bare": without_speakers(turns)}
    models = {
        scope: {
            kind: _logistic(each.measured.filter(pl.col("scope") != scope)) for kind, each in examples.items()
        }
        for scope in notes.scopes | turns.scopes
    }
    outcomes = [
        (name, *outcome)
        for name, store in stores.items()
        for scope in store.scopes
        for outcome in _outcomes(store, scope, models[scope], tokens=store is turns)
    ]
    frame = pl.DataFrame(outcomes, schema=["format", "kept", "share"], orient="row")
    return frame.group_by("format", "kept", maintain_order=True).mean()
