"""Whether a ranking rests on anything more than age or a tie-break."""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.policy.ranking import Ranking

NEARLY_ALL = 0.9
BETTER_POLICY = "informative"


def ranking_basis(ranking: Ranking) -> Notice | None:
    """A notice of kind `only-ties` or `only-age`, if that is what orders nearly all the memories."""
    signals: list[str] = [
        name for name in ("salience", "half_life_days", "access_count") if name in ranking.memories.columns
    ]
    rivals = ranking.memories.select("scope", "rank", "pinned", "sort_key", "clock", *signals).filter(
        pl.col("rank").is_not_null(), ~pl.col("pinned")
    )
    if all(_plainly_varied(rivals, columns) for columns in (["sort_key"], signals)):
        return None
    rivals = rivals.filter(pl.len().over("scope") > 1)
    if rivals.is_empty():
        return None
    if share := _nearly_all_alike(rivals, ["sort_key"]):
        settled = "their ids decide" if rivals["clock"].is_null().all() else "date and then id decide"
        message = (
            f"This ranking is really only ties: {share} score the same within their scope, so {settled}."
        )
        return Notice("only-ties", message)
    if "half_life_days" in signals and (share := _nearly_all_alike(rivals, signals)):
        message = (
            f"This ranking is really only age: {share} have the same salience, half-life and uses "
            "within their scope, so the oldest go first."
        )
        return Notice("only-age", message)
    return None


def suggestion(ranking: Ranking) -> str | None:
    """Why to switch to BETTER_POLICY, if the default has nothing but age or ties to go on."""
    if ranking.policy.name != "default" or (notice := ranking_basis(ranking)) is None:
        return None
    basis = "age" if notice.kind == "only-age" else "ties"
    return f"The default has only {basis} to go on here; {BETTER_POLICY} weighs the words."


def _plainly_varied(rivals: pl.DataFrame, columns: list[str]) -> bool:
    """A short cut past counting: each memory that is unlike the rest differs from two neighbours at most."""
    differs = pl.any_horizontal(pl.col(columns).ne_missing(pl.col(columns).shift()))
    changes = rivals.select((differs & (pl.col("scope") == pl.col("scope").shift())).sum()).item()
    return bool(changes > 2 * (1 - NEARLY_ALL) * rivals.height + 1)


def _nearly_all_alike(rivals: pl.DataFrame, columns: list[str]) -> str | None:
    commonest = rivals.group_by("scope", *columns).len().group_by("scope").agg(pl.col("len").max())
    alike = int(commonest["len"].sum())
    if alike < NEARLY_ALL * rivals.height:
        return None
    how_many = f"all {alike:,}" if alike == rivals.height else f"{alike:,} of {rivals.height:,}"
    return f"{how_many} unpinned memories"
