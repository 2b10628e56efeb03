"""What would make a forgotten memory retrievable again. Each remedy is tried, not assumed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from whyforget.model.events import Event
from whyforget.model.text import cap_label, count, join_and
from whyforget.policy.keeping import kept_at
from whyforget.policy.places import ORDER, best_first, places
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import score
from whyforget.policy.scorer import Row

MOST_USES_TRIED = 1000
_CONFIRMATION = 0


@dataclass(frozen=True)
class Remedy:
    """Enough by itself. `value` is the cap, or the number of uses."""

    kind: Literal["cap", "use", "confirm", "pin"]
    text: str
    value: int | None = None

    @property
    def action(self) -> str:
        """What a button that tries it says."""
        return {
            "cap": f"Set {self.text}",
            "use": "Use it once" if self.value == 1 else f"Use it {self.value or 0:,} times",
            "confirm": "Confirm it",
            "pin": "Pin it",
        }[self.kind]

    def events(self, scope: str, id: str) -> list[Event]:
        """The remedy as what-ifs; none for a cap."""
        return [] if self.kind == "cap" else [Event(scope, id, self.kind)] * (self.value or 1)


def say_remedies(remedies: Sequence[Remedy], aim: str, under: str = "") -> str:
    """A hidden memory earns no use, so uses are told as what would have been, and never as advice."""
    advice = join_and([remedy.text for remedy in remedies if remedy.kind != "use"], "or") if remedies else ""
    missed = "".join(f" With {each.text} it would have stayed." for each in remedies if each.kind == "use")
    return advice and f"What would {aim}{under and f' under {under}'}: {advice}.{missed}"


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
    saving = _saving(plan, row, _trials(plan, memory))
    if uses := min(saving - {_CONFIRMATION}, default=None):
        remedies.append(Remedy("use", count(uses, "more use"), uses))
    if _CONFIRMATION in saving:
        remedies.append(Remedy("confirm", "a confirmation"))
    return [*remedies, Remedy("pin", "a pin")]


def _trials(plan: Plan, memory: pl.DataFrame) -> pl.DataFrame:
    """A row for the memory after each `trial`: so many more uses, or a confirmation."""
    first = 1 if memory["as_of"].has_nulls() else _CONFIRMATION
    last = 1 if "use-moves-others" in plan.ranking.scorer.traits else MOST_USES_TRIED
    trial = pl.int_range(first, last + 1, eager=True)
    confirmed = pl.lit(trial == _CONFIRMATION)
    return memory[[0] * len(trial)].with_columns(
        trial=trial,
        access_count=pl.col("access_count") + trial,
        last_used_at=pl.when(confirmed).then("last_used_at").otherwise("as_of"),
        confirmed_at=pl.when(confirmed).then("as_of").otherwise("confirmed_at"),
        clock=pl.when(confirmed).then("as_of").otherwise("clock"),
        age_days=pl.when(confirmed).then(0.0).otherwise("age_days"),
    )


def _saving(plan: Plan, row: Row, trials: pl.DataFrame) -> set[int]:
    """The trials after which the memory is kept."""
    if "use-moves-others" in plan.ranking.scorer.traits:
        return {one["trial"].item() for one in trials.iter_slices(1) if _kept_when_ranked_again(plan, one)}
    scored = score(trials, plan.ranking.policy)["trial", "size", *ORDER]
    fitting = scored.filter(~pl.col("faded"), pl.col("size") <= plan.cap)
    ordered = best_first(pl.concat([fitting, _bar(plan, row)], how="diagonal"))["trial"]
    return set(ordered.filter(ordered.is_null().cum_sum() == 0))


def _bar(plan: Plan, row: Row) -> pl.DataFrame:
    """The memory that this one must outrank to fit; empty if there is room behind them all."""
    memories = plan.ranking.memories
    # What ranks below it already counts its size, unless it has faded.
    counts_it = (pl.col("rank") > row["rank"]) & (row["filled"] is not None)
    with_it = pl.col("filled") + pl.when(counts_it).then(0).otherwise(row["size"])
    too_full = (pl.col("row") != row["row"]) & (with_it > plan.cap)
    place = memories.select(pl.when(too_full).then("rank").arg_min()).item()
    return (memories.clear() if place is None else memories.slice(place, 1))[list(ORDER)]


def _kept_when_ranked_again(plan: Plan, changed: pl.DataFrame) -> bool:
    ranking, is_it = plan.ranking, pl.col("row") == changed["row"].item()
    others = ranking.live().filter(~is_it)
    state = pl.concat([others, changed.select(others.columns)], how="vertical_relaxed").sort("row")
    scored = score(ranking.scorer.prepare(state, ranking.policy), ranking.policy)
    return not places(scored, "scope").filter(is_it, kept_at(plan.cap)).is_empty()
