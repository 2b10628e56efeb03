"""What a log's recent searches say of a cap: how it serves them, and how it will as the store grows."""

import math
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.caps.replay import NO_CAP, Chosen, Integers, served_at
from whyforget.caps.sweep import exact
from whyforget.model.text import Unit, size_in

RECENT_DAYS = 14
EARLIER_DAYS = 21
"""The days before the recent ones, which show how needs rise with the store's size."""
AHEAD_DAYS = 10
"""A cap is sized for the store as it will be so many days on."""
FEWEST_DAYS = 7
FEWEST_SEARCHES = 100
SLACK = 0.02
"""A cap holds while it serves within this of the target."""
FARTHEST_DAYS = 90
Numbers = NDArray[np.float64]


class Outlook:
    def __init__(self, searches: pl.DataFrame, records: pl.DataFrame, unit: Unit, target: float) -> None:
        """`searches` are in time order: `scope`, `night`, the cap that each `needs`, and `looks_below`."""
        self.searches, self.records, self.unit, self.target = searches, records, unit, target
        self._needs, self._looks_below = (each.to_numpy() for each in searches["needs", "looks_below"])
        self._day: Integers = (searches["night"] - searches["night"][0]).dt.total_days().to_numpy()
        self.days = int(self._day[-1]) + 1
        self.is_too_short = self.days < FEWEST_DAYS or searches.height < FEWEST_SEARCHES
        self.recent: Chosen = self._day >= min(self.days - RECENT_DAYS, self._day[-FEWEST_SEARCHES:][0])
        """The last two weeks, or as many more days as it takes to have enough searches."""

    @cached_property
    def _changes(self) -> pl.DataFrame:
        """By how much each user's live memories change in `size`, and the first `day` whose pass sees it."""

        def day(moment: pl.Expr) -> pl.Expr:
            start = pl.lit(self.searches["night"][0])
            return ((moment - start).dt.total_seconds() / 86400).ceil().cast(pl.Int64)

        sized = self.records.select(
            "scope",
            size=size_in(self.unit).cast(pl.Int64),
            day=day(pl.col("created_at")).fill_null(0).clip(0),
            end=day(pl.min_horizontal("deleted_at", "invalid_at", "expires_at")),
        )
        gone = sized.drop_nulls("end").with_columns(-pl.col("size"), day=pl.max_horizontal("day", "end"))
        changes = pl.concat([sized, gone]).filter(pl.col("day") <= self.days)
        return changes.group_by("scope", "day").agg(pl.col("size").sum()).sort("day", "scope")

    @cached_property
    def _fullest(self) -> Integers:
        """For each recent search, the most that the user of it or of an earlier one held."""
        held = self._changes.with_columns(pl.col("size").cum_sum().over("scope"))
        asked = self.searches.select("scope", day=self._day)
        sizes = asked.join_asof(held, on="day", by="scope", check_sortedness=False)["size"].fill_null(0)
        return np.maximum.accumulate(sizes.to_numpy() * self.recent)

    def judged(self, cap: int) -> Chosen:
        """The recent searches, less those of the days before the cap would have bound."""
        first = self._day[np.argmax(self._fullest > cap)]
        return self.recent & (self._day >= int(first))

    def served(self, cap: float, rise: Numbers | float = 1.0) -> Chosen:
        return np.asarray((self._needs * rise <= cap) | (cap < self._looks_below * rise))

    def share(self, cap: int) -> float:
        return float(self.served(cap)[self.judged(cap)].mean())

    def passes(self, cap: int) -> bool:
        served = self.served(cap)[self.judged(cap)]
        return bool(int(served.sum()) >= exact(self.target) * len(served))

    def passing_from(self, cap: int) -> int | None:
        """The smallest cap that passes, of this one and those at which another search is served."""
        needs = np.unique(self._needs[self.recent])
        larger = needs[(needs > cap) & (needs < NO_CAP)]
        return next(filter(self.passes, [cap, *map(int, larger)]), None)

    @cached_property
    def minimum_cap(self) -> int | None:
        """The smallest that passes today."""
        return self.passing_from(self._smallest(self.recent, self.target))

    @cached_property
    def cap(self) -> int | None:
        """For the next two weeks: sized for growth, with a standard error to spare."""
        if self.minimum_cap is None:
            return None
        error = math.sqrt(self.target * (1 - self.target) / self.recent.sum())
        grown = self._smallest(self.recent, self.target + error, self._rise(AHEAD_DAYS))
        return self.passing_from(max(grown, self.minimum_cap)) or self.minimum_cap

    def holds_until(self, cap: int) -> date | None:
        """None if the log cannot tell, or if the cap outlasts `FARTHEST_DAYS`."""
        for ahead in () if self.is_too_short else range(1, FARTHEST_DAYS + 1):
            if self.served(cap, self._rise(ahead))[self.recent].mean() < self.target - SLACK:
                last: date = self.searches["night"][-1].date()
                return last + timedelta(days=ahead - 1)
        return None

    def worst_user(self, cap: int) -> dict[str, Any] | None:
        """Of several users, and only if one is missed. A miss or two in a few searches counts for little."""
        judged = self.searches.select("scope", served=self.served(cap)).filter(self.judged(cap))
        users = judged.group_by("scope").agg(searches=pl.len(), served=pl.col("served").mean())
        misses = (1 - pl.col("served")) * pl.col("searches")
        missed = users.filter(misses > 0).sort(-misses / (pl.col("searches") + 5), "scope")
        return missed.row(0, named=True) if missed.height and self.searches["scope"].n_unique() > 1 else None

    def _smallest(self, among: Chosen, share: float, rise: Numbers | float = 1.0) -> int:
        """The cap that serves this share of these searches, or as many as any cap does."""
        needs, looks_below = (np.ceil(each * rise)[among] for each in (self._needs, self._looks_below))
        caps = np.unique(np.append(needs[self._needs[among] < NO_CAP], 1).clip(1))
        served = served_at(caps, needs, looks_below)
        return int(caps[np.argmax(served >= min(math.ceil(share * len(needs) - 1e-9), served.max()))])

    @cached_property
    def _sizes(self) -> Numbers:
        """For each day and the one after, what a user holds. Each counts by their recent searches."""
        weights = self.searches.filter(self.recent)["scope"].value_counts(normalize=True, name="weight")
        changes = self._changes.join(weights, "scope", maintain_order="left")
        added = np.bincount(changes["day"], changes["size"] * changes["weight"], self.days + 1)
        return np.asarray(added.cumsum(), np.float64).clip(1)

    @cached_property
    def _steepness(self) -> float:
        """Needs rise as the store's size to this power, which the earlier days put between a half and one."""
        earlier = ~self.recent & (self._day >= self._day[self.recent][0] - EARLIER_DAYS)
        if earlier.sum() < FEWEST_SEARCHES:
            return 1.0
        then, now = (self._sizes[self._day[part]].mean() for part in (earlier, self.recent))
        needed, needs = (self._smallest(part, self.target) for part in (earlier, self.recent))
        return float(np.clip(np.log(needs / needed) / np.log(now / then), 0.5, 1)) if now > then else 1.0

    def _rise(self, ahead: int) -> Numbers:
        """For each search, by what factor its need will have risen, so many days after the log's end."""
        if self.days < FEWEST_DAYS:
            return np.ones(len(self._day))
        # What came on the log's first day may be an import, which is no growth.
        since = max(1, int(self._day[self.recent][0]))
        daily = max(0, self._sizes[-1] - self._sizes[since]) / (self.days - since)
        grown = (self._sizes[-1] + daily * ahead) / self._sizes[self._day.clip(1)]
        # Rounded, so that a store that stands still gives exactly 1.
        return np.asarray(grown.clip(1) ** self._steepness).round(9)
