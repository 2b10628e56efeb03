"""Every live memory of one scope as a mark, by age and strength, and where each cap cuts them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from whyforget import Event, Grading, Ranking, Study
from whyforget.caps.grading import FORBIDDEN
from whyforget.caps.tiers import end_of_record, span
from whyforget.model.memo import for_every_cap
from whyforget.model.record import TIME, event_frame
from whyforget.model.state import derive_state
from whyforget.model.text import shorten
from whyforget.model.times import day, within_calendar
from whyforget.policy.demand import KeptCount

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
_IS_DATED = pl.coalesce("created_at", "clock").is_not_null().any()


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


Frame = dict[str, Any]

MOST_MARKS = 1500
"""With more, the map shows density, and marks for only some of the notable memories."""
MOST_NOTABLE = 60
COLUMNS, ROWS = 32, 18
TRAIL_STEPS = 40
_CLEARANCE = 0.025
_MARK = ("row", "x", "y", "needs_cap", "pinned", "note", "content")
_WITH_TIME = ("as_of", "clock", "age_days", "confirmed_at", "last_used_at", "used_at", "access_count")


def _mark(values: tuple[Any, ...]) -> Frame:
    return dict(zip(_MARK[:-1], values, strict=False)) | {"text": shorten(values[-1], 120)}


class MemoryMap:
    def __init__(self, ranking: Ranking, grading: Grading | None, safety: pl.Series) -> None:
        self._ranking = ranking
        self._age, self._strength = age_axis(ranking), strength_axis(ranking)
        self._places = {"x": self._age.place.round(3), "y": self._strength.place.round(3)}
        needed = safety.clear()
        if grading is not None:
            needed = grading.needs.filter(pl.col("group") != FORBIDDEN)["row"].drop_nulls()
        row = pl.col("row")
        note = pl.coalesce(
            pl.when(row.is_in(safety.implode())).then(pl.lit("safety fact")),
            pl.when(row.is_in(needed.implode())).then(pl.lit("needed")),
        )
        live = ranking.live(
            "row", "rank", "age_days", "strength", "sort_key", "needs_cap", "pinned", "in_grace", "content"
        )
        self._live = live.with_columns(**self._places, note=note).rechunk()
        self._marks = self._live.select(_MARK)
        self._count = KeptCount(live["needs_cap"])
        self._notable = (self._live["note"].is_not_null() & ~live["pinned"]).arg_true().to_numpy()

    def picture(self) -> Frame:
        """All that does not depend on the cap."""
        is_dense, marks = self._marks.height > MOST_MARKS, self._marks
        if is_dense:
            marks = marks.drop_nulls("note")
            marks = marks.gather_every(marks.height // MOST_NOTABLE + 1)
        return {
            "axes": [{"title": axis.title, "ticks": axis.ticks} for axis in (self._age, self._strength)],
            "floor": self._strength.floor,
            "marks": list(map(_mark, marks.rows())),
            "cells": self._cells() if is_dense else [],
            "grid": [COLUMNS, ROWS],
            "live": self._marks.height,
        }

    def _cells(self) -> list[tuple[Any, ...]]:
        """Column, row, memories, how many have faded, the least and most `needs_cap`, and one's `row`."""
        column, row = (
            (pl.col(name) * n).cast(int).clip(0, n - 1) for name, n in (("x", COLUMNS), ("y", ROWS))
        )
        needs = pl.col("needs_cap")
        cells = self._marks.group_by(column, row).agg(
            pl.len(), faded=needs.null_count(), least=needs.min(), most=needs.max(), row=pl.first("row")
        )
        return cells.sort("y", "x", descending=[True, False]).rows()

    def at(self, cap: int) -> Frame:
        """The height of the cut, and the memories worth a label: those that stand out, then the nearest."""
        kept, notable = self._count.kept(cap), self._notable
        after = int(np.searchsorted(notable, kept))
        nearest = [kept, kept - 1] if self._count.evicted(cap) else [kept - 1]
        places = [*notable[after : after + 1], *notable[max(0, after - 1) : after], *nearest]
        shown = [int(place) for place in dict.fromkeys(places) if 0 <= place < self._marks.height]
        last, first = (
            self._live.row(place, named=True) if 0 <= place < len(self._count.needs_cap) else None
            for place in (kept - 1, kept)
        )
        return {
            "cut": self._cut(last, first),
            "tied": bool(last and first and not last["pinned"] and last["sort_key"] == first["sort_key"]),
            "memories": [_mark(self._marks.row(place)) for place in shown],
        }

    def _cut(self, last: Frame | None, first: Frame | None) -> float | None:
        """Halfway between the last kept and the first evicted. Pins and grace keep a memory anywhere."""
        above = last["y"] if last and not last["pinned"] else None
        if first is None:
            floor = self._strength.floor or -1
            return None if above is None else float(max(above - _CLEARANCE, (above + floor) / 2))
        if last is None or above is None or last["in_grace"] != first["in_grace"]:
            above = first["y"] + 2 * _CLEARANCE
        return float(above + first["y"]) / 2

    def followed(self, row: int, what_ifs: Iterable[Event]) -> Frame | None:
        """A live memory's mark, with its `past` and `future` places if the others stay as they are.

        A confirmation sets the age back to nothing, so the trail stops at one, and `resets` says where.
        """
        if (place := self._marks["row"].index_of(row)) is None:
            return None
        memories = self._ranking.memories
        present = memories.slice(memories["row"].index_of(row) or 0, 1)
        mark, (created, clock) = _mark(self._marks.row(place)), present["created_at", "clock"].row(0)
        if clock is None:
            return mark | {"past": [], "future": [], "resets": []}
        trail, now = self._trail(row, present, what_ifs), (mark["x"], mark["y"])
        drawn = trail.filter(pl.col("x") <= 1, pl.col("y").is_between(0, 1), clock=clock)
        before, after = (drawn.filter(is_past=is_past)["x", "y"].rows() for is_past in (True, False))
        past, future = [*before, now], [now, *after]
        ends = [(past[0], clock if created and created < clock else None)]
        ends += [(future[-1], next(iter(trail.filter(pl.col("clock") > clock)["clock"]), None))]
        resets = [{"x": x, "y": y, "date": day(when)} for (x, y), when in ends if when]
        return mark | {"past": past if before else [], "future": future if after else [], "resets": resets}

    def _trail(self, row: int, present: pl.DataFrame, what_ifs: Iterable[Event]) -> pl.DataFrame:
        ranking, store = self._ranking, self._ranking.store
        clock, as_of, scope, id = present["clock", "as_of", "scope", "id"].row(0)
        days = np.linspace(0, 1, TRAIL_STEPS) ** 2 * oldest_shown(ranking)
        record = store.records[[row] * TRAIL_STEPS].with_row_index("row")
        record = record.with_columns(
            as_of=pl.lit(clock, TIME) + pl.Series(days * 86_400e6).cast(pl.Duration("us")),
            superseded_by=pl.lit(None, pl.String),
            retired_as=None,
        ).cast({"retired_as": store.records.schema["retired_as"]})
        tried = event_frame(replace(event, at=event.at or as_of) for event in what_ifs)
        events = pl.concat([store.events.filter(scope=scope, id=id), tried])
        then = derive_state(record, events, uses_logged=store.uses_logged).filter(pl.col("retired").is_null())
        state = present[[0] * then.height].with_columns(then.select(_WITH_TIME))
        scored = ranking.scorer.score(state, ranking.policy)
        return scored.select("clock", **self._places, is_past=pl.col("as_of") < as_of)


@for_every_cap
def map_of(study: Study) -> MemoryMap:
    return MemoryMap(study.ranking, study.grading, study.verdicts().safety["row"])


@for_every_cap
def map_frame(study: Study) -> Frame:
    """One user's live memories by age and strength, and the `dates` that the map can move through."""
    ends, as_of, dates = span(study.ranking), study.ranking.as_of, None
    if ends and as_of and study.ranking.memories.select(_IS_DATED).item():
        first, last = ends
        today = within_calendar(as_of.date())
        dates = {"start": str(first), "days": (last - first).days, "day": (today - first).days}
    return map_of(study).picture() | {"dates": dates}


@for_every_cap
def trail(study: Study, id: str) -> Frame | None:
    """A memory's mark on the map, with its past and future places. None unless it is live."""
    rows = study.ranking.memories.select("id", "row").filter(id=id)["row"]
    return None if rows.is_empty() else map_of(study).followed(rows[0], study.what_ifs)
