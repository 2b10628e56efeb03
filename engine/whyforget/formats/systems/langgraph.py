"""LangGraph's store: its SQLite file, a dump of its Postgres table, or saved items."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from whyforget.formats.reader import DefaultLimit, Reading, RowReader
from whyforget.formats.rows import dump_json
from whyforget.formats.systems.fields import Object, clock, first_of, moment, number, record, take
from whyforget.formats.systems.listing import Placed, listing_reader, malformed, reading
from whyforget.formats.systems.sniff import head
from whyforget.formats.systems.sqlite import has_table, read_table
from whyforget.formats.systems.times import CLOCK_KEYS, respell_times
from whyforget.formats.text.file import File, parse_json
from whyforget.formats.text.grid import read_grid
from whyforget.formats.text.headers import normalise_header
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions

_COLUMNS = {"prefix", "key", "value"}
_TIME_KEYS = (*CLOCK_KEYS, "expires_at", "createdAt", "updatedAt")
# The application sets the expiry of a write, and the database its time.
_CLOCK_SKEW = timedelta(minutes=1)
_TEXTS = ("content", "text", "memory", "data")


def _text(value: Any, rest: Object) -> Any:
    """The text in a value, whose other keys go to `rest`. An object with no text is written out."""
    while isinstance(value, dict):
        key = next((key for key in _TEXTS if isinstance(value.get(key), str) and value[key].strip()), None)
        key = key or ("content" if isinstance(value.get("content"), dict) else None)
        rest |= {name: part for name, part in value.items() if name != key}
        if key is None:
            shown = {k: v for k, v in value.items() if "embedding" not in k}
            pairs = (f"{k}: {v if isinstance(v, str) else dump_json(v)}" for k, v in shown.items())
            return "; ".join(pairs) or "{}"
        value = value[key]
    return value if isinstance(value, str | None) else dump_json(value)


def _last_read(expires: Any, minutes: Any, written: Any) -> datetime | None:
    """A read moves the expiry to `ttl_minutes` ahead, and leaves no other trace. So does a write."""
    end, life, write = moment(expires), number(minutes), moment(written)
    with suppress(OverflowError, ValueError):
        if end and life and write and (renewed := end - timedelta(minutes=life)) - write > _CLOCK_SKEW:
            return renewed
    return None


def _memory(item: Object) -> Object:
    namespace, value = take(item, "namespace", "prefix"), take(item, "value")
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(InputError):
            value = parse_json(value, "value")
    fields = {
        "id": take(item, "key"),
        "scope": ".".join(map(str, namespace)) if isinstance(namespace, list) else namespace,
        "expires_at": take(item, "expires_at"),
        **clock(take(item, "created_at", "createdAt"), take(item, "updated_at", "updatedAt")),
    }
    written = first_of(fields, "confirmed_at", "created_at")
    fields["last_used_at"] = _last_read(fields["expires_at"], item.get("ttl_minutes"), written)
    memory = record(item, content=_text(value, item), **fields)
    kind = first_of(item, "kind")
    # LangMem calls everything "Memory", which says nothing about its lifespan.
    return {"type": kind, **memory} if isinstance(kind, str) and kind != "Memory" else memory


def _row(file: File, place: str, row: Object) -> Placed:
    if isinstance(row.get("value"), str):
        try:
            row["value"] = parse_json(row["value"], file.name)
        except InputError:
            raise malformed(file, place, "its value is not valid JSON") from None
    return place, _memory({key: value for key, value in row.items() if value != ""})


def _read_sqlite(file: File, options: ReadOptions) -> Reading:
    rows = read_table(file, "store", _COLUMNS)
    respell_times(rows, _TIME_KEYS, options)
    placed = [_row(file, f"store row {number}", row) for number, row in enumerate(rows, start=1)]
    return reading(file, placed)


def _is_csv(file: File) -> bool:
    """Also after a spreadsheet has saved it again, with another separator or a title."""
    headers = (line.lower() for line in head(file)[:2000].splitlines()[:5] if "{" not in line)
    return any(
        re.search("[,;\t]", line) and set(re.split(r'\s*[",;\t]+\s*', line.strip())) >= _COLUMNS
        for line in headers
    )


def _read_postgres(file: File, options: ReadOptions) -> Reading:
    if not _is_csv(file):
        return _JSON_AGG.read(file, options)
    grid = read_grid(file, options.model_copy(update={"skip_bad_rows": False}), _COLUMNS)
    rows = grid.cells.rename(normalise_header).to_dicts()
    respell_times(rows, _TIME_KEYS, options)
    return reading(file, [_row(file, grid.locate(at), row) for at, row in enumerate(rows)])


_JSON_AGG = listing_reader(
    "langgraph-postgres", lambda first, _: first.keys() >= _COLUMNS, _memory, _TIME_KEYS
)
POSTGRES = RowReader(
    "langgraph-postgres", lambda file: _is_csv(file) or _JSON_AGG.detect(file), _read_postgres
)
SQLITE = RowReader("langgraph-sqlite", lambda file: has_table(file, "store", _COLUMNS), _read_sqlite)
ITEMS = listing_reader(
    "langgraph-items",
    lambda first, _: first.keys() >= {"namespace", "key", "value"},
    _memory,
    _TIME_KEYS,
    default_limit=DefaultLimit({10: "limit=100000"}, per_scope=False),
)
