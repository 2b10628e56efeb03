"""The order within each scope, and the place and budget that it gives each memory."""

import polars as pl

ORDER = {"pinned": True, "faded": False, "sort_key": True, "clock": True, "id": False}
"""Best first. Each key comes with whether it sorts descending."""


def best_first(memories: pl.DataFrame, *leading: str) -> pl.DataFrame:
    """Stable sorts from the last key to the first, which take half as long as one sort by all."""
    for key, descending in reversed((dict.fromkeys(leading, False) | ORDER).items()):
        memories = memories.sort(key, descending=descending, nulls_last=True, maintain_order=True)
    return memories


def places(live: pl.DataFrame, *within: str) -> pl.DataFrame:
    """The `row`, `rank`, `filled` and `needs_cap` of scored, live memories, which compete `within` groups."""
    filled = pl.when(~pl.col("faded")).then(pl.col("size").cast(pl.Int64).cum_sum().over(within))
    return (
        best_first(live.select("row", "size", *within, *ORDER), *within)
        .select("row", "pinned", *within, rank=pl.int_range(1, pl.len() + 1).over(within), filled=filled)
        .with_columns(needs_cap=pl.when("pinned").then(1).otherwise(pl.col("filled").clip(lower_bound=1)))
        .drop("pinned")
    )


def with_places(scored: pl.DataFrame) -> pl.DataFrame:
    placed = places(scored.filter(pl.col("retired").is_null()), "scope").drop("scope")
    return scored.hstack(scored.select("row").join(placed, "row", "left", maintain_order="left").drop("row"))
