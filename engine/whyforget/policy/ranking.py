"""The order in which a policy would let memories go. It does not depend on the cap."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.record import Event
from whyforget.model.state import days_since
from whyforget.model.store import Store
from whyforget.model.tallies import tallies_last
from whyforget.model.text import count, fold, has_topic, is_one_of, mentions, size_in
from whyforget.policy.demand import Demand
from whyforget.policy.files import as_policy
from whyforget.policy.registry import scorer_named
from whyforget.policy.scorer import Fading, Scorer
from whyforget.policy.scorers import file_order

ORDER = {"pinned": True, "in_grace": True, "faded": False, "sort_key": True, "clock": True, "id": False}
"""Best first. Each key comes with whether it sorts descending, and a null is last."""


def by_tie_break(state: pl.DataFrame, day: str | None = None) -> pl.DataFrame:
    """The `index` of each live memory, by the last two keys of `ORDER`, which no score changes.

    Memories compete within their `group`: their scope, on one `day` if a column has several.
    """
    group = pl.col("scope").cast(pl.Categorical).to_physical().cast(pl.Int64)
    group = group + pl.col(day).cast(pl.Int64) * 2**32 if day else group
    live = state.select("retired", "id", "clock", index=pl.row_index(), group=group)
    live = live.filter(pl.col("retired").is_null()).drop("retired")
    # Polars takes several times as long for one sort by both.
    by_id = live.sort("id", maintain_order=True).drop("id")
    return by_id.sort("clock", descending=True, nulls_last=True, maintain_order=True).drop("clock")


def with_places(scored: pl.DataFrame, tie_broken: pl.DataFrame) -> pl.DataFrame:
    """Adds `rank`, `filled` and `needs_cap`, given the same rows `by_tie_break`."""
    pinned, faded = pl.col("pinned"), pl.col("faded")
    live = scored["size", "pinned", "in_grace", "faded", "sort_key"][tie_broken["index"]].hstack(tie_broken)
    # The group and the first three keys of `ORDER` as one number, which sorts faster.
    band = 8 * pl.col("group") - 4 * pinned - 2 * pl.col("in_grace") + faded
    ordered = live.sort(band, "sort_key", descending=[False, True], maintain_order=True)
    group, size = ordered["group"].to_numpy(), ordered["size"].cast(pl.Int64).to_numpy()
    # Each group counts from its `first` row. A window function would take longer than the sort.
    first, total, place = np.searchsorted(group, group), size.cumsum(), np.arange(len(group))
    filled = pl.when(~faded).then(pl.Series(total - (total - size)[first]))
    needs_cap = pl.when(pinned).then(1).otherwise(filled.clip(lower_bound=1))
    places = ordered.select(rank=pl.Series(place - first + 1), filled=filled, needs_cap=needs_cap)
    back = pl.Series(dtype=pl.Int64).extend_constant(None, scored.height).scatter(ordered["index"], place)
    return scored.with_columns(places.select(pl.all().gather(back)))


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Shown):
    """The order in which a policy would let memories go, whatever the cap.

    `memories` is the scored state frame, in file order, with these columns added:

    | Column | Meaning |
    |---|---|
    | `size` | Its size in the policy's unit. |
    | `protected` | It matches the policy's `protect`; `pinned` is then true too. |
    | `in_grace` | It is within the policy's `grace_days` of its creation, and not pinned. |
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

    @property
    def fading(self) -> Fading:
        return self.scorer.fading(self.policy)

    @property
    def fades(self) -> bool:
        """Whether a memory can be lost although the cap has room for it."""
        return self.scorer.can_fade and self.policy.tiers.long_term > 0

    def live(self, *columns: str) -> pl.DataFrame:
        """The live memories, best first within each scope. Naming only the columns needed saves time."""
        live = self.memories.lazy().drop_nulls("rank").sort(*["scope"] * (self.scope is None), "rank")
        return live.select(columns or pl.all()).collect()

    @property
    def live_count(self) -> int:
        return self.memories["rank"].count()

    @cached_property
    def as_of_by_scope(self) -> dict[str, datetime | None]:
        return dict(
            self.memories.group_by("scope", maintain_order=True).agg(pl.col("as_of").first()).iter_rows()
        )

    @property
    def as_of(self) -> datetime | None:
        """The as-of date, or the newest of them where each scope has its own."""
        return cast(datetime | None, self.memories["as_of"].max())

    @cached_property
    def full_cap(self) -> int:
        """The smallest cap that evicts nothing."""
        return int(self.memories.select(pl.col("filled").max().fill_null(1)).item())

    @cached_property
    def demand(self) -> Demand:
        return Demand.of(self.memories)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.store.notices, *self.policy_notices)

    @cached_property
    def policy_notices(self) -> tuple[Notice, ...]:
        """What the policy had to assume, or leaves out."""
        notices = list(self.scorer.notices(self.memories.drop_nulls("rank"), self.policy))
        if self.limit_left_out is not None:
            message = f"{self.limit_left_out} The policy {file_order.ClaudeCode.name} shows that cut."
            notices.append(Notice("suggested-policy", message))
        return tallies_last(notices)

    @cached_property
    def limit_left_out(self) -> str | None:
        """The limit that the store's own agent may apply, and that this policy does not."""
        return None if self.scorer.own_cap else file_order.limit_left_out(self.memories)

    @cached_property
    def cuts_a_file(self) -> bool:
        """It is an agent's own cut of memory files. That agent's user has no pins, and no cap to raise."""
        if not (isinstance(self.scorer, file_order.FileOrder) and self.scorer.own_cap):
            return False
        return bool(self.memories.select(file_order.PLACE["line"].is_not_null().all()).item())

    @property
    def place(self) -> dict[str, pl.Expr]:
        """The columns `file` and `line`, where it `cuts_a_file`."""
        return file_order.PLACE if self.cuts_a_file else {}

    def _headline(self) -> str:
        return f"{count(self.live_count, 'live memory')} of {self.store.name}, by policy {self.policy.name}"

    def _table(self) -> pl.DataFrame:
        return self.live("scope", "rank", "id", "content", "strength", "needs_cap")

    def within(self, scope: str | None) -> "Ranking":
        """The same ranking, narrowed to one scope."""
        scope = self.store.one_scope(self.scope if scope is None else scope)
        if scope == self.scope:
            return self
        return Ranking(self.store, self.policy, self.memories.filter(scope=scope).rechunk(), scope)


