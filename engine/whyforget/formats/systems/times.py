"""Another system's times in ISO, so that a reader can compare them however they were written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time

import polars as pl

from whyforget.formats.rows import Column
from whyforget.formats.systems.fields import Object
from whyforget.formats.text.dates import read_times
from whyforget.formats.text.spelling import Spelling
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.times import iso

CLOCK_KEYS = ("created_at", "updated_at")

_ISO = r"(?-u)^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::\d\d)?)?)?$"
# Nine digits or more are a Unix time, or a date and a time run together.
_TIME_OF_DAY = re.compile(r"(?i):|\d ?[ap]\.?m|\dT\d|\d{9}")


def respell_times(items: Sequence[Object], keys: Sequence[str], options: ReadOptions) -> None:
    """In place. A date stays a date. What is unreadable or ambiguous stays, to be refused with its place."""
    written = {key: _texts([item.get(key) for item in items]) for key in keys}
    unusual = {
        key: cells.set(cells.str.contains(_ISO), None).str.strip_chars() for key, cells in written.items()
    }
    columns = {key: cells for key, cells in unusual.items() if cells.is_not_null().any()}
    for key, column in columns.items():
        with suppress(InputError):
            times = read_times(column, Spelling(options, key, str, tuple(columns.values())))
            for item, cell, at in zip(items, column, times, strict=True):
                if at is not None:
                    item[key] = _in_iso(at, cell)


def moments(values: Column) -> pl.Series:
    """The times in ISO, as `respell_times` leaves every time that can be read. Others are null."""
    cells = _texts(values)
    return read_times(cells.set(~cells.str.contains(_ISO), None), Spelling(ReadOptions(), "", str))


def updates(created: Column, updated: Column) -> Column:
    """An update restarts the clock. A time that cannot be read is passed on, to be refused with its place."""
    changed = [None if update == birth else update for birth, update in zip(created, updated, strict=True)]
    births = [None if update is None else birth for birth, update in zip(created, changed, strict=True)]
    for index in (moments(changed) <= moments(births)).arg_true():
        changed[index] = None
    return changed


def _texts(values: Column) -> pl.Series:
    if not set(map(type, values)) <= {str, type(None)}:
        values = [str(value) if isinstance(value, str | int | float | date) else None for value in values]
    return pl.Series(values, dtype=pl.String)


def _in_iso(at: datetime, written: str) -> str:
    is_date = at.time() == time.min and not _TIME_OF_DAY.search(written)
    return at.date().isoformat() if is_date else iso(at)
