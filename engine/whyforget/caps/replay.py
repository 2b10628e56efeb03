"""Replaying a log night by night.

A hit earns its use whether or not it was hidden, so no ranking depends on the cap. One run gives each search
the smallest cap that serves it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import InputError, Notice, Progress
from whyforget.model.policy import Policy
from whyforget.model.record import EVENT, FETCHED, IDENTITY, SEARCH
from whyforget.model.store import Store
from whyforget.model.text import count, size_in, terms_of
from whyforget.policy.ranking import by_tie_break, pinned_and_sized, score, with_places
from whyforget.policy.registry import scorer_named
from whyforget.recall.lexical import K1, B

MOST_MEMORIES = 50_000
"""With more than this among the users who searched, a sample of those users is replayed."""
SEED = 0
EARLIER = 0.7
"""The share of the searches on which a cap or a policy is chosen. The later ones judge the choice."""
NO_CAP = np.iinfo(np.int64).max
"""What a memory that has faded needs."""
Integers = NDArray[np.int64]
Chosen = NDArray[np.bool_]

_CREATED = pl.col("created_at").to_physical().fill_null(np.iinfo(np.int64).min)
_UNRANKED = -1
_ROWS_AT_ONCE = 200_000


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
    def label(self) -> str:
        """What follows any figure that rests on these searches."""
        return " (estimated)" * self.is_estimated

    @cached_property
    def is_later(self) -> Chosen:
        """For each search, whether it is among those kept back to judge a choice."""
        return np.arange(self.searches.height) >= max(1, round(EARLIER * self.searches.height))

    @cached_property
    def has_words(self) -> Chosen:
        """For each search, whether the log has its question."""
        return (self.searches["question"].str.strip_chars().fill_null("") != "").to_numpy()

    def known_on(self, night: datetime) -> Store:
        """The store with the uses of every earlier search."""
        earlier = self._uses.filter(pl.col("night") < night).drop("night")
        return replace(self.store, events=pl.concat([self.store.events, earlier]))

    @cached_property
    def _uses(self) -> pl.DataFrame:
        uses = self.hits.with_columns(kind=pl.lit("use"), value=pl.lit(None, pl.String))
        return uses.select(*EVENT, "night")


def hits_in(store: Store, scope: str | None, until: datetime | None) -> pl.DataFrame:
    """The log's `SEARCH` rows, of one user and up to a date if these are given."""
    hits = SEARCH.to_frame() if store.searches is None else store.searches
    hits = hits if scope is None else hits.filter(scope=scope)
    return hits if until is None else hits.filter(pl.col("at") <= until)


def searches_to_replay(
    store: Store, scope: str | None = None, until: datetime | None = None
) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """Their users are the only ones whose records `traffic_of` reads."""
    if store.searches is None:
        raise InputError(store.name, "a backtest needs a log of searches", 'Name one with `log="FILE"`')
    if (hits := hits_in(store, scope, until)).is_empty():
        mend = "Choose another user or date, or let the agent search some more"
        raise InputError(store.name, "the log has no search that found a memory here", mend)
    users = hits["scope"].unique().sort()
    users = users[np.random.default_rng(SEED).permutation(len(users))]
    fitting = np.cumsum([store.scopes[user] for user in users]) <= MOST_MEMORIES
    if len(chosen := users.head(max(1, int(fitting.sum())))) == len(users):
        return hits, ()
    message = (
        f"These users have over {MOST_MEMORIES:,} memories, so the backtest is of a sample:"
        f" {len(chosen):,} of {count(len(users), 'user')}, drawn with seed {SEED}."
    )
    return hits.filter(pl.col("scope").is_in(chosen.implode())), (Notice("sampled-users", message),)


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
    numbered = hits.with_columns(search=pl.col("search").rle_id().cast(pl.Int64), night=night)
    return Traffic(blind, numbered, notices)


def served_at(caps: Integers, needs: NDArray[Any], looks_below: NDArray[Any]) -> Integers:
    """For each cap, how many of these searches it serves, outright or by falling back."""
    within, not_looking = (
        np.searchsorted(np.sort(each), caps, "right") for each in (needs, np.minimum(needs, looks_below))
    )
    return within + len(needs) - not_looking


