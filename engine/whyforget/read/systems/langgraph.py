"""LangGraph's store: its SQLite file, a dump of its Postgres table, or saved items."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.record import MARK_KEY
from whyforget.read.columns import normalise_header
from whyforget.read.files import File, parse_json
from whyforget.read.grid import read_grid
from whyforget.read.reader import DefaultLimit, RowReader
from whyforget.read.rows import (
    Column,
    Columns,
    Locate,
    Object,
    Rows,
    as_text,
    dump_json,
    is_marked,
    unwrapped,
    with_metadata_key,
)
from whyforget.read.sqlite import has_table, read_table
from whyforget.read.systems.fields import CLOCK_KEYS, Items, each, either, head, moments, number
from whyforget.read.systems.listing import Shape, listing_reader

COLUMNS = {"prefix", "key", "value"}
_TIME_KEYS = (*CLOCK_KEYS, "expires_at", "createdAt", "updatedAt")
# The application sets the expiry of a write, and the database its time.
_CLOCK_SKEW = timedelta(minutes=1)
_TEXTS = ("content", "text", "memory", "data")


def _text(value: Any, rest: Object) -> Any:
    """The text in a value, whose other keys go to `rest`. An object with no text is written out."""
    if is_marked(value):
        value = {key: part for key, part in value.items() if key != MARK_KEY}
    while isinstance(value, dict):
        texts = (key for key in _TEXTS if isinstance(value.get(key), str) and value[key].strip())
        key = next(texts, "content" if isinstance(value.get("content"), dict) else "")
        if len(value) > 1 or not key:
            rest |= {name: part for name, part in value.items() if name != key or not key}
        if not key:
            shown = ((name, part) for name, part in value.items() if "embedding" not in name)
            pairs = (f"{name}: {part if isinstance(part, str) else dump_json(part)}" for name, part in shown)
            return "; ".join(pairs) or "{}"
        value = value[key]
    return as_text(value)


def last_reads(expires: Column, minutes: Column, written: Column) -> Column:
    """A read moves the expiry to `ttl_minutes` ahead, and leaves no other trace. So does a write."""
    lives = pl.Series(each(number, minutes), dtype=pl.Float64)
    if lives.is_null().all():
        return lives.to_list()
    life = pl.when(pl.lit(lives).is_between(0, 1e9, closed="right")).then(lives * 60e6)
    renewed = pl.lit(moments(expires)) - life.cast(pl.Duration("us"))
    read = pl.when(renewed - moments(written) > _CLOCK_SKEW).then(renewed)
    return pl.select(read.dt.to_string("iso:strict")).to_series().to_list()


def _memories(items: Items) -> Columns:
    namespaces, values = items.take("namespace", "prefix"), map(unwrapped, items.take("value"))
    fields = {
        "id": items.take("key"),
        "scope": [".".join(map(str, parts)) if isinstance(parts, list) else parts for parts in namespaces],
        "expires_at": items.take("expires_at"),
        "created_at": items.take("created_at", "createdAt"),
        "confirmed_at": items.take("updated_at", "updatedAt"),
    }
    written = either(fields["confirmed_at"], fields["created_at"])
    fields["last_used_at"] = last_reads(fields["expires_at"], items.get("ttl_minutes"), written)
    fields["content"] = list(map(_text, values, items.objects))
    rest = Items(items.objects)  # now with the values' other keys
    fields["metadata"] = rest.metadata()
    types = Items([held or {} for held in fields["metadata"]]).get("type", "memory_type")
    # LangMem calls everything "Memory", which says nothing about its lifespan.
    fields["type"] = [
        kind if isinstance(kind, str) and kind != "Memory" and not isinstance(given, str) else None
        for kind, given in zip(rest.get("kind"), types, strict=True)
    ]
    return fields


MEMORIES = Shape(_memories, _TIME_KEYS)
"""What `search` gives, as `Item.dict()`."""


def read_rows(
    name: str,
    rows: Sequence[Object],
    options: ReadOptions,
    locate: Locate = lambda index: f"store row {index + 1}",
    *,
    numbered: bool = False,
) -> Rows:
    """Rows of the `store` table, from a file or not. A `value` that is text is parsed as JSON."""

    def parsed(index: int, row: Object) -> Object | InputError:
        try:
            if isinstance(row.get("value"), str):
                row = row | {"value": parse_json(row["value"], name)}
        except InputError:
            mend = "Mend it there, or export the store again"
            return InputError(f"{name}, {locate(index)}", "its value is not valid JSON", mend)
        return {key: value for key, value in row.items() if value != ""} if "" in row.values() else row

    objects = [parsed(index, row) for index, row in enumerate(rows)]
    return MEMORIES.read(name, objects, options, locate, numbered=numbered)


def read_live_rows(name: str, rows: Sequence[Object], options: ReadOptions) -> Rows:
    """Rows of a store that is in use, `numbered`.

    LangGraph serves an expired row until a sweeper deletes it, and a read renews it. So an expiry that has
    passed retires nothing here, and goes into the metadata.
    """
    read = read_rows(
        name, rows, options, lambda n: f"key {rows[n]['key']!r} of {rows[n]['prefix']!r}", numbered=True
    )
    cells = read.cells
    if options.map.get("expires_at") or cells["expires_at"].is_null().all():
        return read
    expiry = moments(cells["expires_at"].to_list())
    # The clock that wrote the rows may be ahead of ours, and the ranking goes by that.
    times = cells["created_at", "confirmed_at", "last_used_at"]
    written = (moments(column.to_list()).max() for column in times)
    now = max([datetime.now(UTC) + _CLOCK_SKEW, *(at for at in written if isinstance(at, datetime))])
    has_passed = (expiry <= now).fill_null(False)
    metadata = with_metadata_key(cells["metadata"], "expires_at", cells["expires_at"].set(~has_passed, None))
    return read.with_columns(cells["expires_at"].set(has_passed, None), metadata)


def _read_sqlite(file: File, options: ReadOptions) -> Rows:
    return read_rows(file.name, read_table(file, "store", COLUMNS), options)


def _is_csv(file: File) -> bool:
    """Also after a spreadsheet has saved it again, with another separator or a title."""
    headers = (line.lower() for line in head(file)[:2000].splitlines()[:5] if "{" not in line)
    return any(
        re.search("[,;\t]", line) and set(re.split(r'\s*[",;\t]+\s*', line.strip())) >= COLUMNS
        for line in headers
    )


def _read_postgres(file: File, options: ReadOptions) -> Rows:
    if not _is_csv(file):
        return _JSON_AGG.read(file, options)
    grid = read_grid(file, options, COLUMNS)
    rows = read_rows(file.name, grid.cells.rename(normalise_header).to_dicts(), options, grid.locate)
    return replace(rows, skipped=grid.skipped + rows.skipped)


_JSON_AGG = listing_reader("langgraph-postgres", lambda first, _: first.keys() >= COLUMNS, MEMORIES)
POSTGRES = RowReader(
    "langgraph-postgres", lambda file: _is_csv(file) or _JSON_AGG.detect(file), _read_postgres
)
SQLITE = RowReader("langgraph-sqlite", lambda file: has_table(file, "store", COLUMNS), _read_sqlite)
ITEMS = listing_reader(
    "langgraph-items",
    lambda first, _: first.keys() >= {"namespace", "key", "value"},
    MEMORIES,
    default_limit=DefaultLimit({10: "limit=100000"}, per_scope=False),
)
