"""Every live memory of one scope as a mark, by age and strength, and where each cap cuts them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from whyforget.analysis.map_axes import age_axis, oldest_shown, strength_axis
from whyforget.analysis.safety import is_safety_fact
from whyforget.exam.evidence import FORBIDDEN
from whyforget.exam.grading import Grading
from whyforget.model.events import Event, event_frame
from whyforget.model.record import TIME
from whyforget.model.state import derive_state
from whyforget.model.text import shorten
from whyforget.policy.keeping import KeptCount
from whyforget.policy.ranking import Ranking

Frame = dict[str, Any]

MOST_MARKS = 1500
"""With more, the map shows density, and marks for only some of the memories that stand out."""
MOST_STANDING_OUT = 60
COLUMNS, ROWS = 32, 18
TRAIL_STEPS = 40
_CLEARANCE = 0.025
_MARK = ("row", "x", "y", "needs_cap", "pinned", "note", "content")
_WITH_TIME = ("as_of", "clock", "age_days", "confirmed_at", "last_used_at", "used_at", "access_count")


def safety_rows(ranking: Ranking) -> pl.Series:
    return ranking.memories.select("row", "content").filter(is_safety_fact())["row"]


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
        self._standing_out = (self._live["note"].is_not_null() & ~live["pinned"]).arg_true().to_numpy()
        self._floor = self._strength.floor

    def picture(self) -> Frame:
        """All that does not depend on the cap."""
        is_dense, marks = self._marks.height > MOST_MARKS, self._marks
        if is_dense:
            marks = marks.drop_nulls("note")
            marks = marks.gather_every(marks.height // MOST_STANDING_OUT + 1)
        return {
            "axes": [{"title": axis.title, "ticks": axis.ticks} for axis in (self._age, self._strength)],
            "floor": self._floor,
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
        kept, standing_out = self._count.kept(cap), self._standing_out
        after = int(np.searchsorted(standing_out, kept))
        nearest = [kept, kept - 1] if self._count.evicted(cap) else [kept - 1]
        places = [*standing_out[after : after + 1], *standing_out[max(0, after - 1) : after], *nearest]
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
            return (
                None if above is None else float(max(above - _CLEARANCE, (above + (self._floor or -1)) / 2))
            )
        if last is None or above is None or last["in_grace"] != first["in_grace"]:
            above = first["y"] + 2 * _CLEARANCE
        return float(above + first["y"]) / 2

    def followed(self, row: int, what_ifs: Iterable[Event]) -> Frame | None:
        """A live memory's mark, with its `past` and `future` places if the others stay as they are."""
        if (place := self._marks["row"].index_of(row)) is None:
            return None
        mark, trail = _mark(self._marks.row(place)), self._trail(row, what_ifs)
        now = (mark["x"], mark["y"])
        past, future = (trail.filter(is_past=is_past)["x", "y"].rows() for is_past in (True, False))
        return mark | {"past": [*past, now] if past else [], "future": [now, *future] if future else []}

    def _trail(self, row: int, what_ifs: Iterable[Event]) -> pl.DataFrame:
        ranking, store = self._ranking, self._ranking.store
        present = ranking.memories.slice(ranking.memories["row"].index_of(row) or 0, 1)
        created, clock, as_of, scope, id = present["created_at", "clock", "as_of", "scope", "id"].row(0)
        if clock is None:
            return pl.DataFrame(schema={"x": float, "y": float, "is_past": bool})
        start = created or clock
        days = (clock - start) / timedelta(days=1) + oldest_shown(ranking)
        offsets = pl.Series(np.linspace(0, 1, TRAIL_STEPS) ** 2 * days * 86_400e6).cast(pl.Duration("us"))
        record = store.records[[row] * TRAIL_STEPS].with_row_index("row")
        record = record.with_columns(
            as_of=pl.lit(start, TIME) + offsets, superseded_by=pl.lit(None, pl.String), retired_as=None
        ).cast({"retired_as": store.records.schema["retired_as"]})
        tried = event_frame(replace(event, at=event.at or as_of) for event in what_ifs)
        events = pl.concat([store.events.filter(scope=scope, id=id), tried])
        then = derive_state(record, events, uses_logged=store.uses_logged).filter(pl.col("retired").is_null())
        state = present[[0] * then.height].with_columns(then.select(_WITH_TIME))
        scored = ranking.scorer.score(state, ranking.policy)
        trail = scored.select(**self._places, is_past=pl.col("as_of") < as_of)
        return trail.filter(pl.col("x") <= 1, pl.col("y").is_between(0, 1))
