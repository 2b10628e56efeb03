"""From text to typed values, a column at a time. What cannot be read becomes null."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD, RETIRED_STATUSES, TIME
from whyforget.model.text import count, shorten
from whyforget.model.times import MONTH_PATTERN, to_utc
from whyforget.read.clues import Clues
from whyforget.read.columns import HIT_ID, value_named
from whyforget.read.files import json_or
from whyforget.read.rows import dump_json


@dataclass(frozen=True)
class Spelling:
    """How a column is written: whether its 03/04 is in March, and its 1.000 a thousand."""

    options: ReadOptions
    column: str
    place: Callable[[int], str]
    neighbours: tuple[pl.Series, ...] = ()
    """The file's other dates, or its other numbers: one file is written one way."""
    clues: Clues = field(default_factory=Clues)


def _each_distinct(cells: pl.Series, parse: Callable[[str], Any], dtype: pl.DataType) -> pl.Series:
    """Parse each distinct cell in Python, for the few spellings that no Polars expression reads."""

    def or_none(cell: str) -> Any:
        try:
            return parse(cell)
        except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError):
            return None

    distinct = cells.drop_nulls().unique()
    parsed = distinct.to_frame("cell").with_columns(value=pl.Series([*map(or_none, distinct)], dtype=dtype))
    return cells.to_frame("cell").join(parsed, on="cell", how="left", maintain_order="left")["value"]


_EITHER_WAY = r"^[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = r"^[1-9]\d{0,2}(?:MARK\d{2,3})*MARK\d{3}(?:[.,]\d*)?$"
# Shapes that only one decimal mark explains: 0.5, 12.00 and 1,234,567 for the point.
_PROOF = {
    ".": r"^0?\.\d|\.\d{1,2}\s?%?$|\.\d{4}|,\d{3}[,.]",
    ",": r"^0?,\d|,\d{1,2}\s?%?$|,\d{4}|\.\d{3}[,.]",
}


def _fractions(cells: pl.Series, _: Spelling) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        # No number from 0 to 1 has a thousands mark, so a comma is the decimal mark.
        plain = _bare(cells).str.replace(",", ".", literal=True).str.replace(r"%$", "e-2")
        numbers = plain.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_between(0, 1).fill_null(True), None)


def _counts(cells: pl.Series, spelling: Spelling) -> pl.Series:
    numbers = cells.cast(pl.Int64, strict=False)
    if numbers.null_count() > cells.null_count():
        plain = _bare(cells)
        thousands = "," if _decimal_mark(plain, spelling) == "." else "."
        grouped = plain.str.contains(_GROUPED.replace("MARK", f"[{thousands}]")).fill_null(False)
        plain = plain.str.replace_all(thousands, "", literal=True).zip_with(grouped, plain)
        numbers = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    whole = numbers.is_between(0, 1e12) & (numbers == numbers.floor())
    return numbers.set(~whole.fill_null(False), None).cast(pl.Int64)


def _bare(cells: pl.Series) -> pl.Series:
    cells = cells.str.normalize("NFKC")
    return cells.str.replace_all(r"^['+]|\s+(%)$", "$1").str.replace_all(r"[\s'’_](\d{3})", "$1")


def _decimal_mark(cells: pl.Series, spelling: Spelling) -> str:
    if spelling.options.decimal:
        return spelling.options.decimal
    for question, columns in ((f"mark of {spelling.column}", (cells,)), ("mark", spelling.neighbours)):
        proven = [mark for mark, proof in _PROOF.items() if any(c.str.contains(proof).any() for c in columns)]
        if len(marks := spelling.clues.about(question, proven)) == 1:
            return min(marks)
    doubtful = cells.str.contains(_EITHER_WAY).arg_true()
    # 1,234 is a whole number only if its comma marks thousands.
    if doubtful.is_empty() or cells.gather(doubtful).str.contains(r",0*[1-9]").any():
        return "."
    problem = f"in {spelling.column}, the mark in {cells[doubtful[0]]!r} may be for decimals or for thousands"
    mend = 'Name the decimal mark: `decimal="."` or `decimal=","`'
    raise InputError(spelling.place(doubtful[0]), problem, mend)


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


def _iso(layout: str, cells: pl.Series) -> pl.Series:
    cells = cells.set(~cells.str.contains(r"^[0-9]{4}-[ -~]*$").fill_null(False), None)
    cells = cells.str.replace(" ", "T", literal=True)
    return cells.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False)


