"""What a cap in effect has really served, and whether it is holding. Nothing here is simulated."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Any

import polars as pl

from whyforget.caps.backtest import share
from whyforget.caps.sweep import exact
from whyforget.model.enforcement import Enforcement
from whyforget.model.errors import Notice
from whyforget.model.notebook import Shown
from whyforget.model.text import count, join_and, percent, quote
from whyforget.model.times import day

DAY, WEEK = timedelta(days=1), timedelta(days=7)
CHANCE = 0.05 / 4
"""Shared by four tests: everyone and each user, over the whole time and over the last week."""
ENOUGH = 30
"""Searches in a good last week, for it to end an alarm about the time before."""
_SUMS = pl.col("searches", "missed").sum()
_SERVED = 1 - pl.col("missed") / pl.col("searches")


def by_search(hits: pl.DataFrame) -> pl.DataFrame:
    """From rows of `SEARCH`, one for each search. If it `missed`, `id` is its best hidden hit."""
    return (
        hits.sort("search", "hidden", descending=[False, True], maintain_order=True)
        .unique("search", keep="first", maintain_order=True)
        .select("at", "scope", "id", searches=pl.lit(1, pl.Int64), missed=pl.col("hidden").cast(pl.Int64))
    )


def _longest_wait(passes: tuple[datetime, ...]) -> timedelta:
    """Twice the usual gap, or a longer one that recurs, as a weekend does. A quick rerun is no gap."""
    gaps = [b - a for a, b in pairwise(passes) if b - a > timedelta(minutes=50)]
    if len(gaps := sorted(gaps[-14:])) < 3:
        return 2 * max([DAY, *gaps])
    return max(timedelta(seconds=2 * median(gap.total_seconds() for gap in gaps)), 1.1 * gaps[-2])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Status(Shown):
    """Whether a cap is holding: it is, unless there are `problems`."""

    enforcement: Enforcement
    target: float
    now: datetime
    hidden: int
    logged: pl.DataFrame
    """`by_search`, of what the log still holds since the cap took effect."""
    most_missed: pl.DataFrame
    """With `scope`, `id`, `content`, how often it was `missed`, `why`, and whether it `is_hidden`."""
    log_fault: str = ""

    @property
    def in_effect(self) -> bool:
        return self.enforcement.in_effect

    @property
    def cap(self) -> int | None:
        return self.enforcement.policy.cap if self.enforcement.policy else None

    @property
    def last_pass(self) -> datetime | None:
        return self.enforcement.last_pass

    @cached_property
    def _counted(self) -> pl.DataFrame:
        """The log, and the passes' tallies for whatever has been rotated out of it."""
        logged, tallies = self.logged.select("at", "searches", "missed"), self.enforcement.tallies
        if not (gone := [each for each in tallies if logged.is_empty() or each.first < logged["at"][0]]):
            return logged
        earlier = pl.DataFrame([each[1:] for each in gone], logged.schema, orient="row")
        return pl.concat([earlier, logged.filter(pl.col("at") > gone[-1].last)])

    @property
    def searches(self) -> int:
        return int(self._counted["searches"].sum())

    @property
    def served(self) -> float | None:
        return 1 - int(self._counted["missed"].sum()) / self.searches if self.searches else None

    def by_day(self) -> pl.DataFrame:
        """Each `day`, with its `searches`, how many `missed`, and the share `served`."""
        days = self._counted.group_by(day=pl.col("at").dt.date()).agg(_SUMS)
        return days.with_columns(served=_SERVED).sort("day")

    def _tested(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each scope, with the `chance` of so many misses at the target. The least likely is first."""
        from scipy.special import bdtrc  # slow to import

        sums = rows.group_by("scope").agg(_SUMS).with_columns(served=_SERVED)
        chance = bdtrc(sums["missed"].to_numpy() - 1, sums["searches"].to_numpy(), 1 - self.target)
        return sums.with_columns(chance=pl.Series(chance)).sort("chance", "served", "scope")

    @cached_property
    def worst_user(self) -> dict[str, Any] | None:
        """Its `scope`, `searches`, `missed` and `served`. One miss in one search is not the worst."""
        users = self._tested(self.logged).sort(pl.col("missed") == 0, maintain_order=True)
        return users.drop("chance").row(0, named=True) if users.height else None

    def _under_target(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, str]:
        """The scopes that are so beyond chance, corrected for their number, and over what time."""
        if rows.is_empty():
            return rows, ""
        whole = self._tested(rows)
        week = self._tested(rows.filter(pl.col("at") > pl.col("at").max() - WEEK))
        is_under = pl.col("chance") < CHANCE / whole.height
        if (lately := week.filter(is_under)).height and week["searches"].sum() < whole["searches"].sum():
            return lately, " in the log's last week"
        mended = week.filter(pl.col("searches") >= ENOUGH, pl.col("served") >= self.target)
        return whole.filter(is_under).join(mended, "scope", "anti", maintain_order="left"), ""

    def _against_target(self, served: float, searches: int, when: str = "") -> str:
        tally = f"{share(served)} of {count(searches, 'search', 'searches')}"
        return f"{tally}{when}, against a target of {percent(self.target)}."

    @cached_property
    def _everyone(self) -> tuple[pl.DataFrame, str]:
        return self._under_target(self._counted.with_columns(scope=pl.lit("")))

    @cached_property
    def shortfalls(self) -> tuple[Notice, ...]:
        def said(rows: pl.DataFrame, when: str) -> str:
            return self._against_target(rows["served"][0], rows["searches"][0], when)

        found = (
            [Notice("under-target", f"It served {said(*self._everyone)}")] if self._everyone[0].height else []
        )
        users, when = self._under_target(self.logged)
        if users.height and not (found and self.logged["scope"].n_unique() == 1):
            more = f" {count(users.height - 1, 'more user is', 'more users are')} under it too."
            message = f"{quote(users['scope'][0])} got {said(users, when)}{more * (users.height > 1)}"
            found.append(Notice("user-under-target", message))
        return tuple(found)

    @property
    def objection(self) -> str:
        """What the record says against this cap, if anything. The gate gives it no benefit of the doubt."""
        if self.shortfalls:
            return f"Recorded: {self.shortfalls[0].message}"
        if self.served is None or self._counted["missed"].sum() <= self.searches * (1 - exact(self.target)):
            return ""
        return f"Recorded: {self._service}"

    def _problems(self) -> Iterator[Notice]:
        state = self.enforcement
        if state.stopped_by:
            guards = f"{join_and(list(state.stopped_by))}. To see why: whyforget sync --name {state.name}"
            yield Notice("stopped", f"The last pass was stopped by a guard: {guards}")
        if state.paused:
            yield Notice("paused", "No pass will run until one is resumed.")
        elif not self.in_effect:
            yield Notice(
                "not-in-effect",
                f"To start, run a pass over every user: {state.command('sync', '--cap', 'N')}",
            )
        if not self.in_effect:
            return
        yield from self.shortfalls
        if self.now > (due := state.passes[-1] + _longest_wait(state.passes)):
            yield Notice("overdue", f"A pass is overdue: one was expected by {day(due)}, {due:%H:%M} UTC.")
        if self.log_fault:
            yield Notice("no-log", self.log_fault)
        elif not self.searches:
            silence = "The log holds no search since the cap took effect"
            yield Notice("no-searches", f"{silence}, so watch may not be in place.")
        elif self.now - (last := self._counted["at"][-1]) > WEEK:
            silence = f"No search has been logged since {day(last)}"
            yield Notice("no-searches", f"{silence}, so watch may no longer be in place.")

    @cached_property
    def problems(self) -> tuple[Notice, ...]:
        return tuple(self._problems())

    @property
    def answer(self) -> str:
        if not self.in_effect:
            return self.enforcement.sentence
        if self.shortfalls:
            return "The cap is not holding."
        if self.problems:
            return "The cap needs attention."
        if self.objection:
            return "The cap is under its target, so far within chance."
        return "The cap is holding."

    @property
    def _service(self) -> str:
        return "" if self.served is None else f"It served {self._against_target(self.served, self.searches)}"

    @property
    def lines(self) -> list[str]:
        state, worst = self.enforcement, self.worst_user
        lines = [state.sentence] * self.in_effect  # otherwise it is the answer
        if at := self.last_pass:
            held = f", and {state.held:,} held visible beyond the cap" * bool(state.held and self.in_effect)
            hidden = count(self.hidden, "memory is", "memories are")
            lines.append(f"The last pass was on {day(at)}, {at:%H:%M} UTC. {hidden} hidden{held}.")
        under, when = self._everyone
        service = [] if under.height and not when else [self._service]  # or a problem has said so
        if worst and worst["missed"] and worst["searches"] < self.searches:
            tally = f"{share(worst['served'])} of {worst['searches']:,}"
            service.append(f"The user served worst is {quote(worst['scope'])}, with {tally}.")
        if rotated := self.searches - self.logged.height:
            service.append(f"{rotated:,} have left the log, and count only in the total.")
        return list(filter(None, [*lines, " ".join(service)]))

    @property
    def sentence(self) -> str:
        return " ".join([self.answer, *(problem.message for problem in self.problems)])

    _json_fields = (
        *("in_effect", "cap", "last_pass", "hidden", "target", "searches", "served", "worst_user"),
        *("most_missed", "problems", "sentence"),
    )

    def _json(self) -> dict[str, Any]:
        state = self.enforcement
        return super()._json() | {"since": state.since, "held": state.held, "by_day": self.by_day()}

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.most_missed
