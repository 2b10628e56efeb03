"""Replaying a log night by night.

A hit earns its use whether or not it was hidden, so no ranking depends on the cap. One run gives each search
the smallest cap that serves it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import InputError, Notice, Progress
from whyforget.model.policy import Policy
from whyforget.model.record import EVENT, FETCHED, IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count, terms_of
from whyforget.policy.ranking import by_tie_break, pinned_and_sized, score
from whyforget.policy.registry import scorer_named
from whyforget.recall.lexical import K1, B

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

    def by_search(self, needs: "Whole") -> "Whole":
        """From the cap that each hit needs to the cap that each search does."""
        starts = self.hits["search"].is_first_distinct().arg_true().to_numpy()
        largest: Whole = np.maximum.reduceat(needs, starts)
        return largest

    def known_on(self, night: datetime) -> Store:
        """The store with the uses of every earlier search."""
        earlier = self._uses.filter(pl.col("night") < night).drop("night")
        return replace(self.store, events=pl.concat([self.store.events, earlier]))

    @cached_property
    def _uses(self) -> pl.DataFrame:
        uses = self.hits.with_columns(kind=pl.lit("use"), value=pl.lit(None, pl.String))
        return uses.select(*EVENT, "night")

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


Whole = NDArray[np.int64]
_ALWAYS = np.iinfo(np.int64).min
_HAS_WORDS = pl.col("question").str.strip_chars().fill_null("") != ""


class Fallback:
    """A search looks unless one of its strong matches is visible."""

    def __init__(self, traffic: Traffic, weak_below: float) -> None:
        self._created = traffic.store.records["created_at"].to_physical().fill_null(_ALWAYS).to_numpy()
        self._has_words = traffic.searches.select(_HAS_WORDS).to_series().to_numpy()
        self._strong: list[Whole] = [np.empty(0, np.int64)] * traffic.searches.height
        memories = traffic.store.records.select("scope", "content", at=self._created).with_row_index("row")
        by_user = memories.sort("at").partition_by("scope", as_dict=True)
        for user, searches in traffic.searches.filter(_HAS_WORDS).group_by("scope"):
            rows = by_user[user]["row"].cast(pl.Int64).to_numpy()
            for search, relevance in zip(
                searches["search"], _relevance(by_user[user], searches), strict=True
            ):
                self._strong[search] = rows[np.flatnonzero(relevance >= weak_below)]

    def pairs(self) -> tuple[Whole, Whole, Whole]:
        """Each strong match: its search, its row in the store, and when it was created."""
        rows = np.concatenate(self._strong)
        return (
            np.repeat(np.arange(len(self._strong)), list(map(len, self._strong))),
            rows,
            self._created[rows],
        )

    def looks_below(self, searches: Whole, needs: Whole) -> Whole:
        """For each search, the smallest cap at which it does not look, given what its strong matches need."""
        below = np.where(self._has_words, NO_CAP, 0)
        np.minimum.at(below, searches, needs)
        return below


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


def fallback_notices(traffic: Traffic) -> tuple[Notice, ...]:
    if not (wordless := traffic.searches.filter(~_HAS_WORDS).height):
        return ()
    searches = count(wordless, "search", "searches")
    message = f"The log has no question for {searches}. A search without one cannot fall back."
    return (Notice("fallback-without-questions", message),)


NO_CAP = np.iinfo(np.int64).max
"""What a memory that has faded needs."""
_UNRANKED = -1
_ROWS_AT_ONCE = 200_000
_CARRIED = ("key", "night", "user", "tie_break", "size", "pinned", "retired", "created_at", "as_of")
_OF_USES = ("access_count", "last_used_at")


@dataclass(frozen=True, eq=False)
class Replayed:
    """What one policy does to a log, at every cap."""

    hit_needs: Whole
    """For each hit, the cap that its memory needed that night; 0 if the pass did not rank it."""
    looks_below: Whole
    """For each search, the cap under which it falls back to the hidden memories; 0 if it never does."""


def replay(traffic: Traffic, policies: Sequence[Policy], progress: Progress | None = None) -> list[Replayed]:
    """Several policies share each night's state, so ask for them together."""
    nights, size = traffic.searches["night"].rle_id().cast(pl.Int64).to_numpy(), len(traffic.store)
    # A key names one memory on one night.
    hits = nights[traffic.hits["search"].to_numpy()] * size + traffic.hits["row"].to_numpy()
    rules = {policy.recall.weak_below for policy in policies if policy.recall.fallback}
    fallbacks = {rule: Fallback(traffic, rule) for rule in rules}
    pairs = {rule: fallback.pairs() for rule, fallback in fallbacks.items()}
    strong = {rule: nights[searches] * size + rows for rule, (searches, rows, _) in pairs.items()}
    keys = np.unique(np.concatenate([hits, *strong.values()]))
    needs = np.full((len(policies), len(keys)), _UNRANKED)
    for states in _nights(traffic, progress):
        lineups = {policy.lineup_fingerprint: policy for policy in policies}
        prepared = {name: _prepared(states, one) for name, one in lineups.items()}
        for needed, policy in zip(needs, policies, strict=True):
            _note_needs(prepared[policy.lineup_fingerprint], policy, keys, needed)

    def replayed(policy: Policy, needed: Whole) -> Replayed:
        below, rule = np.zeros(len(nights), np.int64), policy.recall.weak_below
        if policy.recall.fallback:
            (searches, _, created), theirs = pairs[rule], needed[np.searchsorted(keys, strong[rule])]
            # The pass ranks neither a newer memory, which is visible, nor a retired one, which is not.
            is_newer = created >= traffic.searches["night"].to_physical().to_numpy()[searches]
            unranked = np.where(is_newer, 0, NO_CAP)
            below = fallbacks[rule].looks_below(searches, np.where(theirs == _UNRANKED, unranked, theirs))
        return Replayed(needed[np.searchsorted(keys, hits)].clip(0), below)

    return list(map(replayed, policies, needs))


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


