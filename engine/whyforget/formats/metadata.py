"""The metadata column, whose cells are JSON objects as text."""

import polars as pl

from whyforget.formats.rows import dump_json


def with_metadata_key(metadata: pl.Series, key: str, values: pl.Series) -> pl.Series:
    """With each value that is not null added. Where the key is taken, it becomes `record.<key>`."""
    kept = pl.col("kept")

    def added(name: str) -> pl.Expr:
        pair = pl.struct(pl.col("value").alias(name)).struct.json_encode()
        joined = kept.str.strip_suffix("}") + "," + pair.str.strip_prefix("{")
        return pl.when(kept.str.contains('"', literal=True)).then(joined).otherwise(pair)

    is_taken = kept.str.contains(f"{dump_json(key)}:", literal=True)
    merged = pl.when(is_taken).then(added(f"record.{key}")).otherwise(added(key))
    whole = pl.when(pl.col("value").is_null()).then(kept).otherwise(merged)
    return pl.DataFrame({"kept": metadata, "value": values}).select(metadata=whole).to_series()
