"""Recall within one scope: fetch a wide pool, and pass on a narrow slice.

score = relevance + salience weight × strength − age penalty
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import orjson
import polars as pl

from whyforget.model.errors import InputError, Progress, no_memory
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy, RecallSettings
from whyforget.model.state import days_since
from whyforget.model.text import count, has_topic, quote
from whyforget.policy.files import changed
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS, LAST_ACCESS
from whyforget.recall.hybrid import HybridIndex
from whyforget.recall.lexical import LexicalIndex

MOST_OUTSIDE = 5
HIT_COLUMNS = ("id", "relevance", "strength", "penalty", "score", "status", "content")
_ORDER = (pl.col("score").round(DECIMALS), pl.col("relevance").round(DECIMALS), pl.col("row"))
_STORED = pl.col("retired").ne_missing("future")
_KEPT, _HIDDEN = pl.col("status") == "kept", pl.col("status").is_in(["faded", "evicted"])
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
        fitting = pl.Series(filter(self._fits, memories["metadata"].drop_nulls().unique()), dtype=pl.String)
        return matched & pl.col("metadata").is_in(fitting.implode()).fill_null(False)

    def _fits(self, text: str) -> bool:
        def values(held: object) -> list[str]:
            return [str(value).lower() for value in (held if isinstance(held, list) else [held])]

        metadata = orjson.loads(text)
        return all(
            key in metadata and str(wanted).lower() in values(metadata[key])
            for key, wanted in self.metadata.items()
        )


@dataclass(frozen=True)
class SearchOptions:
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


BY_WORDS = SearchOptions()


@dataclass(frozen=True, eq=False, repr=False)
class Recall(Shown):
    """What a question brings back (`slice`), and what it `missed`."""

    stored: pl.DataFrame
    """Every memory, with whether it is `cued` and `in_reach` of the question."""
    pool: pl.DataFrame
    width: int
    """Of the slice, apart from what is always fetched."""
    archive: bool
    fell_back: bool

    @property
    def used_archive(self) -> bool:
        return self.archive or self.fell_back

    @property
    def slice(self) -> pl.DataFrame:
        return self.pool.filter("passed")

    @cached_property
    def missed(self) -> pl.DataFrame:
        """The rest of the pool, then the most relevant memories outside it, with `in_pool` and `because`."""
        others = self.stored.filter(~pl.col("row").is_in(self.pool["row"].implode()))
        rest = self.pool.filter(~pl.col("passed")).with_columns(in_pool=True)
        outside = hits_at(others, 0, MOST_OUTSIDE).drop("score").with_columns(in_pool=False)
        because = (
            pl.when(pl.col("penalty") > 0, pl.col("fetched") <= self.width)
            .then(pl.format("age penalty: untouched for {} days", pl.col("idle_days").floor().cast(pl.Int64)))
            .when("in_pool")
            .then(pl.lit(f"{self.width:,} scored higher"))
            .when(~pl.col("cued"))
            .then(pl.lit("does not match the filter"))
            .when(~pl.col("in_reach"))
            .then(pl.col("status") + ": the archive still has it")
            .otherwise(pl.lit("not among the best fetched"))
        )
        return pl.concat([rest, outside], how="diagonal").with_columns(because=because)

    @property
    def sentence(self) -> str:
        said = "Nothing is recalled."
        for content, status in self.slice["content", "status"].head(1).rows():
            said = f"First comes {quote(content, 70)}{f' ({status})' * (status != 'kept')}."
        is_closer = pl.col("relevance") > (self.slice["relevance"].max() or 0)
        closer = self.missed.filter(~pl.col("in_pool"), _HIDDEN, is_closer)
        for content, status in closer["content", "status"].head(1).rows():
            said += f" A closer match, {quote(content, 60)}, is {status}: the archive has it."
        return said

    @property
    def detail(self) -> str:
        return (
            f"The search found {count(self.pool.height, 'memory')}, and passed on {self.slice.height:,}."
            + " The archive has every status, and goes by relevance alone." * self.archive
            + " The best visible hit was weak, so hidden memories were searched too." * self.fell_back
        )

    def _json(self) -> dict[str, Any]:
        return {
            "used_archive": self.used_archive,
            "hits": self.slice.select(*HIT_COLUMNS, "always"),
            "missed": self.missed["id", "relevance", "status", "in_pool", "because", "content"],
        }

    def _table(self) -> pl.DataFrame:
        return self.slice.select("id", "score", "status", "content")


class Searcher:
    """An index of one scope's texts on one date. It serves every policy and cap.

    With `model`, a sentence-embedding model's name or folder, the search is hybrid.

    >>> plan = cut(rank(load_store("priya")))
    >>> Searcher(plan.ranking).recall(plan, "gluten", limit=1).height
    1
    """

    def __init__(
        self, ranking: Ranking, *, model: str | None = None, progress: Progress | None = None
    ) -> None:
        self.scope = ranking.store.one_scope(ranking.scope)
        texts, dates, _ = ranking.memories["content", "created_at", "retired"].filter(_STORED)
        self._words = LexicalIndex(texts)
        self._index = self._words if model is None else HybridIndex(texts, dates, model, progress)

    def __repr__(self) -> str:
        return f"<Searcher of user {self.scope!r}>"

    def _stored(self, plan: Plan, question: str) -> pl.DataFrame:
        stored = plan.memories.filter(_STORED, scope=self.scope)
        relevance, idle_days = pl.Series(self._index.relevance(question)), days_since(LAST_ACCESS)
        return stored.select(*_SHOWN, "topic", "metadata", idle_days=idle_days, relevance=relevance)

    def candidates(self, plan: Plan, question: str) -> pl.DataFrame:
        """The memories that the cap keeps, each with its `relevance`."""
        return self._stored(plan, question).filter(_KEPT)

    def search(
        self, plan: Plan, question: str, settings: RecallSettings, cue: Cue | None, *, archive: bool
    ) -> Recall:
        """`recall`, with what it missed and why."""
        stored = self._stored(plan, question)
        stored = stored.with_columns(cued=(cue or Cue()).matches(stored))
        fell_back = settings.fallback and not archive and self._is_weak(stored, question, settings.weak_below)
        stored = stored.with_columns(in_reach=_KEPT | (_HIDDEN & fell_back) | archive)
        width = slice_width(settings, cue)
        pool = _pool(stored.filter("in_reach"), settings, width, archive=archive)
        return Recall(stored, pool, width, archive, fell_back)

    def _is_weak(self, stored: pl.DataFrame, question: str, below: float) -> bool:
        """Whether to try hidden memories too. It goes by words, because each model has a scale of its own."""
        is_strong = pl.Series(self._words.relevance(question)) >= below
        has_strong_hit = (_KEPT & pl.col("cued") & is_strong).any()
        return bool(question.strip() and stored.select(_HIDDEN.any() & ~has_strong_hit).item())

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
        return self.search(plan, question, settings, cue, archive=archive).slice


def overridden(
    settings: RecallSettings, *, weight: float | None, limit: int | None, fallback: bool | None
) -> RecallSettings:
    for place, value, changes in (
        ("`weight`", weight, {"weight": weight}),
        ("`limit`", limit, {"slice": limit, "cued_slice": 0}),
        ("`fallback`", fallback, {"fallback": fallback}),
    ):
        if value is not None:
            settings = changed(Policy(recall=settings), {"recall": changes}, place).recall
    return settings


def hits_at(candidates: pl.DataFrame, weight: float, most: int) -> pl.DataFrame:
    """The best of the candidates that score at all. Ties go to the more relevant, then to file order."""
    scored = candidates.with_columns(score=pl.col("relevance") + weight * pl.col("strength"))
    return _best_first(scored.filter(pl.col("score") > 0)).head(most)


def _best_first(scored: pl.DataFrame) -> pl.DataFrame:
    return scored.sort(_ORDER, descending=[True, True, False])


def slice_width(settings: RecallSettings, cue: Cue | None) -> int:
    return max(settings.slice, settings.cued_slice if cue else 0)


def _pool(in_reach: pl.DataFrame, settings: RecallSettings, width: int, *, archive: bool) -> pl.DataFrame:
    """The pool, best first, with each one's `penalty`, and whether it is `always` fetched and has `passed`.

    The pool is chosen before the age penalty, the slice after it. What is always fetched is extra.
    """
    weight, penalty = (0.0, 0.0) if archive else (settings.weight, settings.age_penalty)
    always = has_topic(() if archive else settings.always_topics)
    pool = hits_at(in_reach.filter(~always, "cued"), weight, max(width, settings.pool))
    pool = pool.with_row_index("fetched", offset=1)
    is_idle = pl.col("idle_days") > settings.penalty_after_days
    pool = pool.with_columns(penalty=pl.when(is_idle).then(penalty).otherwise(0.0), always=False)
    pool = _best_first(pool.with_columns(score=pl.col("score") - pl.col("penalty")))
    pool = pool.with_columns(passed=pl.int_range(pl.len()) < width)
    score = pl.col("relevance") + weight * pl.col("strength")
    extra = in_reach.filter(always).with_columns(score=score, penalty=0.0, always=True, passed=True)
    return _best_first(pl.concat([pool, extra], how="diagonal"))


def fetch(plan: Plan, id: str, scope: str | None = None) -> pl.DataFrame:
    """One memory by id, whatever its status, as a frame of one row.

    >>> fetch(cut(rank(load_store("priya")), 5), "m03")["status"].item()
    'evicted'
    """
    ranking = plan.ranking
    scope = ranking.store.one_scope(ranking.scope if scope is None else scope)
    found = plan.memories.select(_SHOWN).filter(scope=scope, id=id)
    if found.is_empty():
        raise no_memory(ranking.store.name, id)
    return found
