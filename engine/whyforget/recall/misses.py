"""One recall laid open: the slice, the rest of the pool, and why each relevant memory missed."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from whyforget.model.notebook import Shown
from whyforget.model.policy import RecallSettings
from whyforget.model.text import count, quote
from whyforget.policy.plan import Plan
from whyforget.recall.search import HIDDEN, Cue, Searcher, hits_at, pool_of, slice_width

MOST_OUTSIDE = 5


@dataclass(frozen=True, eq=False, repr=False)
class Recall(Shown):
    """What a question brings back (`slice`), and what it `missed`."""

    slice: pl.DataFrame
    missed: pl.DataFrame
    """The rest of the pool, then the most relevant memories outside it. Each has `in_pool` and `because`."""
    sentence: str
    detail: str
    used_archive: bool = False

    _json_fields = ("used_archive",)

    def _json(self) -> dict[str, Any]:
        hit = ("id", "relevance", "strength", "penalty", "score", "status", "content", "always")
        miss = ("id", "relevance", "status", "in_pool", "because", "content")
        return super()._json() | {"hits": self.slice.select(hit), "missed": self.missed.select(miss)}

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.slice.select("id", "score", "status", "content")


def open_recall(
    searcher: Searcher,
    plan: Plan,
    question: str,
    settings: RecallSettings,
    cue: Cue | None = None,
    *,
    archive: bool = False,
) -> Recall:
    stored = searcher.stored(plan, question)
    reach, used_archive = searcher.within_reach(stored, question, settings, cue, archive=archive)
    pool = pool_of(stored.filter(reach), settings, cue, archive=archive)
    width = slice_width(settings, cue)
    penalised = pl.format("age penalty: untouched for {} days", pl.col("idle_days").floor().cast(pl.Int64))
    was_ahead = (pl.col("penalty") > 0) & (pl.col("fetched") <= width)
    rest = pool.filter(~pl.col("passed")).with_columns(
        in_pool=True, because=pl.when(was_ahead).then(penalised).otherwise(pl.lit(f"{width:,} scored higher"))
    )
    status = pl.col("status")
    because = (
        pl.when(~(cue or Cue()).matches(stored))
        .then(pl.lit("does not match the filter"))
        .when(~reach)
        .then(status + ": the archive still has it")
        .otherwise(pl.lit("not among the best fetched"))
    )
    others = stored.filter(~pl.col("row").is_in(pool["row"].implode()))
    outside = hits_at(others, 0, MOST_OUTSIDE).drop("score").with_columns(in_pool=False, because=because)
    passed = pool.filter("passed")
    missed, detail = pl.concat([rest, outside], how="diagonal"), _detail(pool, archive)
    if used_archive and not archive:
        detail += " · the best visible hit was weak, so hidden memories were searched too"
    return Recall(passed, missed, _sentence(passed, outside), detail, used_archive)


def _sentence(passed: pl.DataFrame, outside: pl.DataFrame) -> str:
    best = passed.select(pl.col("relevance").max().fill_null(0)).item()
    opening = "Nothing is recalled."
    if not passed.is_empty():
        first = passed.row(0, named=True)
        label = "" if first["status"] == "kept" else f" ({first['status']})"
        opening = f"First comes {quote(first['content'], 70)}{label}."
    unreached = outside.filter(HIDDEN, pl.col("relevance") > best)
    if unreached.is_empty():
        return opening
    closer = unreached.row(0, named=True)
    match = f"{quote(closer['content'], 60)}, is {closer['status']}"
    return f"{opening} A closer match, {match}: the archive has it."


def _detail(pool: pl.DataFrame, archive: bool) -> str:
    sizes = f"{count(pool.height, 'memory')} in the pool, {pool['passed'].sum():,} passed on"
    return f"{sizes} · archive: every status, by relevance alone" if archive else sizes
