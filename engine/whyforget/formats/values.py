"""From text to typed values, a column at a time. What cannot be read becomes null."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from whyforget.formats.rows import dump_json
from whyforget.model.record import RECORD, RETIRED_STATUSES, TIME
from whyforget.model.times import to_utc

_ISO_LAYOUTS = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d")
_YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Kind:
    parse: Callable[[pl.Series], pl.Series]
    expected: str
    """Completes "Write it as …"."""


def _each_distinct(cells: pl.Series, parse: Callable[[str], Any], dtype: pl.DataType) -> pl.Series:
    """The slow road, for the few spellings that no Polars expression reads."""

    def or_none(cell: str) -> Any:
        try:
            return parse(cell)
        except (ValueError, TypeError, KeyError, OverflowError):
            return None

    distinct = cells.drop_nulls().unique()
    parsed = pl.DataFrame(
        {"cell": distinct, "value": pl.Series([or_none(cell) for cell in distinct], dtype=dtype)}
    )
    return cells.to_frame("cell").join(parsed, on="cell", how="left", maintain_order="left")["value"]


def _time(cell: str) -> datetime:
    # Python would read some long numbers as a compact ISO date: 1712011212345 as the year 1712.
    if re.fullmatch(r"\d{9,}(\.\d*)?", cell):
        raise ValueError(cell)
    return to_utc(datetime.fromisoformat(cell))


def _unix_times(cells: pl.Series) -> pl.Series:
    """Seconds, milliseconds or microseconds since 1970, told apart by their size."""
    number = pl.lit(cells).cast(pl.Float64, strict=False)
    microseconds = pl.coalesce(
        pl.when((number * scale).is_between(1e15, 1e16, closed="left")).then(number * scale)
        for scale in (1e6, 1e3, 1.0)
    )
    return pl.select(microseconds.round().cast(pl.Int64, strict=False).cast(TIME)).to_series()


def _times(cells: pl.Series) -> pl.Series:
    times = pl.Series([None], dtype=TIME).new_from_index(0, len(cells))
    for layout in _ISO_LAYOUTS:
        unread = cells.set(times.is_not_null() | ~cells.str.contains(r"^\d{4}-").fill_null(False), None)
        if unread.is_null().all():
            break
        times = times.fill_null(unread.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False))
    if times.null_count() > cells.null_count():
        times = times.fill_null(_unix_times(cells))
        times = times.fill_null(_each_distinct(cells.set(times.is_not_null(), None), _time, TIME))
    # "Never" is often written as the year 9999, which a time zone can push past what Python holds.
    return times.clip(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


def _fractions(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_between(0, 1).fill_null(True), None)


def _counts(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    whole = numbers.is_between(0, 1e12) & (numbers == numbers.floor())
    return numbers.set(~whole.fill_null(True), None).cast(pl.Int64)


def _flags(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(_YES_NO, default=None, return_dtype=pl.Boolean)


def _ids(cells: pl.Series) -> pl.Series:
    def parse(cell: str) -> list[str]:
        items = json.loads(cell) if cell.startswith(("[", "{")) else [cell]
        if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
            raise ValueError(cell)
        return [str(item) for item in items if item is not None]

    plain = cells.str.contains(r'^\[(?:"[^"\\\x00-\x1f]*"(?:, ?"[^"\\\x00-\x1f]*")*)?\]$').fill_null(False)
    lists = cells.set(~plain, None).str.json_decode(pl.List(pl.String))
    others = cells.set(plain, None)
    return lists if others.is_null().all() else lists.fill_null(_each_distinct(others, parse, lists.dtype))


def _rewordings(cells: pl.Series) -> pl.Series:
    def parse(cell: str) -> list[dict[str, Any]]:
        return [
            {
                "content": str(earlier["content"]),
                "replaced_at": _time(at) if (at := earlier.get("replaced_at")) else None,
            }
            for earlier in json.loads(cell)
        ]

    return _each_distinct(cells, parse, RECORD["rewordings"])


def _metadata(cells: pl.Series) -> pl.Series:
    loose = cells.set(cells.str.contains(r'^\{(?:".*)?\}$').fill_null(True), None)
    if loose.is_null().all():
        return cells
    return _each_distinct(loose, lambda cell: dump_json({"metadata": cell}), pl.String()).fill_null(cells)


def _retirements(cells: pl.Series) -> pl.Series:
    lowered = cells.str.to_lowercase()
    return lowered.set(~lowered.is_in(RETIRED_STATUSES).fill_null(True), None)


_TIME = Kind(_times, "a date such as 2026-03-31 or 2026-03-31T09:30:00Z")
_COUNT = Kind(_counts, "a whole number, 0 or more")
_FRACTION = Kind(_fractions, "a number from 0 to 1")
_FLAG = Kind(_flags, "true or false")

KINDS: dict[str, Kind] = {
    **{name: _TIME for name, dtype in RECORD.items() if dtype == TIME},
    **{name: _COUNT for name, dtype in RECORD.items() if dtype == pl.Int64},
    **{name: _FRACTION for name, dtype in RECORD.items() if dtype == pl.Float64},
    **{name: _FLAG for name, dtype in RECORD.items() if dtype == pl.Boolean},
    "derived_from": Kind(_ids, 'a list of ids, such as ["m1", "m2"]'),
    "rewordings": Kind(_rewordings, 'a list such as [{"content": "…", "replaced_at": "2026-03-31"}]'),
    "metadata": Kind(_metadata, "a JSON object"),
    "retired_as": Kind(_retirements, "deleted, superseded or expired"),
}
