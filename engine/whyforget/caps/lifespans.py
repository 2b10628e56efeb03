"""What half-lives do to a store: by type, and to its tiers through time."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.record import DEFAULT_TYPE, RETIRED_STATUSES, TIME, WHEN_ABSENT, Event
from whyforget.model.text import count, is_one_of, quote
from whyforget.model.times import day, within_calendar
from whyforget.policy.files import changed
from whyforget.policy.plan import Plan, cut, moves
from whyforget.policy.ranking import Ranking, rank, score

MOST_POINTS = 300
SAMPLED_POINTS = 80
"""Of a larger scope. More would hide the curves."""
MOST_TYPES = 40

_TYPE = pl.col("type").str.to_lowercase()


def has_lifespans(ranking: Ranking) -> bool:
    return "half-lives" in ranking.scorer.traits


def types(plan: Plan) -> pl.DataFrame:
    """The policy's types, then the store's others, commonest first, with figures for their live memories.

    `days` is null for a type that never decays (`never`) and for one that the policy lacks (not `listed`).
    """
    lives = plan.ranking.policy.half_life_days
    listed = pl.DataFrame(
        [(name, None if days == "never" else float(days), days == "never") for name, days in lives.items()],
        schema={"type": pl.String, "days": pl.Float64, "never": pl.Boolean},
        orient="row",
    ).with_row_index("place")
    salience, status = pl.col("salience"), pl.col("status")
    held = (
        plan.memories["type", "status", "salience", "rank"]
        .drop_nulls("rank")
        .group_by(_TYPE)
        .agg(
            *((status == name).sum().alias(name) for name in ("kept", "evicted", "faded")),
            memories=pl.len(),
            lowest=salience.min(),
            median=salience.median(),
            highest=salience.max(),
        )
    )
    return (
        listed.join(held, on="type", how="full", coalesce=True)
        .with_columns(
            pl.col("memories", "kept", "evicted", "faded").fill_null(0),
            pl.col("never").fill_null(False),
            listed=pl.col("place").is_not_null(),
        )
        .sort("place", "memories", "type", descending=[False, True, False], nulls_last=True)
        .drop("place")
    )


def curves(ranking: Ranking, ages: list[float]) -> pl.DataFrame:
    """`strength` by `type` and `age_days`, as the policy scores a memory with no signals and no uses."""
    policy, schema = ranking.policy, ranking.memories.schema
    grid = pl.DataFrame({"type": list(policy.half_life_days)}).join(
        pl.DataFrame({"age_days": ages}, schema={"age_days": pl.Float64}),
        how="cross",
        maintain_order="left_right",
    )
    plain = {**WHEN_ABSENT, "access_count": 0, "derived_from": None, "retired": None}
    probes = (
        ranking.memories.head(1)
        .with_columns(pl.lit(value, schema[name]).alias(name) for name, value in plain.items())
        .drop(grid.columns)
        .join(grid, how="cross", maintain_order="left_right")
        .with_columns(pinned=is_one_of(pl.col("type"), policy.protect.types))
    )
    return score(ranking.scorer.prepare(probes, policy), policy).select("type", "age_days", "strength")


def points(plan: Plan) -> pl.DataFrame:
    """One scope's dated live memories; of too many, a sample that is evenly spaced through the ranking."""
    shown = plan.memories["content", "type", "age_days", "rank", "strength", "status"]
    shown = shown.drop_nulls(["age_days", "rank"]).sort("rank")
    if shown.height <= MOST_POINTS:
        return shown
    return shown[np.arange(SAMPLED_POINTS) * (shown.height - 1) // (SAMPLED_POINTS - 1)]


def summary(plan: Plan) -> str:
    """Who has faded under the policy's own lifespans or, with fading off, who is evicted."""
    status, one, many = ("faded", "has", "have") if plan.ranking.fades else ("evicted", "is", "are")
    table = types(plan).sort(status, descending=True, maintain_order=True)
    live, lost = int(table["memories"].sum()), plan.counts[status]
    if not live:
        return "No memory is live on this date. Choose a later one."
    under = "With these lifespans" if has_lifespans(plan.ranking) else f"Under {plan.ranking.policy.name}"
    if not lost:
        return f"{under}, nothing {one} {status} among {count(live, 'live memory')}."
    most = table.row(0, named=True)
    return (
        f"{under}, {lost:,} of {count(live, 'live memory')} {one if lost == 1 else many} "
        f"{status}, {most[status]:,} of type {quote(most['type'], 24)}."
    )


def points_note(plan: Plan) -> str:
    note = (
        "A line is a memory with no signals and no uses; signals, uses and pins move a memory off its line."
    )
    live = plan.ranking.memories["rank", "age_days"].drop_nulls("rank")
    if undated := live["age_days"].null_count():
        note += f" Not drawn, having no date: {undated:,}."
    if live.height - undated > MOST_POINTS:
        note += f" Drawn: {SAMPLED_POINTS} of {live.height - undated:,}, spread evenly by rank."
    return note


def usual_half_life(ranking: Ranking) -> float | None:
    """That of an untyped memory, or None if it never decays."""
    days = ranking.policy.half_life_days[DEFAULT_TYPE]
    return None if days == "never" else float(days)


@dataclass(frozen=True, eq=False)
class OneForAll:
    """Memories whose own half-life is furthest from the shared one come first."""

    days: float
    plan: Plan
    lingers: pl.DataFrame
    """Retrievable only under the shared half-life. `was` is the status under the policy's own."""
    vanishes: pl.DataFrame
    """Retrievable only under the policy's own half-lives."""

    @property
    def sentence(self) -> str:
        def named(rows: pl.DataFrame, one: str, many: str) -> str:
            first = quote(rows["content"][0], 48)
            return f"{first} {one}" if rows.height == 1 else f"{first} and {rows.height - 1:,} more {many}"

        sides = ((self.lingers, "lingers", "linger"), (self.vanishes, "vanishes", "vanish"))
        outcome = "; ".join(named(*side) for side in sides if side[0].height)
        days = f"{self.days:,g} {'day' if self.days == 1 else 'days'}"
        return f"With one half-life of {days} for all, {outcome or 'the same memories are retrievable'}."


def with_one_half_life(policy: Policy, days: float) -> Policy:
    shared = {"half_life_days": dict.fromkeys(policy.half_life_days, days)}
    return changed(policy, shared, "One half-life for all")


def one_for_all(plan: Plan, after: Plan) -> OneForAll:
    """`after` is the same plan under `with_one_half_life`."""
    days = float(after.ranking.policy.half_life_days[DEFAULT_TYPE])
    moved = moves(plan, after)
    before = plan.memories.select("row", "type", "age_days", own="half_life_days", was="status")

    def most_telling(rows: pl.DataFrame, *, longest: bool) -> pl.DataFrame:
        return rows.join(before, on="row").sort(
            "own", "age_days", "row", descending=[longest, not longest, False], nulls_last=True
        )

    return OneForAll(
        days, after, most_telling(moved.came_in, longest=False), most_telling(moved.went_out, longest=True)
    )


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


_A_YEAR = 365.0


@dataclass(frozen=True, eq=False, repr=False)
class Lifespans(Shown):
    """What has faded, or is evicted. Under one half-life for all, also what `lingers` and what `vanishes`."""

    sentence: str
    detail: str
    plan: Plan
    types: pl.DataFrame
    """Each type with its own half-life."""
    usual_days: float
    """The half-life of an untyped memory, or a year if that never decays."""
    lingers: pl.DataFrame = field(default_factory=pl.DataFrame)
    vanishes: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def chart_note(self) -> str:
        return points_note(self.plan)

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.types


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