class Replay:
    """What one policy does to a log's searches at every cap, exactly."""

    def __init__(self, traffic: Traffic, policy: Policy, hit_needs: Integers, looks_below: Integers) -> None:
        self.traffic = traffic
        self.hit_needs = hit_needs
        """For each hit, the cap that its memory needed that night; 0 if the pass did not rank it."""
        self.looks_below = looks_below
        """For each search, the cap under which it falls back to the hidden memories; 0 if it never does."""
        starts = traffic.hits["search"].is_first_distinct().arg_true().to_numpy()
        self.needs: Integers = np.maximum.reduceat(hit_needs, starts)
        """For each search, the smallest cap that keeps its hits visible; `NO_CAP` if one had faded."""
        sizes = traffic.store.records.select("scope", size=size_in(policy.unit)).group_by("scope").sum()
        self.top: int = max(1, sizes.select(pl.col("size").max()).item())
        """A cap that evicts nothing on any night."""

    def served(self, cap: int) -> Chosen:
        return (self.needs <= cap) | (cap < self.looks_below)

    @cached_property
    def caps(self) -> Integers:
        """Ascending: 1, each cap at which a search's fate changes, and `top`."""
        steps = np.unique(np.concatenate([[1, self.top], self.needs, self.looks_below]))
        return steps[(steps > 0) & (steps < NO_CAP)]

    def curve(self) -> pl.DataFrame:
        """The share `served` at each `cap`. A row holds until the next."""
        served = served_at(self.caps, self.needs, self.looks_below)
        return pl.DataFrame({"cap": self.caps, "served": served / len(self.needs)})


def replay(traffic: Traffic, policies: Sequence[Policy], progress: Progress | None = None) -> list[Replay]:
    """Several policies share each night's state, so ask for them together."""
    nights, size = traffic.searches["night"].rle_id().cast(pl.Int64).to_numpy(), len(traffic.store)
    # A key names one memory on one night.
    hits = nights[traffic.hits["search"].to_numpy()] * size + traffic.hits["row"].to_numpy()
    rules = {policy.recall.weak_below for policy in policies if policy.recall.fallback}
    matches = {rule: _strong_matches(traffic, rule) for rule in rules}
    strong = {rule: nights[searches] * size + rows for rule, (searches, rows) in matches.items()}
    keys = np.unique(np.concatenate([hits, *strong.values()]))
    needs = np.full((len(policies), len(keys)), _UNRANKED)
    lineups = {policy.lineup_fingerprint: policy for policy in policies}
    for states in _nights(traffic, progress):
        prepared = {name: _prepared(states, one) for name, one in lineups.items()}
        for needed, policy in zip(needs, policies, strict=True):
            live, tie_broken = prepared[policy.lineup_fingerprint]
            placed = with_places(score(live, policy), tie_broken)["key", "needs_cap"]
            found = placed.filter(pl.col("key").is_in(pl.Series(keys).implode()))
            needed[np.searchsorted(keys, found["key"])] = found["needs_cap"].fill_null(NO_CAP)

    def replayed(policy: Policy, needed: Integers) -> Replay:
        below, rule = np.zeros(len(nights), np.int64), policy.recall.weak_below
        if policy.recall.fallback:
            below = _looks_below(traffic, *matches[rule], needed[np.searchsorted(keys, strong[rule])])
        return Replay(traffic, policy, needed[np.searchsorted(keys, hits)].clip(0), below)

    return list(map(replayed, policies, needs))


def _looks_below(traffic: Traffic, searches: Integers, rows: Integers, needs: Integers) -> Integers:
    """A search falls back unless one of its strong matches is visible. These are the caps that they need."""
    created = traffic.store.records.select(_CREATED).to_series().to_numpy()[rows]
    # The pass ranks neither a newer memory, which is visible, nor a retired one, which is not.
    unranked = np.where(created >= traffic.searches["night"].to_physical().to_numpy()[searches], 0, NO_CAP)
    below = np.where(traffic.has_words, NO_CAP, 0)
    np.minimum.at(below, searches, np.where(needs == _UNRANKED, unranked, needs))
    return below