class Lineup:
    """Memories on a date, ready to be scored. It serves every policy of one `lineup_fingerprint`."""

    def __init__(self, store: Store, prepared: pl.DataFrame, scope: str | None) -> None:
        self._store, self._prepared, self._scope = store, prepared, scope
        self._tie_broken = by_tie_break(prepared)

    def rank(self, policy: Policy) -> Ranking:
        # Polars copies every column of a frame whose chunks differ, at each later step.
        memories = with_places(score(self._prepared, policy), self._tie_broken).rechunk()
        return Ranking(self._store, policy, memories, self._scope)


def line_up(
    store: Store, policy: Policy, as_of: str | date | None, scope: str | None, events: Iterable[Event]
) -> Lineup:
    if not store:
        problem = "it was emptied or every memory was erased, so there is nothing to rank"
        mend = "Open a newer export. `ask` and `diff` still show what was lost"
        raise InputError(store.name, problem, mend)
    store = store.holding(scope)
    state = pinned_and_sized(store.at(as_of, events, scope=scope), policy)
    return Lineup(store, scorer_named(policy.name).prepare(state, policy), scope)


def rank(
    store: Store,
    policy: Policy | str | Path | None = None,
    *,
    as_of: str | date | None = None,
    scope: str | None = None,
    events: Iterable[Event] = (),
) -> Ranking:
    """Order every scope's memories, or one scope's, by a `Policy` or a policy's name or file.

    `events` are what-ifs: nothing is stored.

    >>> rank(load_store("priya"), "lru").policy
    Policy(name='lru')
    """
    policy = as_policy(policy or store.policy or Policy())
    return line_up(store, policy, as_of, scope, events).rank(policy)


def pinned_and_sized(state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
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
    competes = ~pl.col("pinned") & pl.col("retired").is_null()
    is_new = days_since(pl.col("created_at")) < policy.grace_days if policy.grace_days else pl.lit(False)
    in_grace = competes & is_new.fill_null(False)
    return scored.with_columns(in_grace=in_grace, faded=pl.col("faded") & competes & ~in_grace)


def matching(memories: pl.DataFrame, words: str) -> pl.DataFrame:
    """The memories with that id; else that very text; else the phrase; else all its words."""
    words = words.strip()
    content = pl.col("content")
    tests = (
        pl.col("id") == words,
        fold(content).str.strip_chars() == fold(pl.lit(words)),
        mentions(content, [words]),
        pl.all_horizontal(True, *(mentions(content, [word]) for word in words.split())),
    )
    return next((found for found in map(memories.filter, tests) if found.height), memories.clear())
