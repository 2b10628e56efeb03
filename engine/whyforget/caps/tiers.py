"""How many memories each tier holds, from the first memory to a year past the last."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import polars as pl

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
_COUNTS = pl.Schema({"at": TIME, **dict.fromkeys(TIERS, pl.Int64())})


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


def span(ranking: Ranking) -> tuple[date, date] | None:
    """From the first memory to a year after the end of the record, widened to hold the as-of date."""
    if (latest := end_of_record(ranking)) is None:
        return None
    first = ranking.memories.select(pl.col("created_at").min()).item() or latest
    as_of = (ranking.as_of or latest).date()
    end = within_calendar(max(within_calendar(latest.date()) + YEAR, as_of))
    return min(within_calendar(min(first.date(), as_of)), end - YEAR), end


def spread(start: date, end: date, memories: int) -> list[date]:
    """Evenly spaced dates, both ends included. Each costs a ranking, so a large store gets fewer."""
    steps = min(MOST_DATES, max(FEWEST_DATES, _ROWS_TO_RANK // max(1, memories))) - 1
    return sorted({start + (end - start) * step // steps for step in range(steps + 1)})


def what_ifs_to_chart(what_ifs: tuple[Event, ...], memories: int) -> tuple[Event, ...]:
    """None in a large scope, where they are too small to see and would cost every ranking at each move."""
    return what_ifs if memories <= _MOST_WITH_WHAT_IFS else ()


def tiers_in_use(ranking: Ranking) -> tuple[str, ...]:
    """Only a faded memory is ever scratch."""
    return tuple(tier for tier in TIERS if ranking.fades or tier != "scratch")


def tier_counts(plan: Plan) -> dict[str, int]:
    """A memory that is not yet created is in none of them."""
    live = {tier: int((plan.memories["tier"] == tier).sum()) for tier in TIERS[:-1]}
    return live | {"retired": sum(plan.counts.get(status, 0) for status in RETIRED_STATUSES)}


def tiers_by_date(plan: Plan, dates: Iterable[date], what_ifs: Iterable[Event] = ()) -> pl.DataFrame:
    """`at` and a count for each tier. A what-if happens once, on the plan's as-of date, and then ages."""
    ranking = plan.ranking
    events = [replace(event, at=event.at or ranking.as_of_by_scope.get(event.scope)) for event in what_ifs]
    rows = []
    for at in dates:
        then = rank(ranking.store, ranking.policy, as_of=at, scope=ranking.scope, events=events)
        rows.append({"at": then.as_of, **tier_counts(cut(then, plan.cap))})
    return pl.DataFrame(rows, schema=_COUNTS)


def through_as_of(counts: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """Adds the plan's own counts, so that a chart agrees with it. Scopes on different dates add nothing."""
    at: datetime | None = plan.ranking.as_of
    if at is None or plan.ranking.memories.select(pl.col("as_of").min()).item() != at:
        return counts
    own = pl.DataFrame([{"at": at, **tier_counts(plan)}], schema=_COUNTS)
    return pl.concat([own, counts]).unique("at", keep="first").sort("at")


def tier_sentences(plan: Plan) -> tuple[str, str]:
    """A headline and its detail."""
    counts, statuses = tier_counts(plan), plan.counts
    when = f"On {day(plan.ranking.as_of)}" if plan.ranking.as_of else "With no dates"
    if not any(counts.values()):
        return f"{when} no memory has been created yet.", "Move to a later date."
    live = count(sum(counts.values()) - counts["retired"], "live memory")
    faded = f", {statuses['faded']:,} faded" * plan.ranking.fades
    headline = (
        f"{when} this policy keeps {statuses['kept']:,} of {live}: {statuses['evicted']:,} evicted{faded}."
    )
    detail = " · ".join(f"{tier_label(tier)} {counts[tier]:,}" for tier in tiers_in_use(plan.ranking))
    return headline, detail + (f" · not yet created {statuses['future']:,}" if "future" in statuses else "")


def tier_label(tier: str) -> str:
    return tier.replace("_", "-")


@dataclass(frozen=True, eq=False, repr=False)
class TierHistory(Shown):
    """The `counts` of each tier over a `span` of dates, with the study's own `day` in words."""

    sentence: str
    detail: str
    note: str
    counts: pl.DataFrame
    span: tuple[date, date]
    day: date
    latest: datetime
    """The end of the record."""

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.counts


def tier_history(
    plan: Plan,
    what_ifs: tuple[Event, ...],
    remember: Callable[[Hashable, Callable[[], pl.DataFrame]], pl.DataFrame],
) -> TierHistory | None:
    """None if no memory has a date. `remember` caches the costly counts by key, for one store."""
    ranking = plan.ranking
    if (period := span(ranking)) is None or (latest := end_of_record(ranking)) is None:
        return None
    dates = spread(*period, ranking.memories.height)
    charted = what_ifs_to_chart(what_ifs, ranking.memories.height)
    # Only what-ifs tie the counts to the as-of date, so without them another date computes nothing again.
    tied = (charted, tuple(ranking.as_of_by_scope.items())) if charted else None
    key = "tiers", ranking.store.fingerprint, ranking.scope, ranking.policy.fingerprint, period, tied
    counts = through_as_of(remember(key, lambda: tiers_by_date(plan, dates, charted)), plan)
    faded = " or faded, scratch ones have faded further" * ranking.fades
    note = (
        f"Long-term memories are kept. Working ones are evicted{faded}, "
        "and retired ones are superseded, expired or deleted at the source. This policy is "
        f"simulated on {len(dates)} dates, joined by straight lines. "
        "Uses that have no date count on every date."
    )
    if charted != what_ifs:
        note += " For a user with so many memories, the chart counts what-ifs on the as-of date alone."
    today = within_calendar((ranking.as_of or latest).date())
    return TierHistory(*tier_sentences(plan), note, counts, period, today, latest)
