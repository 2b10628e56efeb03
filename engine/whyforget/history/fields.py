"""Which fields of a memory changed between two exports, ignoring what only their reading changed."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import orjson
import polars as pl

from whyforget.model import record
from whyforget.model.record import IDENTITY, RECORD
from whyforget.read.columns import USUAL_NAMES, normalise_header
from whyforget.read.registry import traits_in
from whyforget.read.systems.fields import labels, moment, worth_keeping
from whyforget.read.systems.markdown_blocks import date_of_file
from whyforget.read.values import YES_NO

_SYSTEM_NAMES = {
    "topic": "categories tags",
    "authority": "role attributed_to synthesized",
    "superseded_by": "replaced_by",
}
_FIELD_OF = {
    key: field
    for field in RECORD
    for key in (field, *USUAL_NAMES.get(field, "").split(), *_SYSTEM_NAMES.get(field, "").split())
}
Record = Mapping[str, Any]


def changed_fields(before: pl.DataFrame, after: pl.DataFrame, *formats: str) -> pl.DataFrame:
    """The memories that differ, with the text that each `was`, whether it is `reworded`, and its `fields`."""
    both = after.join(before, on=IDENTITY, suffix="_was")
    differs = {
        name: pl.col(name).ne_missing(pl.col(f"{name}_was")) for name in RECORD if name not in IDENTITY
    }
    # A position that is only the row's number moves whenever an earlier memory comes or goes.
    now, was = (pl.col(f"position{side}") != pl.col(f"row{side}") for side in ("", "_was"))
    differs["position"] &= now | was
    both = both.filter(pl.any_horizontal(differs.values())).with_columns(
        _file_day("metadata").alias("file_day"),
        _file_day("metadata_was").alias("file_day_was"),
        pl.col("metadata", "metadata_was").map_elements(_with_sorted_keys, return_dtype=pl.String),
    )
    differs["created_at"] &= ~(_is_dated_by_file("") & _is_dated_by_file("_was"))
    differs["importance"] &= ~_is_only_rescaled()
    names = pl.concat_list(pl.when(differ).then(pl.lit(name)) for name, differ in differs.items())
    both = both.with_columns(fields=names.list.drop_nulls())
    if len({name for format in formats for name in format.split("+")}) > 1:
        both = both.with_columns(fields=_across_readers(both, *formats))
    both = both.filter(pl.col("fields").list.len() > 0)
    return both.select(*IDENTITY, "content", was="content_was", reworded=differs["content"], fields="fields")


def _file_day(metadata: str) -> pl.Expr:
    """The date in the name of a note's file: empty if it has none, and null for any other memory."""

    def days(names: pl.Series) -> pl.Series:
        known = {name: date_of_file(name) or "" for name in names.drop_nulls().unique()}
        return names.replace(known)

    return pl.col(metadata).str.json_path_match(f"$.{record.KEY}.file").map_batches(days, pl.String)


def _is_dated_by_file(side: str) -> pl.Expr:
    """A note with no date of its own takes its file's, which says nothing about the note."""
    created = pl.col(f"created_at{side}").dt.strftime("%F").fill_null("")
    return created.eq_missing(pl.col(f"file_day{side}"))


def _is_only_rescaled() -> pl.Expr:
    """The scale of a mark in metadata is judged from the whole file, so other memories can change it."""
    now, was = (
        pl.col(name).str.json_path_match("$.importance").cast(pl.Float64, strict=False)
        for name in ("metadata", "metadata_was")
    )
    read_from_it = (
        pl.col(name).is_null() | (pl.col(name) == now) | pl.col(name).is_close(now / 10)
        for name in ("importance", "importance_was")
    )
    return pl.all_horizontal(now == was, *read_from_it).fill_null(False)


def _across_readers(both: pl.DataFrame, *formats: str) -> pl.Series:
    earlier, later = (max(traits.expiry_lag for traits in traits_in(format)) for format in formats)
    fields = []
    for row in both.iter_rows(named=True):
        was = {name: row.get(f"{name}_was", row[name]) for name in RECORD}
        fields.append(_really_changed(row, was, row["fields"], later - earlier))
    return pl.Series(fields, dtype=pl.List(pl.String))


def _with_sorted_keys(metadata: str) -> str | None:
    """Without a note's place in its file, which moves whenever a line above it comes or goes."""
    said = {key: value for key, value in orjson.loads(metadata).items() if key != record.KEY}
    return orjson.dumps(said, option=orjson.OPT_SORT_KEYS).decode() if said else None


def _really_changed(one: Record, other: Record, differing: list[str], expiry_lag: timedelta) -> list[str]:
    """Those of the `differing` fields in which the source itself said something else.

    `expiry_lag` is how much later the first one's reader puts the same expiry date.
    """
    ours, theirs = _metadata(one), _metadata(other)
    kept = {key for key in ours.keys() & theirs.keys() if _alike(ours[key], theirs[key])}
    # What one reader left in metadata, the other may have made a field of.
    moved = {
        key
        for said, unsaid, record in ((ours, theirs, other), (theirs, ours, one))
        for key in said.keys() - unsaid.keys()
        if key in _FIELD_OF and _gives(said[key], _FIELD_OF[key], record)
    }

    def only_one_read(field: str) -> bool:
        keys = [key for key in kept | moved if _FIELD_OF.get(key) == field]
        readers = [record for record in (one, other) if record[field] is not None]
        # An authority is worked out from who spoke, so it is not the value that was said.
        return len(readers) == 1 and any(
            field == "authority" or _gives((ours | theirs)[key], field, readers[0]) for key in keys
        )

    def changed(field: str) -> bool:
        if field == "metadata":
            return bool((ours.keys() | theirs.keys()) - kept - moved)
        if field == "confirmed_at":
            return _updated(one) != _updated(other)
        if field == "expires_at" and one[field] and other[field]:
            return bool(one[field] - other[field] != expiry_lag)
        return not only_one_read(field)

    return list(filter(changed, differing))


def _metadata(record: Record) -> dict[str, Any]:
    metadata = json.loads(record["metadata"] or "{}")
    named = {normalise_header(key): value for key, value in metadata.items()}
    if len(named) < len(metadata):  # two keys that differ only in spelling
        named = metadata
    return {key: value for key, value in named.items() if worth_keeping(key, value) and value != ""}


def _gives(said: Any, field: str, record: Record) -> bool:
    value = record[field]
    if isinstance(value, datetime):
        return moment(said) == value
    if isinstance(value, bool) and isinstance(said, str):
        return YES_NO.get(said.strip().lower()) == value
    return value is not None and (_alike(said, value) or labels(said) == value)


def _alike(one: Any, other: Any) -> bool:
    """A table has only text, where JSON has numbers, flags and lists."""
    if isinstance(one, str) == isinstance(other, str):
        return bool(one == other)
    text, value = (one, other) if isinstance(one, str) else (other, one)
    try:
        return bool(json.loads(text.lower() if isinstance(value, bool) else text) == value)
    except ValueError:
        return False


def _updated(record: Record) -> datetime | None:
    """An update at the moment of creation is none."""
    updated: datetime | None = record["confirmed_at"]
    return None if updated and record["created_at"] and updated <= record["created_at"] else updated
