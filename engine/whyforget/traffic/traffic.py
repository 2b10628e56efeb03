"""A log's searches, with the store as a nightly pass could have known it."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import InputError, Notice
from whyforget.model.events import FETCHED
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count

MOST_MEMORIES = 50_000
"""With more than this among the users who searched, a sample of those users is replayed."""
SEED = 0
EARLIER = 0.7
"""The share of the searches on which a cap or a policy is chosen. The later ones judge the choice."""


@dataclass(frozen=True, eq=False)
class Traffic:
    store: Store
    """Only the users who searched, and no use that their searches could account for."""
    hits: pl.DataFrame
    """`SEARCH`, numbered from 0, with each memory's `row` in the store and the `night` before the search."""
    notices: tuple[Notice, ...] = ()

    @cached_property
    def searches(self) -> pl.DataFrame:
        """A row for each search, that of its first hit."""
        return self.hits.unique("search", keep="first", maintain_order=True)

    @property
    def is_estimated(self) -> bool:
        return bool(self.hits["estimated"].any())

    @property
    def days(self) -> int:
        return int((self.hits["night"][-1] - self.hits["night"][0]).days) + 1

    @cached_property
    def is_later(self) -> NDArray[np.bool_]:
        """For each search, whether it is among those kept back to judge a choice."""
        size = self.searches.height
        return np.arange(size) >= max(1, round(EARLIER * size))

    def by_search(self, visible: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """From whether each hit was visible to whether each search was served, for every run."""
        starts = self.hits["search"].is_first_distinct().arg_true().to_numpy()
        served: NDArray[np.bool_] = np.logical_and.reduceat(visible, starts, axis=-1)
        return served

    def earlier(self) -> "Traffic":
        return replace(self, hits=self.hits.filter(pl.col("search") < int((~self.is_later).sum())))


def searches_to_replay(
    store: Store, scope: str | None = None, until: datetime | None = None
) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """Their users are the only ones whose records `traffic_of` reads."""
    if store.searches is None:
        raise InputError(store.name, "a backtest needs a log of searches", 'Name one with `log="FILE"`')
    hits = store.searches.filter(
        pl.lit(True) if scope is None else pl.col("scope") == scope,
        pl.lit(True) if until is None else pl.col("at") <= until,
    )
    if hits.is_empty():
        mend = "Choose another user or date, or let the agent search some more"
        raise InputError(store.name, "the log has no search that found a memory here", mend)
    users, notices = _sampled(store, hits["scope"].unique().sort())
    return hits.filter(pl.col("scope").is_in(users)), notices


def traffic_of(store: Store, scope: str | None = None, until: datetime | None = None) -> Traffic:
    hits, notices = searches_to_replay(store, scope, until)
    start = hits.select(pl.col("at").min()).item()
    theirs = store.records["scope"].is_in(hits["scope"].unique().implode())
    used = pl.col("last_used_at")
    # An undated count knows the future, and so does any use that the log repeats.
    records = store.records.filter(theirs).with_columns(
        access_count=pl.lit(None, pl.Int64), last_used_at=pl.when(used < start).then(used)
    )
    is_recorded = pl.int_range(pl.len()) < store.recorded
    is_replayed = (pl.col("kind") == "use") & (pl.col("at") >= start) & pl.col("value").ne_missing(FETCHED)
    blind = replace(
        store,
        records=records,
        inferred=None if store.inferred is None else store.inferred.filter(theirs),
        events=store.events.filter(is_recorded | ~is_replayed),
        uses_logged=True,
        searches=None,
        marks=None,
        whole=None,
    )
    hits = hits.join(records.select(IDENTITY).with_row_index("row"), IDENTITY, maintain_order="left")
    night = pl.col("at").min().over("search").dt.truncate("1d")
    return Traffic(
        blind, hits.with_columns(search=pl.col("search").rle_id().cast(pl.Int64), night=night), notices
    )


def _sampled(store: Store, users: pl.Series) -> tuple[list[str], tuple[Notice, ...]]:
    sizes = np.array([store.scopes[user] for user in users])
    if sizes.sum() <= MOST_MEMORIES:
        return users.to_list(), ()
    order = np.random.default_rng(SEED).permutation(len(users))
    chosen = order[: max(1, int((sizes[order].cumsum() <= MOST_MEMORIES).sum()))]
    if len(chosen) == len(users):
        return users.to_list(), ()
    message = (
        f"These users have over {MOST_MEMORIES:,} memories, so the backtest is of a sample:"
        f" {len(chosen):,} of {count(len(users), 'user')}, drawn with seed {SEED}."
    )
    return users[chosen].to_list(), (Notice("sampled-users", message),)
