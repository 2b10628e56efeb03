"""Signs that a policy has stopped learning: the old have all the strength, and the new get no chance."""

from collections.abc import Iterator

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.state import days_since
from whyforget.model.text import cap_label, count
from whyforget.policy.plan import Plan
from whyforget.policy.scorer import DECIMALS

NEW_DAYS = 7
_FEWEST_AT_THE_CEILING = 3


def stuck(plan: Plan) -> Iterator[tuple[str, pl.DataFrame, str, str]]:
    """Each sign's kind, memories, message and mend. Users are judged apart, as a total can hide one."""
    columns = "row", "scope", "id", "status", "strength", "created_at", "as_of", "access_count"
    rivals = plan.memories.select(*columns, "pinned").filter(
        ~pl.col("pinned"), pl.col("status").is_in(["kept", "evicted"])
    )
    evicted = pl.col("status") == "evicted"
    is_new = days_since(pl.col("created_at")) < NEW_DAYS
    # Where all are new, the cap has nothing else to evict.
    new = rivals.filter(is_new, pl.col("access_count") == 0, (~is_new & ~evicted).any().over("scope"))
    if (lost := new.filter(evicted, evicted.mean().over("scope") >= 0.5)).height:
        message = (
            f"New memories are evicted before they could be used: {lost.height:,} of the {new.height:,}"
            f" unused from the last {NEW_DAYS} days, at {cap_label(plan.cap, plan.ranking.policy.unit)}."
            " A hidden memory earns no use."
        )
        yield (
            "new-evicted",
            lost,
            message,
            f"Give new memories days of grace, such as grace_days = {NEW_DAYS}.",
        )
    at_the_top = pl.col("strength").round(DECIMALS) >= 1
    most = (at_the_top.mean() > 0.5) & (at_the_top.sum() >= _FEWEST_AT_THE_CEILING)
    kept = rivals.filter(~evicted).filter(most.over("scope"))
    if (full := kept.filter(at_the_top)).height:
        scopes = kept["scope"].n_unique()
        message = (
            f"Most strengths are at the ceiling of 1: {full.height:,} of {count(kept.height, 'kept memory')}"
            f"{f' for {scopes:,} users' * (scopes > 1)}, so strength no longer tells them apart."
        )
        yield "ceiling", full, message, "Lower the weight of use, or choose a policy in which old uses fade."


def stuck_notices(plan: Plan) -> list[Notice]:
    return [Notice(kind, f"{message} {mend}") for kind, _, message, mend in stuck(plan)]
