"""Faults of a ranking: it rests on age alone, or no new memory can get in."""

from collections.abc import Iterator

import polars as pl

from whyforget.caps.lifespans import has_lifespans
from whyforget.health.finding import Finding, finding_of
from whyforget.model.errors import Notice
from whyforget.model.state import days_since
from whyforget.model.text import cap_label, count
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import DECIMALS
from whyforget.policy.scorers import file_order, informative

NEARLY_ALL = 0.9
BETTER_POLICY = informative.SCORER.name


def ranking_basis(ranking: Ranking) -> Notice | None:
    """A notice of kind `only-ties` or `only-age`, if that is what orders nearly all the memories."""
    signals = ["salience", "half_life_days", "access_count"] if has_lifespans(ranking) else []
    rivals = ranking.memories.select("scope", "rank", "pinned", "sort_key", "clock", *signals)
    rivals = rivals.filter(pl.col("rank").is_not_null(), ~pl.col("pinned")).filter(pl.len().over("scope") > 1)
    if rivals.is_empty():
        return None
    if share := _nearly_all_alike(rivals, ["sort_key"]):
        decider = "their ids decide" if rivals["clock"].is_null().all() else "date and then id decide"
        message = (
            f"This ranking is really only ties: {share} score the same as their user's others, so {decider}."
        )
        return Notice("only-ties", message)
    if signals and (share := _nearly_all_alike(rivals, signals)):
        message = (
            f"This ranking is really only age: {share} have the same salience, half-life and uses "
            "as their user's others, so the oldest go first."
        )
        return Notice("only-age", message)
    return None


def weak_basis(plan: Plan) -> Iterator[Finding]:
    """`ranking_basis` as a finding."""
    if notice := ranking_basis(plan.ranking):
        scopes = plan.memories["scope"]
        mend = "Supply a usage log, or give memories types and dates, so that the policy can tell them apart."
        if "reads-words" not in plan.ranking.scorer.traits:
            mend += f" Or switch to the policy {BETTER_POLICY}, which weighs what each memory says."
        yield Finding(
            notice.kind, (), notice.message, mend, scopes[0] if scopes.n_unique() == 1 else None, ()
        )


def suggestion(ranking: Ranking) -> tuple[str, str] | None:
    """A policy to leave the default for, and why: it is the agent's own, or has more to go on."""
    if has_lifespans(ranking) and ranking.limit_left_out:
        return file_order.CLAUDE_CODE.name, ranking.limit_left_out
    if not has_lifespans(ranking) or (notice := ranking_basis(ranking)) is None:
        return None
    basis = "age" if notice.kind == "only-age" else "ties"
    return BETTER_POLICY, f"The default has only {basis} to go on here; {BETTER_POLICY} weighs the words."


def _nearly_all_alike(rivals: pl.DataFrame, columns: list[str]) -> str | None:
    commonest = rivals.group_by("scope", *columns).len().group_by("scope").agg(pl.col("len").max())
    alike = int(commonest["len"].sum())
    if alike < NEARLY_ALL * rivals.height:
        return None
    how_many = f"all {alike:,}" if alike == rivals.height else f"{alike:,} of {rivals.height:,}"
    return f"{how_many} unpinned memories"


NEW_DAYS = 7
_FEWEST_AT_THE_CEILING = 3


def stuck(plan: Plan) -> Iterator[Finding]:
    """Signs that no new memory can get in. Users are judged apart, as a total can hide one."""
    columns = "row", "scope", "id", "status", "strength", "created_at", "as_of", "access_count"
    rivals = plan.memories.select(*columns, "pinned").filter(
        ~pl.col("pinned"), pl.col("status").is_in(["kept", "evicted"])
    )
    evicted = pl.col("status") == "evicted"
    is_new = days_since(pl.col("created_at")) < NEW_DAYS
    # Where all are new, the cap has nothing else to evict.
    new = rivals.filter(is_new, pl.col("access_count") == 0, (~is_new & ~evicted).any().over("scope"))
    lost = new.filter(evicted, evicted.mean().over("scope") >= 0.5)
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
    kept = rivals.filter(~evicted).filter(most.over("scope"))
    if (full := kept.filter(at_the_top)).height:
        scopes = kept["scope"].n_unique()
        message = (
            f"Most strengths are at the ceiling of 1: {full.height:,} of {count(kept.height, 'kept memory')}"
            f"{f' for {scopes:,} users' * (scopes > 1)}, so strength no longer tells them apart."
        )
        mend = "Lower the weight of use, or choose a policy in which old uses fade."
        yield finding_of("ceiling", full, message, mend)


def stuck_notices(plan: Plan) -> list[Notice]:
    return [Notice(each.kind, f"{each.message} {each.mend}") for each in stuck(plan)]
