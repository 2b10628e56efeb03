"""What would bring a forgotten memory back, found by trying it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from whyforget.model.text import cap_label, count, join_and
from whyforget.policy import file_cut
from whyforget.policy.demand import kept_at
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import ORDER, by_tie_break, score, with_places
from whyforget.policy.scorer import Row

MOST_USES_TRIED = 1000
_CONFIRMATION = 0
"""The number of the trial that confirms the memory. Every other trial adds so many uses."""


@dataclass(frozen=True)
class Remedy:
    """One change that would bring a memory back. `value` is the cap, or the number of uses."""

    kind: Literal["cap", "use", "confirm", "pin", "move", "fit"]
    text: str
    value: int | None = None


def say_remedies(remedies: Sequence[Remedy], aim: str, under: str = "") -> str:
    """A hidden memory earns no use, so uses are told as what would have been, and never as advice."""
    advice = join_and([remedy.text for remedy in remedies if remedy.kind != "use"], "or")
    missed = "".join(f" With {each.text} it would have stayed." for each in remedies if each.kind == "use")
    return advice and f"What would {aim}{under and f' under {under}'}: {advice}.{missed}"


def find_remedies(plan: Plan, memory: pl.DataFrame, row: Row) -> list[Remedy]:
    """`memory` and `row` are the same row of a plan of one scope."""
    if row["status"] not in ("evicted", "faded"):
        return []
    if plan.ranking.cuts_a_file:
        fit = file_cut.fitting(plan.ranking, plan.cap, row)
        return [Remedy("move", file_cut.moving(row)), Remedy("fit", fit)]
    remedies = []
    if (cap := row["needs_cap"]) is not None:
        remedies.append(Remedy("cap", cap_label(cap, plan.ranking.policy.unit), cap))
    if "use-moves-others" in plan.ranking.scorer.traits:
        saving = {one["trial"][0] for one in _trials(memory, 1).iter_slices(1) if _is_kept_afresh(plan, one)}
    else:
        saving = _saving(plan, row, _trials(memory, MOST_USES_TRIED))
    if uses := min(saving - {_CONFIRMATION}, default=None):
        remedies.append(Remedy("use", count(uses, "more use"), uses))
    if _CONFIRMATION in saving:
        remedies.append(Remedy("confirm", "a confirmation"))
    return [*remedies, Remedy("pin", "a pin")]


def _trials(memory: pl.DataFrame, most_uses: int) -> pl.DataFrame:
    """A row for the memory after each `trial`. In a store without dates, nothing can be confirmed."""
    trial = pl.Series(np.arange(1 if memory["as_of"].has_nulls() else _CONFIRMATION, most_uses + 1))
    confirmed = pl.lit(trial == _CONFIRMATION)
    return memory[np.zeros(len(trial), np.uint32)].with_columns(
        trial=trial,
        access_count=pl.col("access_count") + trial,
        last_used_at=pl.when(confirmed).then("last_used_at").otherwise("as_of"),
        confirmed_at=pl.when(confirmed).then("as_of").otherwise("confirmed_at"),
        clock=pl.when(confirmed).then("as_of").otherwise("clock"),
        age_days=pl.when(confirmed).then(0.0).otherwise("age_days"),
    )


def _saving(plan: Plan, row: Row, trials: pl.DataFrame) -> set[int]:
    """The trials after which it outranks the first memory that leaves it no room, if there is one."""
    if row["size"] > plan.cap:
        return set()
    # What ranks below it already counts its size, unless it has faded.
    counts_it = (pl.col("rank") > row["rank"]) & (row["filled"] is not None)
    too_full = pl.col("filled") + pl.when(counts_it).then(0).otherwise(row["size"]) > plan.cap
    memories, trial = plan.ranking.memories, pl.col("trial")
    place = memories.select(pl.when(too_full, pl.col("row") != row["row"]).then("rank").arg_min()).item()
    rival = memories.clear() if place is None else memories.slice(place, 1)
    tried = score(trials, plan.ranking.policy)["trial", *ORDER]
    ordered = pl.concat([tried, rival[list(ORDER)]], how="diagonal").sort(
        *ORDER, descending=list(ORDER.values()), nulls_last=True
    )
    return set(ordered.filter(trial.is_null().cum_sum() == 0, ~pl.col("faded"))["trial"].to_list())


def _is_kept_afresh(plan: Plan, changed: pl.DataFrame) -> bool:
    """Ranks the whole scope again, for a policy under which one memory's use changes the others' scores."""
    ranking, is_it = plan.ranking, pl.col("row") == changed["row"].item()
    others = ranking.live().filter(~is_it)
    state = pl.concat([others, changed.select(others.columns)], how="vertical_relaxed").sort("row")
    scored = score(ranking.scorer.prepare(state, ranking.policy), ranking.policy)
    return not with_places(scored, by_tie_break(scored)).filter(is_it, kept_at(plan.cap)).is_empty()
