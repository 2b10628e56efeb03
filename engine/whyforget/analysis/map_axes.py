"""Where an age and a strength lie on the memory map, each from 0 to 1."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from whyforget.analysis.tiers import end_of_record
from whyforget.policy.ranking import Ranking

Ticks = list[tuple[float, str]]

_AGES = {
    "new": 0, "1 hour": 1 / 24, "1 day": 1, "1 week": 7, "1 month": 30, "3 months": 91, "6 months": 182,
    "1 year": 365, "2 years": 730, "5 years": 1826, "10 years": 3652, "50 years": 18262,
}  # fmt: skip
_ROOM_TO_AGE = 1.5
_DATED_WIDTH = 0.84
"""The rest of the axis is for undated memories, where a scope has both kinds."""
_APART = 0.125
_MOST_DECADES = 12
_FADED_HEIGHT = 0.24
_STRENGTH = pl.col("strength")


@dataclass(frozen=True, eq=False)
class Axis:
    title: str
    place: pl.Expr
    ticks: Ticks
    floor: float | None = None
    """The place of the fading floor, on an axis that has one."""


def _spaced(ticks: Ticks) -> Ticks:
    kept = ticks[:1]
    for tick in ticks[1:]:
        if tick[0] - kept[-1][0] >= _APART:
            kept.append(tick)
    return kept


def oldest_shown(ranking: Ranking) -> float:
    """In days. It is the same on every date of the record, so that marks move as time passes."""
    clock, age = ranking.memories.select(pl.coalesce("created_at", "clock").min(), pl.max("age_days")).row(0)
    latest = end_of_record(ranking)
    at_the_end = (latest - clock).total_seconds() / 86_400 if latest and clock else 0
    return float(max(1, _ROOM_TO_AGE * at_the_end, 1.03 * (age or 0)))


def age_axis(ranking: Ranking) -> Axis:
    """By the square root, so that a few old memories do not crowd the rest. Without dates, by file order."""
    rows = ranking.memories["row"]
    order = pl.lit(rows).search_sorted(pl.col("row")) / max(1, len(rows) - 1)
    undated = ranking.memories["clock"].null_count()
    if undated == len(rows):
        return Axis("Place in the store (no dates)", order, [(0, "first"), (1, "last")])
    oldest, width = oldest_shown(ranking), _DATED_WIDTH if undated else 1
    place = (pl.col("age_days").clip(0) / oldest).sqrt() * width
    ticks = _spaced(
        [(math.sqrt(days / oldest) * width, name) for name, days in _AGES.items() if days <= oldest]
    )
    if undated:
        ticks = [*(tick for tick in ticks if tick[0] < 0.95 - _APART), (0.95, "no date")]
    return Axis("Age", pl.coalesce(place, 0.9 + 0.1 * order), ticks)


def strength_axis(ranking: Ranking) -> Axis:
    """By rank where most undated memories tie, and would lie on one line."""
    live = ranking.memories.select("rank", "strength").drop_nulls("rank")["strength"]
    is_undated = ranking.memories["clock"].null_count() == ranking.memories.height
    if is_undated and len(live) > 1 and live.unique_counts().gt(max(1, len(live) / 2)).any():
        place = (len(live) - pl.col("rank").cast(pl.Float64)) / (len(live) - 1)
        return Axis("Rank (most tie)", place, [(0, "last"), (1, "first")])
    floor = ranking.fading.floor
    axis = _around(floor) if floor and floor < 1 else _spanning(live.to_numpy())
    if not floor:
        return axis
    return replace(axis, floor=pl.select(strength=pl.lit(floor)).select(axis.place.round(3)).item())


def _spanning(live: np.ndarray) -> Axis:
    """By powers of ten where a policy leaves most memories next to nothing."""
    least, middle, most = np.quantile(live, [0, 0.5, 1]) if live.size else (0, 0.5, 1)
    if most and max(middle, faintest := live[live > 0].min()) < most / 20:
        high = math.ceil(math.log10(most))
        low = max(math.floor(math.log10(faintest)), high - _MOST_DECADES)
        place = ((_STRENGTH.log10() - low) / (high - low)).clip(0, 1)
        return _strengths(place, [10.0**power for power in range(low, high + 1)], "Strength (log scale)")
    low, high = math.floor(least * 10), math.ceil(most * 10)
    low, high = (max(0, low - 1), min(10, high + 1)) if low == high else (low, high)
    return _strengths((_STRENGTH * 10 - low) / (high - low), [tenth / 10 for tenth in range(low, high + 1)])


def _around(floor: float) -> Axis:
    """Stretched just above the floor, where memories crowd and the cut falls. No date changes it."""
    above = _FADED_HEIGHT + (1 - _FADED_HEIGHT) * ((_STRENGTH - floor) / (1 - floor)).sqrt()
    place = pl.when(floor > _STRENGTH).then(_FADED_HEIGHT * _STRENGTH / floor).otherwise(above)
    return _strengths(place, [0, floor, *(step / 20 for step in range(21) if step / 20 > floor)])


def _strengths(place: pl.Expr, marked: list[float], title: str = "Strength") -> Axis:
    places = pl.DataFrame({"strength": pl.Series(marked, dtype=pl.Float64)}).select(place).to_series()
    return Axis(
        title, place, _spaced([(at, f"{value:.2g}") for at, value in zip(places, marked, strict=True)])
    )
