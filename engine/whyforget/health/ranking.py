"""Faults of a ranking: it rests on age or ties, or no new memory can get in."""

from collections.abc import Iterator

import polars as pl

from whyforget.caps.lifespans import has_lifespans
from whyforget.health.findings import Finding, finding_of, named
from whyforget.model.state import days_since
from whyforget.model.text import cap_label, count
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS
from whyforget.policy.scorers import file_order, informative

NEARLY_ALL = 0.9
BETTER_POLICY = informative.Informative.name
NEW_DAYS = 7
_FEWEST_AT_THE_CEILING = 3
_COMPETING = ~pl.col("pinned") & pl.col("status").is_in(["kept", "evicted"])
_EVICTED = pl.col("status") == "evicted"


def weak_basis(ranking: Ranking) -> Iterator[Finding]:
    """A finding of kind `only-ties` or `only-age`, if that is what orders nearly all the memories."""
    signals = ["salience", "half_life_days", "access_count"] if has_lifespans(ranking) else []
    rivals = ranking.memories.select("scope", "rank", "pinned", "sort_key", "clock", *signals)
    rivals = rivals.filter(pl.col("rank").is_not_null(), ~pl.col("pinned")).filter(pl.len().over("scope") > 1)
    if share := _nearly_all_alike(rivals, ["sort_key"]):
        decider = "their ids decide" if rivals["clock"].is_null().all() else "date and then id decide"
        basis, why = "ties", f"{share} score the same as their user's others, so {decider}."
    elif signals and (share := _nearly_all_alike(rivals, signals)):
        alike = "have the same salience, half-life and uses as their user's others"
        basis, why = "age", f"{share} {alike}, so the oldest go first."
    else:
        return
    mend = "Supply a usage log, or give memories types and dates, so that the policy can tell them apart."
    if "reads-words" not in ranking.scorer.traits:
        mend += f" Or switch to the policy {BETTER_POLICY}, which weighs what each memory says."
    scopes = ranking.memories["scope"]
    scope = scopes[0] if scopes.n_unique() == 1 else None
    yield Finding(f"only-{basis}", (), f"This ranking is really only {basis}: {why}", mend, scope, ())


def suggestion(ranking: Ranking) -> tuple[str, str] | None:
    """A policy to leave the default for, and why: it is the agent's own, or has more to go on."""
    if not has_lifespans(ranking):
        return None
    if ranking.limit_left_out:
        return file_order.ClaudeCode.name, ranking.limit_left_out
    for finding in weak_basis(ranking):
        basis = "age" if finding.kind == "only-age" else "ties"
        return BETTER_POLICY, f"The default has only {basis} to go on here; {BETTER_POLICY} weighs the words."
    return None


def _nearly_all_alike(rivals: pl.DataFrame, columns: list[str]) -> str | None:
    commonest = rivals.group_by("scope", *columns).len().group_by("scope").agg(pl.col("len").max())
    alike = int(commonest["len"].sum())
    if not alike or alike < NEARLY_ALL * rivals.height:
        return None
    how_many = f"all {alike:,}" if alike == rivals.height else f"{alike:,} of {rivals.height:,}"
    return f"{how_many} unpinned memories"


def ties(plan: Plan) -> Iterator[Finding]:
    """Equal memories on both sides of the cut."""
    columns = "row", "scope", "id", "content", "status", "rank", "sort_key", "in_grace"
    rivals = plan.memories.select(*columns, "pinned").filter(_COMPETING)
    tied = rivals.filter((_EVICTED.any() & ~_EVICTED.all()).over("scope", "in_grace", "sort_key"))
    if (tied := tied.sort("scope", "rank")).height:
        message = (
            f"{count(tied.height, 'memory')} tie across {cap_label(plan.cap, plan.ranking.policy.unit)}"
            f"{_for_users(tied)}, so only date or id evicts {named(tied.filter(_EVICTED))}."
        )
        yield finding_of("tie", tied, message, "Raise the cap past the tie, or pin those that matter.")


def _for_users(memories: pl.DataFrame) -> str:
    users = memories["scope"].n_unique()
    return f" for {users:,} users" * (users > 1)


def stuck(plan: Plan) -> Iterator[Finding]:
    """Signs that no new memory can get in. Users are judged apart, as a total can hide one."""
    columns = "row", "scope", "id", "status", "strength", "created_at", "as_of", "access_count"
    rivals = plan.memories.select(*columns, "pinned").filter(_COMPETING)
    is_new = days_since(pl.col("created_at")) < NEW_DAYS
    # Where all are new, the cap has nothing else to evict.
    new = rivals.filter(is_new, pl.col("access_count") == 0, (~is_new & ~_EVICTED).any().over("scope"))
    lost = new.filter(_EVICTED, _EVICTED.mean().over("scope") >= 0.5)
    if lost.height and not plan.ranking.cuts_a_file:
        message = (
            f"New memories are evicted before they could be used: {lost.height:,} of the {new.height:,}"
            f" unused from the last {NEW_DAYS} days, at {cap_label(plan.cap, plan.ranking.policy.unit)}."
            " A hidden memory earns no use."
        )
        mend = f"Give new memories days of grace, such as grace_days = {NEW_DAYS}."
        yield finding_of("new-evicted", lost, message, mend)
    at_the_top = pl.col("strength").round(DECIMALS) >= 1
    most = (at_the_top.mean() > 0.5) & (at_the_top.sum() >= _FEWEST_AT_THE_CEILING)
    kept = rivals.filter(~_EVICTED).filter(most.over("scope"))
    if (full := kept.filter(at_the_top)).height:
        message = (
            f"Most strengths are at the ceiling of 1: {full.height:,} of {count(kept.height, 'kept memory')}"
            f"{_for_users(kept)}, so strength no longer tells them apart."
        )
        mend = "Lower the weight of use, or choose a policy in which old uses fade."
        yield finding_of("ceiling", full, message, mend)
