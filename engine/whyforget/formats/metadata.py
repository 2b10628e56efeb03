"""The metadata column, whose cells are JSON objects as text."""

from typing import Any

import polars as pl

from whyforget.formats.rows import dump_json
from whyforget.formats.text.file import parse_json
from whyforget.model.marks import HIDDEN, MARK_KEY


def is_marked(value: Any) -> bool:
    return isinstance(value, dict) and value.get(MARK_KEY) == HIDDEN


def unmarked(value: Any) -> Any:
    return {key: part for key, part in value.items() if key != MARK_KEY} if is_marked(value) else value


def without_marks(metadata: pl.Series) -> pl.Series:
    """The mark says what whyforget did, and is no part of the memory."""
    places = metadata.str.contains(MARK_KEY, literal=True).arg_true()
    if places.is_empty():
        return metadata
    cells = [_cell_without_mark(cell) for cell in metadata[places]]
    return metadata.clone().scatter(places, pl.Series(cells, dtype=pl.String))


def _cell_without_mark(cell: str) -> str | None:
    given = parse_json(cell, "metadata")
    if (kept := _without_mark(given)) == given:
        return cell
    return dump_json(kept) if any(value is not None for value in kept.values()) else None


def _without_mark(value: Any) -> Any:
    """At any depth, for an export may wrap the record. In a table's column, other rows have it empty."""
    if not isinstance(value, dict):
        return value
    return {
        key: _without_mark(part)
        for key, part in value.items()
        if key.rpartition(".")[2] != MARK_KEY or part not in (HIDDEN, None)
    }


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
