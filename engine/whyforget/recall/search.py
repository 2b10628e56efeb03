"""Recall within one scope: fetch a wide pool, and pass on a narrow slice.

score = relevance + salience weight × strength − age penalty
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
import polars as pl

from whyforget.model.errors import InputError, Progress
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy, RecallSettings
from whyforget.model.state import days_since
from whyforget.model.text import count, has_topic, quote
from whyforget.policy.files import changed
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS, LAST_ACCESS
from whyforget.recall.lexical import LexicalIndex

_ORDER = (pl.col("score").round(DECIMALS), pl.col("relevance").round(DECIMALS), pl.col("row"))
HIDDEN = pl.col("status").is_in(["faded", "evicted"])
_SHOWN = ("row", "scope", "id", "content", "status", "strength", "rank")


@dataclass(frozen=True)
class Cue:
    """Narrows a recall to memories with any of the topics and all of the metadata values."""

    topics: Sequence[str] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.topics or self.metadata)

    def matches(self, memories: pl.DataFrame) -> pl.Expr:
        matched = has_topic(self.topics) if self.topics else pl.lit(True)
        if not self.metadata:
            return matched
        fitting = [
            text for text in memories["metadata"].drop_nulls().unique() if self._fits(orjson.loads(text))
        ]
        return matched & pl.col("metadata").is_in(pl.Series(fitting, dtype=pl.String).implode()).fill_null(
            False
        )

    def _fits(self, metadata: dict[str, object]) -> bool:
        def values(held: object) -> list[str]:
            return [str(value).lower() for value in (held if isinstance(held, list) else [held])]

        return all(
            key in metadata and str(wanted).lower() in values(metadata[key])
            for key, wanted in self.metadata.items()
        )


class Searcher:
    """An index of one scope's texts on one date. It serves every policy and cap.

    With `model`, a sentence-embedding model's name or folder, the search is hybrid.

    >>> plan = cut(rank(load_store("priya")))
    >>> Searcher(plan.ranking).recall(plan, "gluten", limit=1).height
    1
    """

    def __init__(
        self,
        ranking: Ranking,
        *,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.scope = ranking.store.one_scope(ranking.scope)
        stored = ranking.memories.select("content", "created_at", "retired")
        texts, dates, _ = stored.filter(pl.col("retired").ne_missing("future"))
        self._by_words = LexicalIndex(texts).relevance
        if model is None:
            self._relevance = self._by_words
        else:
            from whyforget.recall.hybrid import HybridIndex

            self._relevance = HybridIndex(texts, model, progress, dates).relevance

    def __repr__(self) -> str:
        return f"<Searcher of user {self.scope!r}>"

    def stored(self, plan: Plan, question: str) -> pl.DataFrame:
        """Every memory that is stored on the date, whatever its status, with its `relevance`."""
        stored = plan.memories.filter(pl.col("retired").ne_missing("future"), scope=self.scope)
        relevance = pl.Series(self._relevance(question))
        idle_days = days_since(LAST_ACCESS)
        return stored.select(*_SHOWN, "topic", "metadata", idle_days=idle_days, relevance=relevance)

    def candidates(self, plan: Plan, question: str) -> pl.DataFrame:
        """Of `stored`, the memories that the cap keeps."""
        return self.stored(plan, question).filter(status="kept")

    def within_reach(
        self, stored: pl.DataFrame, question: str, settings: RecallSettings, cue: Cue | None, *, archive: bool
    ) -> tuple[pl.Expr, bool]:
        """Which of `stored` the question can reach, and whether it looks in the archive.

        Weakness goes by words even in a hybrid search, because each model has a scale of its own.
        """
        kept = pl.col("status") == "kept"
        if archive:
            return pl.lit(True), True
        if not settings.fallback:
            return kept, False
        is_strong = pl.lit(pl.Series(self._by_words(question))) >= settings.weak_below
        is_weak = stored.filter(kept, is_strong, (cue or Cue()).matches(stored)).is_empty()
        looks = is_weak and bool(question.strip()) and stored.select(HIDDEN.any()).item()
        return (kept | HIDDEN if looks else kept), looks

    def recall(
        self,
        plan: Plan,
        question: str,
        *,
        weight: float | None = None,
        limit: int | None = None,
        archive: bool = False,
        cue: Cue | None = None,
        fallback: bool | None = None,
    ) -> pl.DataFrame:
        """The slice that would reach the prompt, best first, by the policy's `[recall]` settings.

        `weight`, `limit` and `fallback` stand in for its salience weight, slice and fallback. The archive is
        every stored memory, by relevance alone.
        """
        settings = overridden(plan.ranking.policy.recall, weight=weight, limit=limit, fallback=fallback)
        stored = self.stored(plan, question)
        reach, _ = self.within_reach(stored, question, settings, cue, archive=archive)
        return pool_of(stored.filter(reach), settings, cue, archive=archive).filter("passed")


def overridden(
    settings: RecallSettings, *, weight: float | None, limit: int | None, fallback: bool | None = None
) -> RecallSettings:
    if fallback is not None:
        settings = settings.model_copy(update={"fallback": fallback})
    if weight is None and limit is None:
        return settings
    policy = Policy(recall=settings)
    if weight is not None:
        policy = changed(policy, {"recall.weight": weight}, "`weight`")
    if limit is not None:
        policy = changed(policy, {"recall.slice": limit, "recall.cued_slice": 0}, "`limit`")
    return policy.recall


def hits_at(candidates: pl.DataFrame, weight: float, most: int) -> pl.DataFrame:
    """The best of the candidates that score at all. Ties go to the more relevant, then to file order."""
    scored = candidates.with_columns(score=pl.col("relevance") + weight * pl.col("strength"))
    return _best_first(scored.filter(pl.col("score") > 0)).head(most)


def _best_first(scored: pl.DataFrame) -> pl.DataFrame:
    return scored.sort(_ORDER, descending=[True, True, False])


def slice_width(settings: RecallSettings, cue: Cue | None) -> int:
    return max(settings.slice, settings.cued_slice if cue else 0)


def pool_of(
    candidates: pl.DataFrame, settings: RecallSettings, cue: Cue | None, *, archive: bool
) -> pl.DataFrame:
    """The pool, best first, with each one's `penalty`, and whether it is `always` fetched and has `passed`.

    The pool is chosen before the age penalty, the slice after it. What is always fetched is extra.
    """
    width = slice_width(settings, cue)
    weight, penalty = (0.0, 0.0) if archive else (settings.weight, settings.age_penalty)
    always = has_topic(() if archive else settings.always_topics)
    cued = candidates.filter(~always & (cue or Cue()).matches(candidates))
    pool = hits_at(cued, weight, max(width, settings.pool)).with_row_index("fetched", offset=1)
    is_idle = pl.col("idle_days") > settings.penalty_after_days
    pool = pool.with_columns(penalty=pl.when(is_idle).then(penalty).otherwise(0.0), always=False)
    pool = _best_first(pool.with_columns(score=pl.col("score") - pl.col("penalty")))
    extra = candidates.filter(always).with_columns(
        score=pl.col("relevance") + weight * pl.col("strength"), penalty=0.0, always=True, passed=True
    )
    return _best_first(
        pl.concat([pool.with_columns(passed=pl.int_range(pl.len()) < width), extra], how="diagonal")
    )


def fetch(plan: Plan, id: str, scope: str | None = None) -> pl.DataFrame:
    """One memory by id, whatever its status, as a frame of one row.

    >>> fetch(cut(rank(load_store("priya")), 5), "m03")["status"].item()
    'evicted'
    """
    ranking = plan.ranking
    scope = ranking.store.one_scope(ranking.scope if scope is None else scope)
    found = plan.memories.select(_SHOWN).filter(scope=scope, id=id)
    if found.is_empty():
        raise InputError(ranking.store.name, f"there is no memory {id!r}", "See `plan` for the ids")
    return found


@dataclass(frozen=True)
class Search:
    """How to search, beyond the policy's recall settings."""

    topics: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    """Metadata that must match, each as KEY=VALUE."""
    archive: bool = False
    """Every status, by relevance alone."""
    model: str | None = None
    """An embedding model's name or folder, to search by meaning too."""

    @property
    def cue(self) -> Cue:
        for pair in self.where:
            if "=" not in pair:
                raise InputError(f"`where` {pair}", "this is not KEY=VALUE", "Write it as speaker=Ana")
        return Cue(self.topics, dict(pair.split("=", 1) for pair in self.where))


BY_WORDS = Search()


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
    sizes = f"The search found {count(pool.height, 'memory')}, and passed on {pool['passed'].sum():,}."
    return f"{sizes} The archive has every status, and goes by relevance alone." if archive else sizes
