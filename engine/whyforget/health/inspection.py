"""What a store holds, and which signals it really has."""

from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.record import ORIGIN, WHEN_ABSENT
from whyforget.model.text import count, join_and
from whyforget.policy.plan import Plan

_GIVEN_OR_ABSENT = ("created_at", "topic", "importance", "derived_from")

# The record field behind each weight of the default policy.
SIGNAL_OF_WEIGHT = {
    "explicit": "explicit",
    "corroboration": "derived_from",
    "use": "access_count",
    "procedure": "type",
    "activity": "activity",
    "hearsay": "authority",
}


@dataclass(frozen=True)
class Coverage:
    given: int
    inferred: int
    absent: int


@dataclass(frozen=True)
class Inspection:
    format: str
    memories: int
    live: int
    scopes: dict[str, int]
    signals: dict[str, Coverage]
    problems: tuple[Notice, ...]

    @property
    def held(self) -> str:
        return f"{count(self.memories, 'memory')}, {self.live:,} live, of {count(len(self.scopes), 'user')}"

    @property
    def signal_sentence(self) -> str:
        """Which signals the store gives, which were inferred, and which it lacks."""
        covers = self.signals.items()
        whole = [name for name, cover in covers if not (cover.inferred or cover.absent)]
        if len(whole) == len(covers):
            return f"Every memory gives all {len(whole)} signals, so nothing is guessed."
        some = [f"{name} ({cover.given:,})" for name, cover in covers if cover.given and name not in whole]
        inferred = [f"{name} ({cover.inferred:,})" for name, cover in covers if cover.inferred]
        absent = [name for name, cover in covers if not (cover.given or cover.inferred)]
        said = (
            (whole, f"Every memory gives {join_and(whole)}."),
            (some, f"Some give {join_and(some)}."),
            (inferred, f"For some, the wording suggests {join_and(inferred)}."),
            (absent, f"None has {join_and(absent, 'or')}."),
        )
        return " ".join(sentence for names, sentence in said if names)


def coverage(memories: pl.DataFrame) -> dict[str, Coverage]:
    """How many of the ranked memories have each signal given, inferred or absent."""
    signals = {}
    for signal in (*WHEN_ABSENT, "access_count"):
        origins = memories[f"{signal}_origin"]
        signals[signal] = Coverage(*(int((origins == origin).sum()) for origin in ORIGIN.categories))
    for signal in _GIVEN_OR_ABSENT:
        absent = memories[signal].null_count()
        signals[signal] = Coverage(memories.height - absent, 0, absent)
    return signals


def inspect(plan: Plan) -> Inspection:
    ranking = plan.ranking
    memories, store = ranking.memories, ranking.store
    return Inspection(
        format=store.format,
        memories=memories.height,
        live=memories["rank"].count(),
        scopes=store.scopes if ranking.scope is None else {ranking.scope: memories.height},
        signals=coverage(memories),
        problems=plan.notices,
    )


def weight_is_idle(memories: pl.DataFrame, weight: str) -> bool:
    """Whether a signal weight has nothing to act on, since no memory has its signal."""
    return weight in SIGNAL_OF_WEIGHT and coverage(memories)[SIGNAL_OF_WEIGHT[weight]].absent == len(memories)


def labels_in(memories: pl.DataFrame, most: int = 200) -> dict[str, list[str]]:
    """The commonest `topics` and `types`, in alphabetical order."""
    topics = memories["topic"].drop_nulls().str.split(",").explode().str.strip_chars()
    return {
        name: sorted(filter(None, labels.value_counts(sort=True).to_series().head(most)))
        for name, labels in (("topics", topics), ("types", memories["type"]))
    }


def inferred_signals(memories: pl.DataFrame) -> pl.DataFrame:
    """One row for each inferred signal, with the rule and the words that it matched."""
    return pl.concat(
        memories.filter(pl.col(f"{signal}_origin") == "inferred").select(
            signal=pl.lit(signal),
            value=pl.col(signal).cast(pl.String),
            words=f"{signal}_words",
            rule=f"{signal}_rule",
            memory="content",
        )
        for signal in WHEN_ABSENT
    )
