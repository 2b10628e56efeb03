"""Replaying a log night by night, for many caps at once.

Each cap is a run of its own, since a hidden memory earns no use. But runs differ only in their memories'
uses, so a night scores each distinct history of a memory once, sorts them all once, and lets every run
count its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.policy import Policy
from whyforget.model.progress import Progress
from whyforget.model.record import TIME
from whyforget.policy.places import by_tie_break
from whyforget.policy.ranking import pinned_and_sized, score
from whyforget.policy.registry import scorer_named
from whyforget.traffic.fallback import Fallback
from whyforget.traffic.traffic import Traffic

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
Whole = NDArray[np.int64]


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
