"""How many of a LoCoMo file's questions keep all their evidence when most memories are evicted."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.model.text import Unit
from whyforget.policy.demand import kept_at
from whyforget.policy.ranking import rank
from whyforget.read.files import File
from whyforget.read.registry import read_store
from whyforget.read.systems.locomo import OBSERVATIONS, TURNS
from whyforget.sources.opening import with_signals

POLICIES = ("default", "recency", "random", "informative")
PERCENTS = (25, 50)
TOKENS = 2048
FITTED_ON = (
    "The weights of informative were fitted on LoCoMo conversations 26, 30, 41, 42 and 43, "
    "so only other conversations are a fair test of it."
)


@dataclass(frozen=True)
class Locomo:
    """One file read both ways. Each store has questions."""

    turns: Store
    observations: Store | None
    """None if the file has none, or they answer no question."""


def read_locomo(path: str | Path) -> Locomo:
    """Signals are inferred, as they are for every other command."""
    source = File.read(str(path))
    if not TURNS.detect(source):
        source.json()  # a damaged file is reported with its line
        raise InputError(str(path), "this is not LoCoMo", "Name a LoCoMo file, such as locomo10.json")

    def read(name: str) -> Store:
        options = ReadOptions(format=name)
        return with_signals(read_store(source, options), options, None)

    turns = read(TURNS.name)
    if turns.exam is None:
        raise InputError(str(path), "it has no answerable questions", "Use a LoCoMo file with its qa lists")
    observations = read(OBSERVATIONS.name) if OBSERVATIONS.detect(source) else None
    return Locomo(turns, observations if observations and observations.exam else None)


def without_speakers(turns: Store) -> Store:
    """The turns as most chats store them: with no "Name: " before the text, and no speaker elsewhere."""
    bare = turns.records.with_columns(
        pl.col("content").str.replace(r"^[^:]*: ", ""), metadata=pl.lit(None, pl.String)
    )
    return replace(turns, records=bare, fingerprint=f"{turns.fingerprint} bare")


def share_kept(store: Store, kept: pl.DataFrame) -> float:
    """The share of the store's questions whose every need is among `kept` (`scope`, `id`)."""
    assert store.exam is not None
    held = set(kept.select("scope", "id").iter_rows())
    passed = [
        all(any((question.scope, option) in held for option in group) for group in question.needs)
        for question in store.exam.questions
    ]
    return sum(passed) / len(passed)


def _rows(memories: str, store: Store, unit: Unit, caps: dict[str, pl.Expr]) -> list[dict[str, object]]:
    assert store.exam is not None
    rankings = {name: rank(store, Policy(name=name, unit=unit)) for name in POLICIES}
    return [
        {"memories": memories, "cap": label, "questions": len(store.exam.questions)}
        | {
            name: share_kept(store, ranking.memories.filter(kept_at(cap)))
            for name, ranking in rankings.items()
        }
        for label, cap in caps.items()
    ]


def retention_table(locomo: Locomo, tokens: int = TOKENS) -> pl.DataFrame:
    """`memories`, `cap`, `questions`, and each policy's share of them, pooled over scopes. Nothing fades."""
    shares = {f"{percent}%": pl.len().over("scope") * percent // 100 for percent in PERCENTS}
    rows = _rows("observations", locomo.observations, "memories", shares) if locomo.observations else []
    rows += _rows("turns", locomo.turns, "memories", shares)
    rows += _rows("bare turns", without_speakers(locomo.turns), "memories", shares)
    rows += _rows("turns", locomo.turns, "tokens", {f"{tokens:,} tokens": pl.lit(tokens)})
    return pl.DataFrame(rows)
