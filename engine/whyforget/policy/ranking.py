"""The order in which a policy would let memories go. It does not depend on the cap."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.events import Event
from whyforget.model.store import Store
from whyforget.model.text import has_topic, is_one_of, mentions, size_in
from whyforget.policy.registry import scorer_named
from whyforget.policy.scorer import Scorer
from whyforget.policy.settings import Policy

# Best first. Each key comes with whether it sorts descending.
ORDER = {"pinned": True, "faded": False, "sort_key": True, "clock": True, "id": False}


@dataclass(frozen=True, eq=False)
class Ranking:
    """`memories` is the scored state frame, in file order, with these columns added:

    | Column | Meaning |
    |---|---|
    | `size` | Its size in the policy's unit. |
    | `protected` | It matches the policy's `protect`; `pinned` is then true too. |
    | `rank` | 1-based among the live memories of its scope; null for the rest. |
    | `filled` | The size of itself and all that ranks above it; null if it uses no budget. |
    | `needs_cap` | The smallest cap that keeps it; null if none does. |
    """

    store: Store
    policy: Policy
    memories: pl.DataFrame
    scope: str | None = None
    """The one scope that was ranked, or None for all."""

    @property
    def scorer(self) -> Scorer:
        return scorer_named(self.policy.name)

    @cached_property
    def live(self) -> pl.DataFrame:
        """The live memories, best first within each scope."""
        return self.memories.filter(pl.col("rank").is_not_null()).sort("scope", "rank")

    @cached_property
    def as_of_by_scope(self) -> dict[str, datetime | None]:
        return dict(
            self.memories.group_by("scope", maintain_order=True).agg(pl.col("as_of").first()).iter_rows()
        )

    @property
    def as_of(self) -> datetime | None:
        """The as-of date, or the newest of them where each scope has its own."""
        return max(filter(None, self.as_of_by_scope.values()), default=None)

    @cached_property
    def full_cap(self) -> int:
        """The smallest cap that evicts nothing."""
        return int(self.memories.select(pl.col("filled").max().fill_null(1)).item())

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        live = self.memories.drop_nulls("rank") if self.memories["rank"].has_nulls() else self.memories
        return (*self.store.notices, *self.scorer.notices(live, self.policy))

    def within(self, scope: str | None) -> "Ranking":
        """The same ranking, narrowed to one scope."""
        scope = self.store.one_scope(self.scope if scope is None else scope)
        if scope == self.scope:
            return self
        return Ranking(self.store, self.policy, self.memories.filter(pl.col("scope") == scope), scope)


def rank(
    store: Store,
    policy: Policy | None = None,
    *,
    as_of: str | date | None = None,
    scope: str | None = None,
    events: Iterable[Event] = (),
) -> Ranking:
    """Order every scope's memories, or one scope's. `events` are what-ifs: nothing is stored."""
    policy = policy or Policy()
    prepared = scorer_named(policy.name).prepare(
        _pinned_and_sized(store.at(as_of, events, scope=scope), policy), policy
    )
    return Ranking(store, policy, _with_places(score(prepared, policy)), scope)


def ranking_of(store: Store, prepared: pl.DataFrame, policy: Policy, scope: str | None) -> Ranking:
    """For a state frame that was prepared some other way, as when weights are being fitted."""
    return Ranking(store, policy, _with_places(score(_pinned_and_sized(prepared, policy), policy)), scope)


def _pinned_and_sized(state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    protect = policy.protect
    protected = (
        is_one_of(pl.col("type"), protect.types)
        | has_topic(protect.topics + policy.recall.always_topics)
        | mentions(pl.col("content"), protect.contains)
    )
    return state.with_columns(
        size=size_in(policy.unit), protected=protected, pinned=pl.col("pinned") | protected
    )


def score(state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    scored = scorer_named(policy.name).score(state, policy)
    return scored.with_columns(faded=pl.col("faded") & ~pl.col("pinned") & pl.col("retired").is_null())


def best_first(memories: pl.DataFrame, *leading: str) -> pl.DataFrame:
    descending = [False] * len(leading) + list(ORDER.values())
    return memories.sort(*leading, *ORDER, descending=descending, nulls_last=True, maintain_order=True)


def _with_places(scored: pl.DataFrame) -> pl.DataFrame:
    live = scored.select("scope", "size", "retired", *ORDER).with_row_index("index")
    live = live.filter(pl.col("retired").is_null()).with_columns(
        pl.col("scope").cast(pl.Categorical).to_physical()
    )
    filled = pl.when(~pl.col("faded")).then(pl.col("size").cum_sum().over("scope"))
    places = best_first(live, "scope").select(
        "index",
        rank=pl.int_range(1, pl.len() + 1).over("scope"),
        filled=filled,
        needs_cap=pl.when("pinned").then(1).otherwise(filled.clip(lower_bound=1)),
    )
    unplaced = pl.Series([None], dtype=pl.Int64).new_from_index(0, scored.height)
    return scored.with_columns(
        unplaced.alias(name).scatter(places["index"], places[name])
        for name in ("rank", "filled", "needs_cap")
    )
