"""The store as it would be on each day ahead, if nothing were used again and growth went on."""

import math
from collections.abc import Iterable

import polars as pl

from whyforget.model.policy import Policy
from whyforget.model.record import TIME
from whyforget.model.state import days_since
from whyforget.policy.demand import kept_at
from whyforget.policy.ranking import Ranking, by_tie_break, score, with_places
from whyforget.policy.scorer import TERM

WINDOW_DAYS = 30
HORIZON_DAYS = 365
MOST_NEWCOMERS = 200_000
"""Where growth would add more than this, the horizon is shortened."""

_NEVER = HORIZON_DAYS + 1
_ENDS = pl.min_horizontal("deleted_at", "invalid_at", "expires_at")


class Future:
    """A ranking carried forward, by days from each user's as-of date. With no date, nothing changes."""

    def __init__(self, ranking: Ranking, horizon: int) -> None:
        self.policy, self.horizon = ranking.policy, horizon
        # Rows are copied many times over, so leave behind what only explanations read.
        wording = pl.selectors.ends_with("_rule", "_words", "_inferred") | pl.selectors.starts_with(TERM)
        state = ranking.memories.drop("rank", "filled", "needs_cap", "rewordings", wording)
        self.memories = _with_lifespans(state.filter(pl.col("retired").is_null()), self.policy)
        """Today's live state rows, with the day on which each `fades` and `retires`, if within a year."""
        recent = _recent(state).sort("scope", "created_at", "row")
        self.patterns = _with_lifespans(_as_new(recent.drop("window"), ranking), self.policy)
        """The recent memories as they were when new, which newcomers copy."""
        source, window = pl.int_range(pl.len()).alias("source"), pl.first("window")
        by_scope = recent.with_columns(source).group_by("scope", maintain_order=True)
        growth = by_scope.agg(
            window,
            per_day=pl.sum("size") / window,
            arrivals=pl.len().cast(pl.Int64),
            first=pl.first("source"),
        )
        self.growth = growth["scope", "per_day"]
        """In the policy's unit, for scopes that grow."""
        lifespan = pl.min_horizontal("fades", "retires").fill_null(_NEVER)
        timing = {"number": pl.lit(None, pl.Int64), "arrives": pl.lit(0, pl.Int64), "leaves": lifespan}
        today = self.memories.select("scope", "size", "pinned", source, **timing)
        arrivals = _arrivals(growth, horizon)
        copied = self.patterns.select("size", "pinned", lifespan=lifespan)[arrivals["source"]]
        later = arrivals.hstack(copied).with_columns(leaves=pl.col("arrives") + pl.col("lifespan"))
        stays = pl.concat([today, later.select(today.columns)])
        self.stays = stays.filter(pl.col("leaves") > pl.col("arrives"))
        """`scope`, `size`, `pinned`, and the day on which each memory `arrives` and `leaves` the budget.

        `source` is its index in `memories`, or in `patterns` for a newcomer, which has a `number`.
        """

    def filling(self) -> pl.DataFrame:
        """How much each `scope` would hold without a cap (`used`), on each `day` when that changes.

        `needs_cap` is the smallest cap that evicts none of it, which pins alone do not raise.
        """
        held = self.stays.with_columns(unpinned=(~pl.col("pinned")).cast(pl.Int64))
        amounts = pl.col("size", "unpinned")
        changes = pl.concat(
            [held.select("scope", amounts, day="arrives"), held.select("scope", -amounts, day="leaves")]
        )
        daily = changes.filter(pl.col("day") <= self.horizon).group_by("scope", "day").sum().sort("day")
        totals = daily.with_columns(amounts.cum_sum().over("scope"))
        return totals.select(
            "scope", "day", used="size", needs_cap=pl.when(pl.col("unpinned") > 0).then("size")
        )

    def kept(self, rows: pl.DataFrame, cap: int, crowded: pl.DataFrame, days: list[int]) -> pl.DataFrame:
        """Each `day`, with each `row` among these `rows` that is kept on it, as a plan would have it.

        Only scopes that have outgrown the cap by then (`crowded`: `scope`, `since`) need ranking.
        """
        day = pl.col("day")
        present = (
            self.stays.lazy()
            .join(crowded.lazy(), on="scope", how="left")
            .join(pl.LazyFrame({"day": days}), how="cross")
            .filter(pl.col("arrives") <= day, day < pl.col("leaves"))
            .with_columns(contested=(day >= pl.col("since")).fill_null(False))
            .filter(pl.col("contested") | pl.col("number").is_null())
            .collect()
        )
        safe, contested = present.filter(~pl.col("contested")), present.filter("contested")
        old, new = (contested.filter(pl.col("number").is_null() == is_old) for is_old in (True, False))
        rivals = pl.concat([self.memories[old["source"]].with_columns(old["day"]), self._newcomers(new)])
        placed = with_places(_after(rivals, day, self.policy), by_tie_break(rivals, "day"))
        winners = placed["day", "row", "needs_cap"].filter(kept_at(cap)).drop("needs_cap")
        unopposed = safe.select("day", row=self.memories["row"].gather(safe["source"]))
        return pl.concat([winners, unopposed]).join(rows, on="row", how="semi")

    def _newcomers(self, stays: pl.DataFrame) -> pl.DataFrame:
        copies = self.patterns[stays["source"]].with_columns(stays.select("day", "arrives", "number"))
        born = pl.col("as_of") + pl.duration(days="arrives")
        return copies.with_columns(
            created_at=born,
            clock=born,
            row=(pl.col("row") + pl.col("number")).cast(self.memories["row"].dtype),
            position=pl.col("position") + pl.col("number"),
        ).drop("arrives", "number")


