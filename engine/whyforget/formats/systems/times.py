"""Another system's times in ISO, so that a reader can compare them however they were written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time

import polars as pl

from whyforget.formats.systems.fields import Object
from whyforget.formats.text.dates import read_times
from whyforget.formats.text.spelling import Spelling
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.times import iso

CLOCK_KEYS = ("created_at", "updated_at")

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?", re.ASCII)
# Nine digits or more are a Unix time, or a date and a time run together.
_TIME_OF_DAY = re.compile(r"(?i):|\d ?[ap]\.?m|\dT\d|\d{9}")


def respell_times(items: Sequence[Object], keys: Sequence[str], options: ReadOptions) -> None:
    """In place. A date stays a date. What is unreadable or ambiguous stays, to be refused with its place."""
    columns = {
        key: pl.Series(cells, dtype=pl.String)
        for key in keys
        if any(cells := [_unless_iso(item.get(key)) for item in items])
    }
    for key, column in columns.items():
        with suppress(InputError):
            times = read_times(column, Spelling(options, key, str, tuple(columns.values())))
            for item, cell, at in zip(items, column, times, strict=True):
                if at is not None:
                    item[key] = _in_iso(at, cell)


def _unless_iso(value: object) -> str | None:
    if not isinstance(value, str | int | float) or _ISO.fullmatch(text := str(value)):
        return None
    return text.encode(errors="replace").decode().strip() or None


def _in_iso(at: datetime, written: str) -> str:
    is_date = at.time() == time.min and not _TIME_OF_DAY.search(written)
    return at.date().isoformat() if is_date else iso(at)
