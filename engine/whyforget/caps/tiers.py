"""How many memories each tier holds, from the first memory to a year past the last."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial

import polars as pl

from whyforget.model.memo import Memo
from whyforget.model.notebook import Shown
from whyforget.model.record import RETIRED_STATUSES, TIME, Event
from whyforget.model.text import count
from whyforget.model.times import day, within_calendar
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import Ranking, rank

TIERS = ("long_term", "working", "scratch", "retired")
YEAR = timedelta(days=365)
MOST_DATES, FEWEST_DATES = 30, 6
_ROWS_TO_RANK = 800_000
_MOST_WITH_WHAT_IFS = 5_000


def end_of_record(ranking: Ranking) -> datetime | None:
    """The store's latest or, where each scope has a calendar of its own, this scope's."""
    if ranking.scope is not None and ranking.store.default_as_of == "latest-per-scope":
        return ranking.store.latest_per_scope[ranking.scope] or ranking.store.latest
    return ranking.store.latest


def is_forecast(ranking: Ranking) -> bool:
    """Whether it is ranked for a day after the record ends, and after the store's own date."""
    latest, own = end_of_record(ranking), ranking.store.date_meant(None)
    if latest is None or ranking.as_of is None:
        return False
    return ranking.as_of.date() > (latest if isinstance(own, str) else max(latest, own)).date()


def forecast_lead(ranking: Ranking) -> str:
    """What a headline opens with, if it is of a day past the record."""
    return f"Forecast for {day(ranking.as_of)}: " if ranking.as_of and is_forecast(ranking) else ""


def span(ranking: Ranking) -> tuple[date, date] | None:
    """From the first memory to a year after the end of the record, widened to hold the as-of date."""
    if (latest := end_of_record(ranking)) is None:
        return None
    first = ranking.memories.select(pl.col("created_at").min()).item() or latest
    as_of = (ranking.as_of or latest).date()
    end = within_calendar(max(within_calendar(latest.date()) + YEAR, as_of))
    return min(within_calendar(min(first.date(), as_of)), end - YEAR), end


def tiers_in_use(ranking: Ranking) -> tuple[str, ...]:
    """Only a faded memory is ever scratch."""
    return tuple(tier for tier in TIERS if ranking.fades or tier != "scratch")


def tier_label(tier: str) -> str:
    return tier.replace("_", "-")


def _counted(plan: Plan) -> pl.DataFrame:
    """One row, of the date and each tier's count. A memory that is not yet created is in none of them."""
    return plan.memories.select(
        pl.lit(plan.ranking.as_of, TIME).alias("at"),
        *((pl.col("tier") == tier).sum().cast(pl.Int64).alias(tier) for tier in TIERS[:-1]),
        retired=pl.col("status").is_in(RETIRED_STATUSES).sum().cast(pl.Int64),
    )


class TierHistory(Shown):
    """The `counts` of each tier over a `span` of dates, with the study's own `day` in words."""

    def __init__(self, plan: Plan, what_ifs: tuple[Event, ...], memo: Memo) -> None:
        """Some memory must have a date. A what-if happens once, on the plan's as-of date, and then ages."""
        ranking, size = plan.ranking, plan.ranking.memories.height
        period, latest = span(ranking), end_of_record(ranking)
        assert period is not None
        assert latest is not None
        self.span, self.latest, self.day = period, latest, within_calendar((ranking.as_of or latest).date())
        # Each date costs a ranking, so a large scope gets fewer, and no what-ifs, which would not show.
        steps = min(MOST_DATES, max(FEWEST_DATES, _ROWS_TO_RANK // max(1, size))) - 1
        dates = sorted({period[0] + (period[1] - period[0]) * step // steps for step in range(steps + 1)})
        charted = what_ifs if size <= _MOST_WITH_WHAT_IFS else ()
        events = tuple(replace(one, at=one.at or ranking.as_of_by_scope.get(one.scope)) for one in charted)
        ranked = partial(rank, ranking.store, ranking.policy, scope=ranking.scope, events=events)
        key = "tiers", ranking.store.fingerprint, ranking.scope, ranking.policy.fingerprint, period, events
        counts = memo(key, lambda: pl.concat(_counted(cut(ranked(as_of=at), plan.cap)) for at in dates))
        today = _counted(plan)
        # The chart must agree with the plan, unless the scopes are on different dates.
        if ranking.as_of is not None and ranking.memories["as_of"].min() == ranking.as_of:
            counts = pl.concat([today, counts]).unique("at", keep="first").sort("at")
        self.counts: pl.DataFrame = counts
        self.sentence, self.detail = _in_words(plan, today)
        faded = " or faded, scratch ones have faded further" * ranking.fades
        self.note = (
            f"Long-term memories are kept. Working ones are evicted{faded}, "
            "and retired ones are superseded, expired or deleted at the source. This policy is "
            f"simulated on {len(dates)} dates, joined by straight lines. "
            "Uses that have no date count on every date."
        )
        if charted != what_ifs:
            crowded = "For a user with so many memories"
            self.note += f" {crowded}, the chart counts what-ifs on the as-of date alone."

    def _table(self) -> pl.DataFrame:
        return self.counts


def _in_words(plan: Plan, counts: pl.DataFrame) -> tuple[str, str]:
    """A headline and its detail."""
    ranking, statuses = plan.ranking, plan.counts
    when = f"On {day(ranking.as_of)}" if ranking.as_of else "With no dates"
    if not any(counts.select(TIERS).row(0)):
        return f"{when} no memory has been created yet.", "Move to a later date."
    kept = f"{statuses['kept']:,} of {count(ranking.live_count, 'live memory')}"
    lost = f"{statuses['evicted']:,} evicted" + f", {statuses['faded']:,} faded" * ranking.fades
    tiers = [f"{tier_label(tier)} {counts[tier][0]:,}" for tier in tiers_in_use(ranking)]
    coming = [f"not yet created {statuses['future']:,}"] if "future" in statuses else []
    return f"{when} this policy keeps {kept}: {lost}.", " · ".join([*tiers, *coming])
