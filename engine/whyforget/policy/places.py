"""The order within each scope, and the place and budget that it gives each memory."""

import polars as pl

# Best first. Each key comes with whether it sorts descending.
_SCORE = {"pinned": True, "in_grace": True, "faded": False, "sort_key": True}
_TIE_BREAK = {"clock": True, "id": False}
ORDER = _SCORE | _TIE_BREAK


def best_first(memories: pl.DataFrame, *leading: str, keys: dict[str, bool] = ORDER) -> pl.DataFrame:
    """Stable sorts from the last key to the first, which take half as long as one sort by all."""
    for key, descending in reversed((dict.fromkeys(leading, False) | keys).items()):
        memories = memories.sort(key, descending=descending, nulls_last=True, maintain_order=True)
    return memories


def places(live: pl.DataFrame, *within: str, keys: dict[str, bool] = ORDER) -> pl.DataFrame:
    """The `row`, `rank`, `filled` and `needs_cap` of scored, live memories, which compete `within` groups."""
    filled = pl.when(~pl.col("faded")).then(pl.col("size").cast(pl.Int64).cum_sum().over(within))
    return (
        best_first(live.select("row", "size", *within, *keys), *within, keys=keys)
        .select("row", "pinned", *within, rank=pl.int_range(1, pl.len() + 1).over(within), filled=filled)
        .with_columns(needs_cap=pl.when("pinned").then(1).otherwise(pl.col("filled").clip(lower_bound=1)))
        .drop("pinned")
    )


def by_tie_break(state: pl.DataFrame) -> pl.DataFrame:
    """The `index` and numbered `scope` of the live memories, in an order that serves every score."""
    live = state.select("retired", *_TIE_BREAK, pl.col("scope").cast(pl.Categorical).to_physical())
    live = live.with_row_index().filter(pl.col("retired").is_null()).drop("retired")
    return best_first(live, keys=_TIE_BREAK)["index", "scope"]


def with_places(scored: pl.DataFrame, tie_broken: pl.DataFrame) -> pl.DataFrame:
    live = scored.select("row", "size", *_SCORE)[tie_broken["index"]].with_columns(tie_broken["scope"])
    placed = scored.select("row").join(
        places(live, "scope", keys=_SCORE), "row", "left", maintain_order="left"
    )
    return scored.hstack(placed.drop("row", "scope"))
