"""What would make a forgotten memory retrievable again. Each remedy is tried, not assumed."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from whyforget.model.events import Event
from whyforget.model.text import cap_label, count
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import ORDER, best_first, score

MOST_USES_TRIED = 1000


@dataclass(frozen=True)
class Remedy:
    """Enough by itself. `value` is the cap, or the number of uses."""

    kind: Literal["cap", "use", "confirm", "pin"]
    text: str
    value: int | None = None

    def events(self, scope: str, id: str) -> list[Event]:
        """The remedy as what-ifs; none for a cap."""
        return [] if self.kind == "cap" else [Event(scope, id, self.kind)] * (self.value or 1)


def find_remedies(plan: Plan, memory: pl.DataFrame) -> list[Remedy]:
    """`memory` is one row of a plan of one scope."""
    row = memory.row(0, named=True)
    if row["status"] not in ("evicted", "faded"):
        return []
    remedies = []
    if row["status"] == "evicted":
        remedies.append(
            Remedy("cap", cap_label(row["needs_cap"], plan.ranking.policy.unit), row["needs_cap"])
        )
    bar = _bar(plan, row["row"], row["size"])
    trial = pl.col("trial")
    most_uses = 1 if plan.ranking.scorer.use_moves_others else MOST_USES_TRIED
    used = memory.join(pl.select(trial=pl.int_range(1, most_uses + 1)), how="cross").with_columns(
        access_count=pl.col("access_count") + trial, last_used_at="as_of"
    )
    if (uses := _first_kept(plan, used, bar)) is not None:
        remedies.append(Remedy("use", count(uses, "more use"), uses))
    if row["as_of"] is not None:
        confirmed = memory.with_columns(
            trial=pl.lit(1, pl.Int64), confirmed_at="as_of", clock="as_of", age_days=0.0
        )
        if _first_kept(plan, confirmed, bar) is not None:
            remedies.append(Remedy("confirm", "a confirmation"))
    return [*remedies, Remedy("pin", "a pin")]


def _bar(plan: Plan, row: int, size: int) -> pl.DataFrame:
    """The memory that this one must outrank to fit; empty if there is room behind them all."""
    memories = plan.ranking.memories
    itself = memories.select("row", "filled").filter(row=row)["filled"].item()
    # What ranks below it already counts its size, unless it has faded.
    counts_it = (
        pl.lit(False)
        if itself is None
        else pl.col("rank") > pl.col("rank").filter(pl.col("row") == row).first()
    )
    with_it = pl.col("filled") + pl.when(counts_it).then(0).otherwise(size)
    too_full = (pl.col("row") != row) & (with_it > plan.cap)
    place = memories.select(pl.when(too_full).then("rank").arg_min()).item()
    return (memories.clear() if place is None else memories.slice(place, 1)).select(*ORDER)


def _first_kept(plan: Plan, trials: pl.DataFrame, bar: pl.DataFrame) -> int | None:
    if plan.ranking.scorer.use_moves_others:
        return 1 if _kept_when_ranked_again(plan, trials) else None
    scored = score(trials, plan.ranking.policy).filter(~pl.col("faded"), pl.col("size") <= plan.cap)
    ordered = best_first(pl.concat([scored.select("trial", *ORDER), bar], how="diagonal"))
    above_the_bar = ordered.filter(pl.col("trial").is_null().cum_sum() == 0)
    first: int | None = above_the_bar.select(pl.col("trial").min()).item()
    return first


def _kept_when_ranked_again(plan: Plan, changed: pl.DataFrame) -> bool:
    ranking, is_it = plan.ranking, pl.col("row") == changed["row"].item()
    others = ranking.live.filter(~is_it)
    state = pl.concat([others, changed.select(others.columns)], how="vertical_relaxed").sort("row")
    ordered = best_first(score(ranking.scorer.prepare(state, ranking.policy), ranking.policy))
    fits = ~pl.col("faded") & (pl.col("size").cum_sum() <= plan.cap)
    return bool(ordered.select((is_it & fits).any()).item())
