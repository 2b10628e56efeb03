"""Times as programs, spreadsheets and people write them. One without a zone is UTC."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from whyforget.formats.text.spelling import Spelling, each_distinct
from whyforget.model.errors import InputError
from whyforget.model.record import TIME
from whyforget.model.times import to_utc

_ISO_LAYOUTS = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d")
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M %p", " %I:%M:%S %p")
_YEAR_LAST = (
    r"^\s*'?(?:[A-Za-z]{2,9}\.?,? )?(?<a>[0-9]{1,2})(?<mark>[-/.]) ?(?<b>[0-9]{1,2})[-/.] ?"
    r"(?<year>[0-9]{4}|[0-9]{2})(?<rest>$|[ ,T].*)"
)
_EXCEL_DAYS_BEFORE_1970 = 25569
# Abbreviations that name several zones, such as IST, are left out, and so refused.
_ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def read_times(cells: pl.Series, spelling: Spelling) -> pl.Series:
    times = _by_layouts(cells, _ISO_LAYOUTS)
    if times.null_count() > cells.null_count():
        unread = cells.set(times.is_not_null(), None).str.replace_all(r"\s+", " ").str.strip_prefix("'")
        unread = _year_first(unread, spelling)
        times = times.fill_null(_numbered(unread))
        times = times.fill_null(_by_layouts(unread, tuple(f"%Y-%m-%d{clock}" for clock in _CLOCKS)))
        times = times.fill_null(each_distinct(unread.set(times.is_not_null(), None), _in_words, TIME))
    # "Never" is often written as the year 9999, which a time zone can push past what Python holds.
    return times.clip(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


def iso_time(cell: str) -> datetime:
    # Python would read some long numbers as a compact ISO date: 1712011212345 as the year 1712.
    if re.fullmatch(r"\d{9,}(\.\d*)?", cell):
        raise ValueError(cell)
    return to_utc(datetime.fromisoformat(cell))


def _by_layouts(cells: pl.Series, layouts: tuple[str, ...]) -> pl.Series:
    times = pl.Series([None], dtype=TIME).new_from_index(0, len(cells))
    cells = cells.set(~cells.str.contains(r"^[0-9]{4}-[ -~]*$").fill_null(False), None)
    for layout in layouts:
        unread = cells.set(times.is_not_null(), None)
        if unread.is_null().all():
            break
        times = times.fill_null(unread.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False))
    return times


def _numbered(cells: pl.Series) -> pl.Series:
    """Excel's days, or Unix seconds down to nanoseconds, told apart by their size."""
    number = pl.lit(cells).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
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


def _parts(cells: pl.Series) -> pl.DataFrame:
    parts = cells.str.extract_groups(_YEAR_LAST).struct.unnest()
    return parts.with_columns(pl.col("a", "b", "year").cast(pl.Int32))


def _proven_orders(parts: pl.DataFrame) -> set[str]:
    first, second = parts["a"], parts["b"]
    proofs = {
        "dmy": first.is_between(13, 31) & (second <= 12),
        "mdy": second.is_between(13, 31) & (first <= 12),
    }
    return {order for order, proof in proofs.items() if proof.any()}


def _order(cells: pl.Series, parts: pl.DataFrame, spelling: Spelling) -> str:
    if spelling.options.date_order:
        return spelling.options.date_order
    proven = _proven_orders(parts) or {
        order for column in spelling.neighbours for order in _proven_orders(_parts(column))
    }
    if len(proven) == 1:
        return proven.pop()
    differs = parts["a"] != parts["b"]
    doubtful = (differs & (parts["a"] <= 12) & (parts["b"] <= 12)).arg_true()
    if not proven and (doubtful.is_empty() or (parts["mark"] == ".").all()):
        return "dmy"  # countries that write dots put the day first
    index = (differs.arg_true().to_list() or [0])[0] if doubtful.is_empty() else doubtful[0]
    why = "the file has dates both ways" if proven else "no other date settles it"
    problem = f"{spelling.column} {cells[index]!r} may have the day or the month first, and {why}"
    raise InputError(spelling.place(index), problem, 'Add `date_order="dmy"` or `date_order="mdy"`')


def _year_first(cells: pl.Series, spelling: Spelling) -> pl.Series:
    cells = cells.str.replace(r"^([0-9]{4})[/.年] ?([0-9]{1,2})[/.月] ?([0-9]{1,2})日?", "$1-$2-$3")
    parts = _parts(cells)
    if parts["a"].is_null().all():
        return cells
    day, month = ("a", "b") if _order(cells, parts, spelling) == "dmy" else ("b", "a")
    year = pl.col("year") + pl.when(pl.col("year") < 69).then(2000).when(pl.col("year") < 100).then(
        1900
    ).otherwise(0)
    month_day = (pl.col(name).cast(pl.String).str.zfill(2) for name in (month, day))
    written = pl.concat_str(year, *month_day, separator="-") + pl.col("rest").str.strip_prefix(",")
    return parts.select(written).to_series().fill_null(cells)


def _zone(name: str | None, offset: int | None) -> int:
    return offset if offset is not None else _ZONE_HOURS[name or "UTC"] * 3600


def _in_words(cell: str) -> datetime:
    """Month names, weekdays and named zones. The day, month and year must all be there."""
    from dateutil import parser

    if len(cell) > 100 or (re.fullmatch(r"[\d.,]+", cell) and len(cell) not in (8, 14)):
        raise ValueError(cell)
    # dateutil reads GMT+2 as two hours behind, which nobody who writes it means.
    cell = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$", "", cell)
    if region := re.search(r"[ \[]([A-Z][a-z]+(?:/[A-Za-z_]+)+)\]?$", cell):
        cell = cell[: region.start()]
    if numeric := re.match(r"(\d{4})-(\d\d?)-(\d\d?)|(\d{4})(\d\d)(\d\d)", cell):
        datetime(*(int(part) for part in numeric.groups() if part), tzinfo=UTC)  # type: ignore[arg-type,misc]
    elif not re.search(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", cell):
        raise ValueError(cell)
    one, other = (
        parser.parse(cell, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)  # noqa: DTZ001
        for n in (0, 1)
    )
    if one != other:
        raise ValueError(cell)
    if region and not re.search(r"(?:Z|:\d\d(?:\.\d+)? ?[+-]\d\d:?\d\d)$", cell):
        one = one.replace(tzinfo=ZoneInfo(region[1]))
    return to_utc(one)
