"""How often recall finds a LoCoMo question's evidence, against the salience weight."""

from collections import Counter
from pathlib import Path

import polars as pl

from whyforget.caps.grading import FORBIDDEN, find_evidence
from whyforget.model.errors import InputError
from whyforget.model.policy import LARGEST_CAP, Policy, RecallSettings
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.policy.plan import cut
from whyforget.policy.ranking import rank
from whyforget.read.files import File
from whyforget.read.registry import read_store
from whyforget.recall.hybrid import DEFAULT_MODEL
from whyforget.recall.search import Searcher, hits_at
from whyforget.sources.opening import with_signals

WEIGHTS = (0.0, 0.25, 0.5, 1.0, 2.0)
TOP = 10
FALLBACK_POLICIES = ("default", "recency", "informative")


def _read(path: str | Path) -> Store:
    store = read_store(File.read(str(path)))
    if store.exam is None:
        raise InputError(str(path), "it has no questions", "Use a LoCoMo file")
    return store


def _shares(store: Store, model: str | None) -> list[float]:
    assert store.exam is not None
    ranking = rank(store, Policy(cap=LARGEST_CAP))
    evidence = find_evidence(ranking, store.exam)
    needs = evidence.links.filter(pl.col("group") != FORBIDDEN)
    recalled: Counter[float] = Counter()
    for (scope,), questions in evidence.questions.group_by("scope"):
        plan = cut(ranking.within(str(scope)))
        searcher = Searcher(plan.ranking, model=model)
        for number, text in questions.select("question", "text").iter_rows():
            groups = needs.filter(question=number).group_by("group").agg("row")["row"].to_list()
            candidates = searcher.candidates(plan, text)
            for weight in WEIGHTS:
                top = set(hits_at(candidates, weight, TOP)["row"])
                recalled[weight] += all(top.intersection(group) for group in groups)
    return [recalled[weight] / evidence.questions.height for weight in WEIGHTS]


def recall_curve(path: str | Path, model: str | None = DEFAULT_MODEL) -> pl.DataFrame:
    """For each `weight`, the share of `questions` with all evidence in the top 10, by `bm25` and `hybrid`.

    Nothing is evicted or faded. With no model there is no `hybrid` column.
    """
    store = _read(path)
    assert store.exam is not None
    curve = pl.DataFrame({"weight": WEIGHTS, "bm25": _shares(store, None)})
    if model is not None:
        curve = curve.with_columns(hybrid=pl.Series(_shares(store, model)))
    return curve.with_columns(questions=len(store.exam.questions))


def fallback_table(path: str | Path, policies: tuple[str, ...] = FALLBACK_POLICIES) -> pl.DataFrame:
    """With a quarter of each scope kept: top-10 recall `uncapped`, `capped` and with `fallback`, the share of
    questions that `looked` in the archive, and the share of the cap's loss that they `won_back`.
    """
    store = with_signals(_read(path), ReadOptions(), None)
    table = pl.concat(_fallback_shares(store, name) for name in policies)
    lost = pl.col("uncapped") - pl.col("capped")
    return table.with_columns(won_back=pl.when(lost > 0).then((pl.col("fallback") - pl.col("capped")) / lost))


def _fallback_shares(store: Store, name: str) -> pl.DataFrame:
    assert store.exam is not None
    recall, kept = RecallSettings(fallback=True), pl.col("status") == "kept"
    ranking = rank(store, Policy(name=name))
    evidence = find_evidence(ranking, store.exam)
    needs = evidence.links.filter(pl.col("group") != FORBIDDEN)
    rows = []
    for (scope,), questions in evidence.questions.group_by("scope"):
        plan = cut(ranking.within(str(scope)), max(1, store.scopes[str(scope)] // 4))
        searcher = Searcher(plan.ranking)
        for number, text in questions.select("question", "text").iter_rows():
            groups = needs.filter(question=number).group_by("group").agg("row")["row"].to_list()
            falling_back = searcher.search(plan, text, recall, None, archive=False)
            row = {"looked": falling_back.used_archive}
            for way, memories in (("uncapped", True), ("capped", kept), ("fallback", "in_reach")):
                top = set(hits_at(falling_back.stored.filter(memories), 0, TOP)["row"])
                row[way] = all(top.intersection(group) for group in groups)
            rows.append(row)
    return (
        pl.DataFrame(rows)
        .mean()
        .select(pl.lit(name).alias("policy"), "uncapped", "capped", "fallback", "looked")
    )