def _strong_matches(traffic: Traffic, weak_below: float) -> tuple[Integers, Integers]:
    """For each memory that matches a search's words well: the search, and the memory's row in the store."""
    strong = [np.empty(0, np.int64)] * traffic.searches.height
    memories = traffic.store.records.select("scope", "content", at=_CREATED).with_row_index("row")
    by_user = memories.sort("at").partition_by("scope", as_dict=True)
    for user, searches in traffic.searches.filter(traffic.has_words).group_by("scope"):
        rows = by_user[user]["row"].cast(pl.Int64).to_numpy()
        for search, relevance in zip(searches["search"], _relevance(by_user[user], searches), strict=True):
            strong[search] = rows[np.flatnonzero(relevance >= weak_below)]
    return np.repeat(np.arange(len(strong)), list(map(len, strong))), np.concatenate(strong)


def _relevance(memories: pl.DataFrame, searches: pl.DataFrame) -> Iterator[NDArray[np.float64]]:
    """For each search, what a `LexicalIndex` of the memories created by then gives. They are oldest first."""
    terms = terms_of(memories["content"])
    lengths = np.bincount(terms["text"].to_numpy(), minlength=memories.height)
    asked = terms_of(searches["question"]).unique().join(terms, "term", "semi").sort("text", "term")
    held = terms.join(asked, "term", "semi").group_by("term", "text").len().sort("text")
    postings = {
        term: (np.array(texts), np.array(times))
        for term, texts, times in held.group_by("term").agg("text", "len").iter_rows()
    }
    terms_asked = dict(asked.group_by("text").agg("term").iter_rows())
    sizes = np.searchsorted(memories["at"].to_numpy(), searches["at"].to_physical().to_numpy(), side="right")
    for number, size in enumerate(sizes):
        scores, most = np.zeros(size), 0.0
        usual_length = lengths[:size].sum() / max(size, 1)
        for term in terms_asked.get(number, ()):
            if holders := int(np.searchsorted(postings[term][0], size)):
                texts, times = (column[:holders] for column in postings[term])
                rarity = np.log(1 + (size - holders + 0.5) / (holders + 0.5))
                scores[texts] += rarity * times / (times + K1 * (1 - B + B * lengths[texts] / usual_length))
                most += rarity
        yield scores / (most or 1)


def _nights(traffic: Traffic, progress: Progress | None) -> Iterator[list[pl.DataFrame]]:
    """Each midnight's state of the users who searched that day. Many nights are scored at once."""
    states: list[pl.DataFrame] = []
    days = traffic.hits.group_by("night", maintain_order=True).agg(pl.col("scope").unique())
    for number, (night, users) in enumerate(days.iter_rows()):
        if progress:
            progress(number / days.height, f"Replaying night {number + 1:,} of {days.height:,}")
        store = traffic.known_on(night)
        rows = store.records["scope"].is_in(users).arg_true()
        if len(rows) < len(store):
            inferred = None if store.inferred is None else store.inferred[rows]
            store = replace(store, records=store.records[rows], inferred=inferred)
        key = rows.cast(pl.Int64) + number * len(traffic.store)
        states.append(store.at(night).with_columns(row=rows, key=key, night=number))
        if sum(map(len, states)) >= _ROWS_AT_ONCE or number == days.height - 1:
            yield states
            states = []


def _prepared(states: list[pl.DataFrame], policy: Policy) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The live memories of these nights, ready to be scored, and their order `by_tie_break`."""
    scorer, every = scorer_named(policy.name), pinned_and_sized(pl.concat(states), policy)
    if "reads-words" in scorer.traits:
        # Each reading has a high fixed cost, so all nights are read at once, each as users of its own.
        apart = every.with_columns(
            own="scope", scope=pl.format("{} {}", "night", "scope"), row=pl.row_index()
        )
        every = scorer.prepare(apart, policy).with_columns(scope="own")
    else:
        every = pl.concat(scorer.prepare(each, policy) for each in every.partition_by("night"))
    live = every.filter(pl.col("retired").is_null()).rechunk()
    return live, by_tie_break(live, "night")