def _numbered(cells: pl.Series) -> pl.Series:
    """Excel's days, or Unix seconds down to nanoseconds, told apart by their size."""
    text = pl.lit(cells).str.strip_prefix("'").str.replace(",", ".", literal=True)
    number = text.cast(pl.Float64, strict=False)
    of_excel = ((number - _EXCEL_DAYS_BEFORE_1970) * 86_400).round() * 1e6
    of_unix = (number * scale for scale in (1e6, 1e3, 1.0, 1e-3))
    microseconds = pl.coalesce(
        pl.when(number.is_between(20_000, 80_000)).then(of_excel),
        *(pl.when(each.is_between(3e14, 1e16, closed="left")).then(each) for each in of_unix),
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
    parts = clocks.str.extract_groups(_CLOCK).struct.unnest()
    since = parts.select(pl.duration(microseconds=(clock * 1e6).round()))
    days = timed.str.replace(_CLOCK, " 00:00").fill_null(cells)
    return _each_distinct(days, partial(_parse, _order(cells, spelling)), TIME) + since.to_series()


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
        distinct = column.str.extract(YEAR_LAST, 0).drop_nulls().unique(maintain_order=True)
        return {day: _readings(day) for day in distinct}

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
    raise InputError(spelling.place(index), problem, 'Choose `date_order="dmy"` or `date_order="mdy"`')


def _zone(name: str | None, offset: int | None) -> int:
    return offset if offset is not None else _ZONE_HOURS[name or "UTC"] * 3600


def _parse(order: str, cell: str) -> datetime:
    """dateutil, kept from guessing: it would swap a day and a month that do not fit, and fill in any gap."""
    from dateutil import parser

    is_a_number = re.fullmatch(r"[\d.,]+", cell)
    if len(cell) > 100 or (is_a_number and not re.fullmatch(r"\d{8}|\d{14}|.*\..*\..*", cell)):
        raise ValueError(cell)
    if found := re.match(YEAR_LAST, cell):
        cell = f"{_readings(cell)[order]} {cell[found.end() :]}"
    elif found := re.match(_YEAR_FIRST, cell) or re.match(r"(\d{4})(\d\d)(\d\d)", cell):
        cell = f"{date(*map(int, found.groups()))} {cell[found.end() :]}"
    elif not re.search(MONTH_PATTERN, cell.lower()):
        raise ValueError(cell)
    # dateutil reads GMT+2 as two hours behind, which nobody who writes it means.
    bare = re.sub(rf"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$|{_REGION}", "", cell)
    one, other = (
        parser.parse(bare, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)  # noqa: DTZ001
        for n in (0, 1)
    )
    if one != other:
        raise ValueError(cell)
    has_offset = re.search(r"(?:Z|:\d\d(?:\.\d+)? ?[+-]\d\d:?\d\d)$", bare)
    if (region := re.search(_REGION, cell)) and not has_offset:
        one = one.replace(tzinfo=ZoneInfo(region[1]))
    return to_utc(one)


_YES = (
    "true t yes y 1 1.0 1,0 1.00 1,00 on x ✓ ✔ ☑ checked ja j wahr waar oui vrai si sí sì sim verdadero vero"
)
_NO = "false f no n 0 0.0 0,0 0.00 0,00 off ✗ ☐ unchecked nein nee falsch onwaar non faux não falso"
YES_NO = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
NO_VALUE = (
    r"(?i)^(?:null|\(null\)|none|nil|nan|nat|n/?a|n\.a\.|#n/a|<na>|\\N|undefined|unknown|never|[-–—?]+)$"
)


@dataclass(frozen=True)
class Kind:
    parse: Callable[[pl.Series, Spelling], pl.Series]
    expected: str
    """Completes "Write it as …"."""


def read_column(kind: str, cells: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """The values, and the indices of the cells that hold something else. `kind` is a key of `KINDS`."""
    cells = trimmed(cells.cast(pl.String))
    values = KINDS[kind].parse(cells, spelling).alias(cells.name)
    unread = cells.set(values.is_not_null(), None)
    return values, (~unread.str.contains(NO_VALUE)).arg_true()


def unreadable(kind: str, cell: str, column_name: str, place: str, later: int = 0) -> InputError:
    others = f" (nor can {count(later, 'later row')})" if later else ""
    problem = f"{column_name} {shorten(cell, 40)!r} cannot be read{others}"
    return InputError(place, problem, f"Write it as {KINDS[kind].expected}")


def trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    return cells.set(cells.eq_missing(""), None)


def _flags(cells: pl.Series, _: Spelling) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(YES_NO, default=None, return_dtype=pl.Boolean)


_PLAIN_LIST = r'^\[(?:"[^"\\\x00-\x1f]*"(?:, ?"[^"\\\x00-\x1f]*")*)?\]$'
_BROKEN_JSON = re.compile(r"""^\{\s*["'][^"']*["']\s*:|^\[.*[\[{]|^\[[^\]]*$""")


def id_lists(cells: pl.Series) -> pl.Series:
    """Ids as people, JSON, Python and PostgreSQL list them: m1; m2, [{"id": "m1"}], ['m1'] or {m1,m2}.

    A null in a list is an empty id. Any other cell gives null.
    """
    plain = cells.str.contains(_PLAIN_LIST).fill_null(False)
    lists = cells.set(~plain, None).str.json_decode(pl.List(pl.String))
    others = cells.set(plain, None)
    return lists if others.is_null().all() else lists.fill_null(_each_distinct(others, _id_list, lists.dtype))


def _id_list(cell: str) -> list[str]:
    if cell.startswith(("[", '{"')) and (listed := json_or(cell)) is not None:
        return [_listed_id(item) for item in (listed if isinstance(listed, list) else [listed])]
    if re.match(NO_VALUE, cell) or _BROKEN_JSON.search(cell):
        raise ValueError(cell)
    inner = cell[1:-1] if cell[0] + cell[-1] in ("[]", "{}") else cell
    return [id for piece in re.split(r"[,;|\n]", inner) if (id := piece.strip().strip("'\""))]


def _listed_id(item: Any) -> str:
    id = value_named(item, HIT_ID) if isinstance(item, dict) else item
    if isinstance(id, list | dict) or (id is None and item is not None):
        raise ValueError(item)
    return "" if id is None else str(id)


def _sources(cells: pl.Series, _: Spelling) -> pl.Series:
    return id_lists(cells).list.filter(pl.element() != "")


def _rewordings(cells: pl.Series, _: Spelling) -> pl.Series:
    def time(at: str) -> datetime:
        # Python would read some long numbers as a compact ISO date: 1712011212345 as the year 1712.
        if re.fullmatch(r"\d{9,}(\.\d*)?", at):
            raise ValueError(at)
        return to_utc(datetime.fromisoformat(at))

    def parse(cell: str) -> list[dict[str, Any]]:
        pairs = ((str(earlier["content"]), earlier.get("replaced_at")) for earlier in json.loads(cell))
        return [{"content": text, "replaced_at": time(at) if at else None} for text, at in pairs]

    return _each_distinct(cells, parse, RECORD["rewordings"])


def _metadata(cells: pl.Series, _: Spelling) -> pl.Series:
    loose = cells.set(cells.str.contains(r'^\{(?:".*)?\}$').fill_null(True), None)
    if loose.is_null().all():
        return cells
    return _each_distinct(loose, lambda cell: dump_json({"metadata": cell}), pl.String()).fill_null(cells)


def _retirements(cells: pl.Series, _: Spelling) -> pl.Series:
    lowered = cells.str.to_lowercase()
    return lowered.set(~lowered.is_in(RETIRED_STATUSES).fill_null(True), None)


_OF_TYPE = {
    TIME: Kind(read_times, "a date such as 2026-03-31 or 2026-03-31T09:30:00Z"),
    pl.Int64(): Kind(_counts, "a whole number, 0 or more"),
    pl.Float64(): Kind(_fractions, "a number from 0 to 1"),
    pl.Boolean(): Kind(_flags, "true or false"),
}
KINDS = {name: _OF_TYPE[dtype] for name, dtype in RECORD.items() if dtype in _OF_TYPE} | {
    "derived_from": Kind(_sources, 'a list of ids, such as ["m1", "m2"]'),
    "rewordings": Kind(_rewordings, 'a list such as [{"content": "…", "replaced_at": "2026-03-31"}]'),
    "metadata": Kind(_metadata, "a JSON object"),
    "retired_as": Kind(_retirements, "deleted, superseded or expired"),
}
# For the columns of logs and exams.
KINDS |= {"time": KINDS["created_at"], "flag": KINDS["pinned"], "ids": KINDS["derived_from"]}
