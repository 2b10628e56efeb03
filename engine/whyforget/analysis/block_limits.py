"""Blocks at or past the limit in characters that they state, as Letta's do."""

from collections.abc import Iterator

import polars as pl

from whyforget.analysis.finding import Finding
from whyforget.model.text import count, quote

_MEND = "Shorten the block, move details to archival memory, or raise its limit."


def over_limit(live: pl.DataFrame) -> Iterator[Finding]:
    stating = live.select("row", "scope", "id", "topic", "content", "metadata").filter(
        pl.col("metadata").str.contains('"limit"', literal=True)
    )
    limit = pl.col("metadata").str.json_path_match("$.limit").cast(pl.Int64, strict=False)
    blocks = stating.select(
        "row",
        "scope",
        "id",
        name=pl.coalesce("topic", "id"),
        size=pl.col("content").str.len_chars(),
        limit=limit,
    )
    full = blocks.filter(pl.col("limit") > 0, pl.col("size") >= pl.col("limit"))
    for row, scope, id, name, size, most in full.iter_rows():
        message = (
            f"The block {quote(name, 40)} has {count(size, 'character')}, "
            f"{'at' if size == most else 'past'} its limit of {most:,}, so it has no room for anything new."
        )
        yield Finding("over-limit", (id,), message, _MEND, scope, (row,))
