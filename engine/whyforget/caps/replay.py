"""Replaying a log night by night, for many caps at once.

Each cap is a run of its own, since a hidden memory earns no use. But runs differ only in their memories'
uses, so a night scores each distinct history of a memory once, sorts them all once, and lets every run
count its own.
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
from whyforget.model.record import FETCHED, IDENTITY, TIME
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


Whole = NDArray[np.int64]
_ALWAYS = np.iinfo(np.int64).min
_HAS_WORDS = pl.col("question").str.strip_chars().fill_null("") != ""


class Fallback:
    """A search looks unless one of its strong matches is visible."""

    def __init__(self, traffic: Traffic, weak_below: float) -> None:
        self._search = traffic.hits["search"].to_numpy()
        self._nights = traffic.hits["night"].to_physical().to_numpy()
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

    def strong(self, span: slice = slice(None)) -> Whole:
        """The store's rows that match any search of these hits strongly, ascending."""
        return np.unique(np.concatenate([self._strong[search] for search in np.unique(self._search[span])]))

    def looks(self, span: slice, live: pl.DataFrame, within_cap: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each run and each of a day's hits. `within_cap` has a column for each of `strong(span)`."""
        rows = self.strong(span)
        # The pass ranks neither a newer memory, which is visible, nor a retired one, which is not.
        is_there = np.isin(rows, live["row"].to_numpy()) | (self._created[rows] >= self._nights[span.start])
        visible = within_cap & is_there
        searches, of_hit = np.unique(self._search[span], return_inverse=True)
        found = [visible[:, np.searchsorted(rows, self._strong[search])].any(axis=1) for search in searches]
        looks: NDArray[np.bool_] = (~np.column_stack(found) & self._has_words[searches])[:, of_hit]
        return looks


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
_CARRIED = (
    "row",
    "user",
    "tie_break",
    "size",
    "pinned",
    "retired",
    "access_count",
    "last_used_at",
    "created_at",
    "as_of",
)


@dataclass(frozen=True, eq=False)
class Replayed:
    """One policy. Each matrix has a row for each cap, and a column for each hit."""

    caps: Whole
    needs_cap: Whole
    """The cap that the hit's memory needed that night; 0 if the pass did not rank it."""
    visible: NDArray[np.bool_]
    """The agent got it: it was within the cap, or its search `looked` among the hidden memories."""
    looked: NDArray[np.bool_]


def replay(
    traffic: Traffic, policies: Sequence[Policy], caps: Sequence[int], progress: Progress | None = None
) -> list[Replayed]:
    """Several policies share each night's state, so ask for them together."""
    rules = [policy.recall.weak_below if policy.recall.fallback else None for policy in policies]
    fallbacks = {rule: None if rule is None else Fallback(traffic, rule) for rule in set(rules)}
    runs = [
        _Runs(traffic, policy, np.array(caps, dtype=np.int64), fallbacks[rule])
        for policy, rule in zip(policies, rules, strict=True)
    ]
    nights = traffic.hits["night"].n_unique()
    for done, (span, state) in enumerate(_nights(traffic)):
        if progress:
            progress(done / nights, f"Replaying night {done + 1:,} of {nights:,}")
        prepared: dict[str, pl.DataFrame] = {}
        for run in runs:
            if run.lineup not in prepared:
                prepared[run.lineup] = run.prepare(state)
            run.search(span, prepared[run.lineup])
    return [Replayed(run.caps, run.needs_cap, run.visible, run.looked) for run in runs]


def _nights(traffic: Traffic) -> Iterator[tuple[slice, pl.DataFrame]]:
    """Each day's hits, with the state at its midnight of the users who searched."""
    store, start = traffic.store, 0
    for (night,), hits in traffic.hits.group_by("night", maintain_order=True):
        assert isinstance(night, datetime)
        rows = store.records["scope"].is_in(hits["scope"].implode()).arg_true()
        inferred = None if store.inferred is None else store.inferred[rows]
        theirs = (
            store
            if len(rows) == len(store)
            else replace(store, records=store.records[rows], inferred=inferred)
        )
        yield slice(start, start + hits.height), theirs.at(night).with_columns(row=rows)
        start += hits.height


class _Runs:
    """One policy at each of the caps. Uses are kept for each cap and each memory that is ever hit."""

    def __init__(self, traffic: Traffic, policy: Policy, caps: Whole, fallback: Fallback | None) -> None:
        self.fallback = fallback
        self.policy, self.caps, self.lineup = policy, caps, policy.lineup_fingerprint
        self.scorer = scorer_named(policy.name)
        self.times = traffic.hits["at"].to_physical().to_numpy()
        hit_rows = traffic.hits["row"].to_numpy()
        rows = np.union1d(hit_rows, fallback.strong()) if fallback else np.unique(hit_rows)
        self.hit = np.searchsorted(rows, hit_rows)
        self.memory_of = np.full(len(traffic.store), -1)
        self.memory_of[rows] = np.arange(len(rows))
        self.needs_cap = np.zeros((len(caps), len(self.hit)), dtype=np.int64)
        self.visible = np.zeros(self.needs_cap.shape, dtype=bool)
        self.looked = np.zeros_like(self.visible)
        self.uses = np.zeros((len(caps), len(rows)), dtype=np.int64)
        self.last_use = np.full(self.uses.shape, -NO_CAP)
        # A history is named by the sum of a random number for its memory and one for each of its uses.
        chance = np.random.default_rng(0)
        self.names = chance.integers(2**63, size=len(self.hit), dtype=np.uint64)
        self.history = np.tile(chance.integers(2**63, size=len(rows), dtype=np.uint64), (len(caps), 1))

    def prepare(self, state: pl.DataFrame) -> pl.DataFrame:
        state = pinned_and_sized(state, self.policy)
        if "use-moves-others" not in self.scorer.traits:
            state = self.scorer.prepare(state, self.policy)
        live = state.filter(pl.col("retired").is_null())
        tie_broken = by_tie_break(live)
        place = np.argsort(tie_broken["index"].to_numpy())
        live = live.with_columns(tie_break=place, user=tie_broken["scope"][place])
        return live.select(*dict.fromkeys((*_CARRIED, *self.scorer.reads))) if self.scorer.reads else live

    def search(self, span: slice, live: pl.DataFrame) -> None:
        every = np.arange(len(self.caps))
        hits = self.hit[span]
        asked = np.append(hits, self.memory_of[self.fallback.strong(span)]) if self.fallback else hits
        needs = np.zeros((len(every), len(asked)), dtype=np.int64)
        for runs in every[:, None] if "use-moves-others" in self.scorer.traits else [every]:
            needs[runs] = self._needs(runs, span, live, asked)
        within_cap = needs <= self.caps[:, None]
        if self.fallback:
            self.looked[:, span] = self.fallback.looks(span, live, within_cap[:, len(hits) :])
        self.needs_cap[:, span] = needs[:, : len(hits)]
        self.visible[:, span] = within_cap[:, : len(hits)] | self.looked[:, span]
        run, hit = np.nonzero(self.visible[:, span])
        hit += span.start
        earned = run, self.hit[hit]
        np.add.at(self.uses, earned, 1)
        np.maximum.at(self.last_use, earned, self.times[hit])
        np.add.at(self.history, earned, self.names[hit])

    def _needs(self, runs: Whole, span: slice, live: pl.DataFrame, memories: Whole) -> Whole:
        """What each of these memories needs that day, in each of these runs."""
        memory = self.memory_of[live["row"].to_numpy()]
        wanted, unwanted = np.flatnonzero(memory >= 0), np.flatnonzero(memory < 0)
        column = np.full(self.uses.shape[1], -1)
        column[memory[wanted]] = np.arange(len(wanted))
        asked = column[memories]
        if (asked < 0).all():
            return np.zeros((len(runs), len(asked)), dtype=np.int64)

        histories = self.history[runs][:, memory[wanted]]
        _, first, version = np.unique(histories, return_index=True, return_inverse=True)
        run, place = np.divmod(first, len(wanted))
        used = self._with_uses(live[wanted[place]], runs[run], memory[wanted[place]], span.start)
        versions = pl.concat([used, live[unwanted]], rechunk=True)
        if "use-moves-others" in self.scorer.traits:
            versions = versions.with_row_index("version").sort("row")
            versions = self.scorer.prepare(versions, self.policy).sort("version").drop("version")
        scored = score(versions, self.policy)
        user, pinned, new, faded = (
            scored[name].to_numpy() for name in ("user", "pinned", "in_grace", "faded")
        )
        # The order of `places.ORDER`, last key first. Polars takes several times as long on so few rows.
        order = np.lexsort(
            (scored["tie_break"].to_numpy(), -scored["sort_key"].to_numpy(), faded, ~new, ~pinned, user)
        )
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        theirs = position[version.reshape(histories.shape)]

        size = scored["size"].to_numpy()[order]
        taken = np.zeros((len(runs), len(size) + 1), dtype=np.int64)
        shared = position[len(first) :]
        taken[:, shared + 1] = size[shared]
        np.put_along_axis(taken, theirs + 1, size[theirs], axis=1)
        filled, at = taken.cumsum(axis=1), theirs[:, asked]
        start = np.searchsorted(user[order], user[order[at]])
        needs = np.take_along_axis(filled, at + 1, axis=1) - np.take_along_axis(filled, start, axis=1)
        needs = np.where(pinned[order[at]], 1, needs)
        return np.where(asked < 0, 0, np.where(faded[order[at]], NO_CAP, needs))

    def _with_uses(self, rows: pl.DataFrame, run: Whole, memory: Whole, before: int) -> pl.DataFrame:
        uses = pl.Series(self.uses[run, memory])
        last = pl.Series(self.last_use[run, memory]).set(uses == 0, None).cast(TIME)
        rows = rows.with_columns(
            access_count=pl.col("access_count") + uses, last_used_at=pl.max_horizontal("last_used_at", last)
        )
        if "use-times" not in self.scorer.traits:
            return rows
        import pyarrow as pa  # slow to import

        past = np.argsort(self.hit[:before], kind="stable")
        first, end = (np.searchsorted(self.hit[past], edge) for edge in (memory, memory + 1))
        many = end - first
        hit = past[np.arange(many.sum()) + np.repeat(end - many.cumsum(), many)]
        earned = hit[self.visible[np.repeat(run, many), hit]]
        offsets = np.concatenate([[0], uses.cum_sum().to_numpy()])
        times = pl.Series(pa.LargeListArray.from_arrays(offsets, self.times[earned])).cast(pl.List(TIME))
        both = pl.col("used_at").fill_null([]).list.concat(times)
        return rows.with_columns(used_at=pl.when(both.list.len() > 0).then(both))
