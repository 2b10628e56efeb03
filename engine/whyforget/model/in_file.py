"""Where a memory stands in a file of notes. It is kept in `metadata`, under `KEY`: see docs/formats.md."""

import polars as pl

KEY = "in_file"
INDEX_NAME = "MEMORY.md"
REACH_UNITS = ("lines", "bytes", "characters")
PROSE = ("paragraph", "row", "entry")
"""The kinds of `block` other than `item` and `file`."""


def in_file(path: str) -> pl.Expr:
    """One value as text, such as `role` or `reach.lines`. Null for a memory from any other format."""
    metadata = pl.col("metadata")
    holders = pl.when(metadata.str.contains(f'"{KEY}"', literal=True)).then(metadata)
    return holders.str.json_path_match(f"$.{KEY}.{path}")
