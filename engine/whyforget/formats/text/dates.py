"""Times as programs, spreadsheets and people write them. One without a zone is UTC."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from zoneinfo import ZoneInfo

import polars as pl

from whyforget.formats.text.spelling import Spelling, each_distinct
from whyforget.model.errors import InputError
from whyforget.model.record import TIME
from whyforget.model.times import to_utc

_ISO_LAYOUTS = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d")
_CLOCK = r"(?:^|[ ,T])([0-9]+):([0-9]+)(?::([0-9]+(?:[.,][0-9]{1,6})?)[0-9]*)?(?: ?([AaPp])\.?[Mm]\.?)?"
_YEAR_FIRST = r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?"
YEAR_LAST = r"^\s*'?(?:[A-Za-z]{2,9}\.?,? )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:$|[ ,T])"
_REGION = r"[ \[]([A-Z][a-z]+(?:/[A-Za-z_]+)+)\]?$"
_EXCEL_DAYS_BEFORE_1970 = 25569
# Abbreviations that name several zones, such as IST, are left out, and so refused.
_ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def read_times(cells: pl.Series, spelling: Spelling) -> pl.Series:
    times = pl.Series([None], dtype=TIME).new_from_index(0, len(cells))
    readers: list[Callable[[pl.Series], pl.Series]] = [partial(_iso, layout) for layout in _ISO_LAYOUTS]
    readers += [_numbered, partial(_written, spelling)]
    for read in readers:
        if times.null_count() > cells.null_count():
            times = times.fill_null(read(cells.set(times.is_not_null(), None)))
    # "Never" is often written as the year 9999, which a time zone can push past what Python holds.
    return times.clip(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


def iso_time(cell: str) -> datetime:
    # Python would read some long numbers as a compact ISO date: 1712011212345 as the year 1712.
    if re.fullmatch(r"\d{9,}(\.\d*)?", cell):
        raise ValueError(cell)
    return to_utc(datetime.fromisoformat(cell))


def _iso(layout: str, cells: pl.Series) -> pl.Series:
    cells = cells.set(~cells.str.contains(r"^[0-9]{4}-[ -~]*$").fill_null(False), None)
    cells = cells.str.replace(" ", "T", literal=True)
    return cells.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False)


def _numbered(cells: pl.Series) -> pl.Series:
    """Excel's days, or Unix seconds down to nanoseconds, told apart by their size."""
    number = (
        pl.lit(cells).str.strip_prefix("'").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    )
    microseconds = pl.coalesce(
        pl.when(number.is_between(20_000, 80_000)).then(
            ((number - _EXCEL_DAYS_BEFORE_1970) * 86_400).round() * 1e6
        ),
        *(
            pl.when((number * scale).is_between(3e14, 1e16, closed="left")).then(number * scale)
            for scale in (1e6, 1e3, 1.0, 1e-3)
        ),
    )
    return pl.select(microseconds.round().cast(pl.Int64, strict=False).cast(TIME)).to_series()


def _written(spelling: Spelling, cells: pl.Series) -> pl.Series:
    """A column has few distinct days, so dateutil reads each once, at midnight, and the clocks are added."""
    cells = cells.str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_prefix("'")
    timed = cells.set(cells.str.contains(_REGION), None)  # a region's offset depends on the hour
    clocks = timed.str.extract(_CLOCK, 0).str.replace_all(",", ".").str.strip_prefix(".")
    hour, minute, second = (pl.col(group).cast(pl.Float64).fill_null(0) for group in "123")
    half = pl.col("4").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))
    clock = pl.when(hour < 24, minute < 60, second < 61).then(hour * 3600 + minute * 60 + second)
    since = (
        clocks.str.extract_groups(_CLOCK)
        .struct.unnest()
        .select(pl.duration(microseconds=(clock * 1e6).round()))
    )
    days = timed.str.replace(_CLOCK, " 00:00").fill_null(cells)
    return each_distinct(days, partial(_parse, _order(cells, spelling)), TIME) + since.to_series()


def _readings(cell: str) -> dict[str, date]:
    """What a date in numbers with the year last means, in each order that fits it."""
    readings = {}
    if found := re.match(YEAR_LAST, cell):
        for order, layout in (("dmy", "%d %m "), ("mdy", "%m %d ")):
            with suppress(ValueError):
                layout += "%Y" if len(found[3]) == 4 else "%y"
                readings[order] = datetime.strptime(" ".join(found.groups()), layout).date()  # noqa: DTZ007
    return readings


def _order(cells: pl.Series, spelling: Spelling) -> str:
    def days(column: pl.Series) -> dict[str, dict[str, date]]:
        return {
            day: _readings(day)
            for day in column.str.extract(YEAR_LAST, 0).drop_nulls().unique(maintain_order=True)
        }

    def proven(*columns: dict[str, dict[str, date]]) -> set[str]:
        return {order for one in columns for fits in one.values() if len(fits) == 1 for order in fits}

    if spelling.options.date_order or not (own := days(cells)):
        return spelling.options.date_order or "dmy"
    spelling.clues.note("order of dates", proof := proven(own))
    orders = spelling.clues.about(f"order of {spelling.column}", proof)
    orders = orders or spelling.clues.about("order of dates", proven(*map(days, spelling.neighbours)))
    doubtful = [day for day, fits in own.items() if len(set(fits.values())) > 1]
    if len(orders) == 1 or not (orders or any(not re.search(r"\d\.", day) for day in doubtful)):
        return min(orders, default="dmy")  # countries that write dots put the day first
    index = cells.str.starts_with([*doubtful, *own][0]).arg_true()[0]
    why = "the file has dates both ways" if orders else "no other date settles it"
    problem = f"{spelling.column} {cells[index]!r} may have the day or the month first, and {why}"
    raise InputError(spelling.place(index), problem, 'Add `date_order="dmy"` or `date_order="mdy"`')


def _zone(name: str | None, offset: int | None) -> int:
    return offset if offset is not None else _ZONE_HOURS[name or "UTC"] * 3600


def _parse(order: str, cell: str) -> datetime:
    """dateutil, kept from guessing: it would swap a day and a month that do not fit, and fill in any gap."""
    from dateutil import parser

    if len(cell) > 100 or (
        re.fullmatch(r"[\d.,]+", cell) and not re.fullmatch(r"\d{8}|\d{14}|.*\..*\..*", cell)
    ):
        raise ValueError(cell)
    if found := re.match(YEAR_LAST, cell):
        cell = f"{_readings(cell)[order]} {cell[found.end() :]}"
    elif found := re.match(_YEAR_FIRST, cell) or re.match(r"(\d{4})(\d\d)(\d\d)", cell):
        cell = f"{date(*map(int, found.groups()))} {cell[found.end() :]}"
    elif not re.search(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", cell):
        raise ValueError(cell)
    # dateutil reads GMT+2 as two hours behind, which nobody who writes it means.
    bare = re.sub(rf"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$|{_REGION}", "", cell)
    one, other = (
        parser.parse(bare, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)  # noqa: DTZ001
        for n in (0, 1)
    )
    if one != other:
        raise ValueError(cell)
    if (region := re.search(_REGION, cell)) and not re.search(
        r"(?:Z|:\d\d(?:\.\d+)? ?[+-]\d\d:?\d\d)$", bare
    ):
        one = one.replace(tzinfo=ZoneInfo(region[1]))
    return to_utc(one)
