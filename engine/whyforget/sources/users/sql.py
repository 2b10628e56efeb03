"""Listing whose each row of a database is, and reading only some of its rows."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.read.pieces import CannotSplitError
from whyforget.read.rows import Object
from whyforget.read.systems.langgraph import last_reads
from whyforget.sources.users.tables import (
    KEY_BATCH,
    KEY_FIELDS,
    Keys,
    Table,
    Tables,
)

Select = Callable[[Mapping[str, str]], Any]
"""From named SQL expressions to a cursor over every row in order: a handle, then each as text."""
IMPORTANCE = '"importance"'
_LANGGRAPH = {"scope": "prefix", "id": "key", "created_at": "created_at", "confirmed_at": "updated_at"}
_LANGGRAPH |= {"expires_at": "expires_at", "ttl_minutes": "ttl_minutes"}
_JSON = r'^(?:["\[{]|null$)'


def langgraph_keys(columns: Iterable[str]) -> dict[str, str]:
    return {field: column for field, column in _LANGGRAPH.items() if column in columns}


def _batches(select: Select, cells: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    cursor = select(cells)
    while rows := cursor.fetchmany(KEY_BATCH // 5):
        kind = pl.String if isinstance(rows[0][0], str) else pl.Int64
        yield pl.DataFrame(rows, {"handle": kind} | dict.fromkeys(cells, pl.String), orient="row")


def table_keys(
    name: str, select: Select, cells: Mapping[str, str], options: ReadOptions
) -> Iterator[pl.DataFrame]:
    keys = Keys(name, options, is_grid=True)
    for batch in _batches(select, cells):
        yield keys(batch.to_dict(), batch["handle"])


def system_keys(
    name: str, select: Select, cells: Mapping[str, str], options: ReadOptions
) -> Iterator[pl.DataFrame]:
    """Of LangGraph or mem0. `cells` has `importance`: the text from where the value has that key."""
    if mapped := options.map.keys() & set(KEY_FIELDS):
        raise CannotSplitError(f"its {min(mapped)} is chosen with `map`")
    keys = Keys(name, options, is_grid=False)
    for batch in _batches(select, cells):
        columns = batch.to_dict()
        if "ttl_minutes" in columns and columns["ttl_minutes"].is_not_null().any():
            written = columns["confirmed_at"].fill_null(columns["created_at"])
            lists = (column.to_list() for column in (columns["expires_at"], columns["ttl_minutes"], written))
            columns["last_used_at"] = pl.Series(last_reads(*lists), dtype=pl.String)
        # The scale of importance is judged by all the marks, so one of each kind is always read.
        mark = columns["importance"].str.extract(r':\s*"?([-+.\deE]+)').cast(pl.Float64, strict=False)
        kinds = pl.DataFrame({str(edge): (mark - edge).sign() for edge in (0, 1, 5, 10)})
        decisive = kinds.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        yield keys(columns, batch["handle"]).with_columns(decisive=decisive)


def check_spelling(rows: Sequence[Object]) -> None:
    """A column is decoded if all of it is JSON, which some rows cannot show."""
    for column in rows[0]:
        cells = pl.Series(
            [None if row[column] is None else str(row[column]) for row in rows], dtype=pl.String
        )
        if cells.str.contains(_JSON).all() and cells.str.contains(r'^(?:"|null$)').any():
            raise CannotSplitError(f"its column {column!r} may be written as JSON")


def renumbered(store: Store, places: pl.Series | None) -> Store:
    """For a store whose positions count only the rows that were read, if that was not all."""
    if places is None:
        return store
    return replace(store, records=store.records.with_columns(position=places[store.records["position"]]))


def one_table(
    batches: Callable[[], Iterable[pl.DataFrame]], read: Callable[[pl.DataFrame], Store], stamp: Hashable
) -> Tables:
    def with_landmarks(picked: pl.DataFrame) -> Store:
        store = read(picked)
        is_lost = pl.col("always") & ~pl.col("place").is_in(store.records["position"].implode())
        if any(each.kind == "skipped-row" for each in store.notices) and picked.filter(is_lost).height:
            raise CannotSplitError("a row that bears on every user, such as the newest, cannot be read")
        return store

    return Tables([Table(batches, with_landmarks)], lambda stores: stores[0], stamp)
