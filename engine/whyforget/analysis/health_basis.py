"""Whether a ranking rests on anything more than age or a tie-break."""

import polars as pl

from whyforget.analysis.lifespans import has_lifespans
from whyforget.model.errors import Notice
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorers import claude_code, informative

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
        settled = "their ids decide" if rivals["clock"].is_null().all() else "date and then id decide"
        message = (
            f"This ranking is really only ties: {share} score the same as their user's others, so {settled}."
        )
        return Notice("only-ties", message)
    if signals and (share := _nearly_all_alike(rivals, signals)):
        message = (
            f"This ranking is really only age: {share} have the same salience, half-life and uses "
            "as their user's others, so the oldest go first."
        )
        return Notice("only-age", message)
    return None


def suggestion(ranking: Ranking) -> tuple[str, str] | None:
    """A policy to leave the default for, and why: it is the agent's own, or has more to go on."""
    if has_lifespans(ranking) and ranking.limit_left_out:
        return claude_code.SCORER.name, ranking.limit_left_out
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