def _prepared(states: list[pl.DataFrame], policy: Policy) -> pl.DataFrame:
    scorer, every = scorer_named(policy.name), pinned_and_sized(pl.concat(states), policy)
    if "reads-words" in scorer.traits:
        # Each reading has a high fixed cost, so all nights are read at once, each as users of its own.
        apart = every.with_columns(
            own="scope", scope=pl.format("{} {}", "night", "scope"), row=pl.row_index()
        )
        every = scorer.prepare(apart, policy).with_columns(scope="own")
    else:
        every = pl.concat(scorer.prepare(each, policy) for each in every.partition_by("night"))
    live = every.filter(pl.col("retired").is_null())
    tie_broken = by_tie_break(live)
    place = np.argsort(tie_broken["index"].to_numpy())
    live = live.with_columns(tie_break=place, user=tie_broken["scope"][place])
    return live.select(*dict.fromkeys((*_CARRIED, *_OF_USES, *scorer.reads))) if scorer.reads else live


def _note_needs(live: pl.DataFrame, policy: Policy, keys: Whole, needs: Whole) -> None:
    """Fill in the cap that each of these `keys` needs, for the nights in `live`."""
    scored = score(live, policy)
    night, user, pinned, new, faded, tie_break, strength = (
        scored[name].to_numpy()
        for name in ("night", "user", "pinned", "in_grace", "faded", "tie_break", "sort_key")
    )
    group = night.astype(np.int64) << 32 | user
    # The ranking's order, last key first.
    order = np.lexsort((tie_break, -strength, faded, ~new, ~pinned, group))
    filled = np.append(0, scored["size"].to_numpy()[order].cumsum())
    ranked = scored["key"].to_numpy()[order]
    at = np.flatnonzero(np.isin(ranked, keys))
    taken = filled[at + 1] - filled[np.searchsorted(group[order], group[order[at]])]
    taken = np.where(faded[order[at]], NO_CAP, np.where(pinned[order[at]], 1, taken))
    needs[np.searchsorted(keys, ranked[at])] = taken