def arrivals_a_day(ranking: Ranking) -> list[float]:
    """For each scope that grows, in memories."""
    columns = "scope", "as_of", "created_at", "retired", "deleted_at", "invalid_at", "expires_at"
    rates = _recent(ranking.memories.select(columns)).group_by("scope").agg(pl.len() / pl.first("window"))
    return rates["len"].to_list()


def horizon_for(arrivals: Iterable[float]) -> int:
    daily = math.fsum(arrivals)  # exact, so that the order of the scopes cannot matter
    return max(1, min(HORIZON_DAYS, int(MOST_NEWCOMERS / daily))) if daily else HORIZON_DAYS


def _recent(state: pl.DataFrame) -> pl.DataFrame:
    """What was created in the window. A scope's first memories open its window, and are not growth."""
    age = days_since(pl.col("created_at"))
    stored = state.filter(age >= 0).with_columns(window=age.max().over("scope").clip(upper_bound=WINDOW_DAYS))
    lasts = pl.col("retired").is_null() | (_ENDS.is_not_null())
    return stored.filter(age < pl.col("window"), pl.col("window") >= 1, lasts)


def _as_new(recent: pl.DataFrame, ranking: Ranking) -> pl.DataFrame:
    """Created on the as-of date, unused, at the end of the file, and due to last as long as before."""
    shift = pl.col("as_of") - pl.col("created_at")
    last_position = ranking.memories.select(pl.coalesce("position", "row").max()).item()
    return recent.with_columns(
        *((pl.col(end) + shift).alias(end) for end in ("deleted_at", "invalid_at", "expires_at")),
        *(pl.lit(None, TIME).alias(name) for name in ("confirmed_at", "last_used_at")),
        *(pl.lit(0, recent[name].dtype).alias(name) for name in ("access_count", "undated_uses")),
        created_at="as_of",
        clock="as_of",
        retired=pl.lit(None, pl.String),
        row=pl.lit(len(ranking.store), recent["row"].dtype),
        position=pl.lit(last_position, pl.Int64),
    )


def _arrivals(growth: pl.DataFrame, horizon: int) -> pl.DataFrame:
    """Each scope's recent memories, over and over, evenly spaced."""
    gap = pl.col("window") / pl.col("arrivals")
    total = (horizon / gap).round(6).floor().cast(pl.Int64)
    numbered = growth.filter(total > 0).with_columns(number=pl.int_ranges(1, total + 1)).explode("number")
    return numbered.select(
        "scope",
        "number",
        source=pl.col("first") + (pl.col("number") - 1) % pl.col("arrivals"),
        arrives=(pl.col("number") * gap).round(6).ceil().cast(pl.Int64),
    )


def _after(state: pl.DataFrame, days: pl.Expr, policy: Policy) -> pl.DataFrame:
    moved = state.with_columns(as_of=pl.col("as_of") + pl.duration(days=days))
    return score(moved.with_columns(age_days=days_since(pl.col("clock"))), policy)


def _with_lifespans(state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Fading is found by bisection on the policy's own scores, so that any decay curve will do."""
    faded_by_then = _after(state, pl.lit(HORIZON_DAYS), policy)["faded"].fill_null(False)
    fading = state.filter(faded_by_then).with_columns(low=pl.lit(-1, pl.Int64), high=pl.lit(HORIZON_DAYS))
    middle = (pl.col("low") + pl.col("high") + 1) // 2
    for _ in range(0 if fading.is_empty() else _NEVER.bit_length()):
        faded = pl.lit(_after(fading, middle, policy)["faded"])
        fading = fading.with_columns(
            low=pl.when(faded).then("low").otherwise(middle),
            high=pl.when(faded).then(middle).otherwise("high"),
        )
    never = pl.Series("fades", [None] * state.height, dtype=pl.Int64)
    return state.with_columns(
        never.scatter(faded_by_then.arg_true(), fading["high"].cast(pl.Int64)),
        retires=(-days_since(_ENDS)).ceil().cast(pl.Int64),
    )
