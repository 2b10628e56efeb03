"""From text to typed values, a column at a time. What cannot be read becomes null."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from whyforget.formats.rows import dump_json
from whyforget.formats.text.dates import iso_time, read_times
from whyforget.formats.text.numbers import read_counts, read_fractions
from whyforget.formats.text.spelling import Spelling, each_distinct
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD, RETIRED_STATUSES, TIME
from whyforget.model.text import count, shorten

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


def parse_column(
    kind: str,
    cells: pl.Series,
    options: ReadOptions,
    column_name: str,
    place: Callable[[int], str],
    neighbours: Iterable[pl.Series] = (),
) -> pl.Series:
    """Typed values, or an InputError at the first cell that cannot be read.

    `kind` is "time", "flag", "count", "fraction", "ids" or the name of a record field.
    """
    values, unread = read_column(kind, cells, Spelling(options, column_name, place, tuple(neighbours)))
    if not unread.is_empty():
        raise unreadable(kind, cells[unread[0]], column_name, place(unread[0]), len(unread) - 1)
    return values


def read_column(kind: str, cells: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """The values, and the indices of the cells that hold something else."""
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


def _separated(cell: str) -> list[str]:
    """Ids as people, Python and Postgres list them: m1; m2 or ['m1', 'm2'] or {m1,m2}."""
    if re.match(NO_VALUE, cell) or re.search(r"""^\{\s*["'][^"']*["']\s*:|^\[.*[\[{]|^\[[^\]]*$""", cell):
        raise ValueError(cell)
    listed = cell[1:-1] if cell[0] + cell[-1] in ("[]", "{}") else cell
    return [item for part in re.split(r"[,;|\n]", listed) if (item := part.strip().strip("'\""))]


def _ids(cells: pl.Series, _: Spelling) -> pl.Series:
    def parse(cell: str) -> list[str]:
        try:
            items = json.loads(cell) if cell.startswith("[") else _separated(cell)
        except json.JSONDecodeError:
            items = _separated(cell)
        if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
            raise ValueError(cell)
        return [str(item) for item in items if item is not None]

    plain = cells.str.contains(r'^\[(?:"[^"\\\x00-\x1f]*"(?:, ?"[^"\\\x00-\x1f]*")*)?\]$').fill_null(False)
    lists = cells.set(~plain, None).str.json_decode(pl.List(pl.String))
    others = cells.set(plain, None)
    return lists if others.is_null().all() else lists.fill_null(each_distinct(others, parse, lists.dtype))


def _rewordings(cells: pl.Series, _: Spelling) -> pl.Series:
    def parse(cell: str) -> list[dict[str, Any]]:
        return [
            {
                "content": str(earlier["content"]),
                "replaced_at": iso_time(at) if (at := earlier.get("replaced_at")) else None,
            }
            for earlier in json.loads(cell)
        ]

    return each_distinct(cells, parse, RECORD["rewordings"])


def _metadata(cells: pl.Series, _: Spelling) -> pl.Series:
    loose = cells.set(cells.str.contains(r'^\{(?:".*)?\}$').fill_null(True), None)
    if loose.is_null().all():
        return cells
    return each_distinct(loose, lambda cell: dump_json({"metadata": cell}), pl.String()).fill_null(cells)


def _retirements(cells: pl.Series, _: Spelling) -> pl.Series:
    lowered = cells.str.to_lowercase()
    return lowered.set(~lowered.is_in(RETIRED_STATUSES).fill_null(True), None)


_TIME = Kind(read_times, "a date such as 2026-03-31 or 2026-03-31T09:30:00Z")
_COUNT = Kind(read_counts, "a whole number, 0 or more")
_FRACTION = Kind(read_fractions, "a number from 0 to 1")
_FLAG = Kind(_flags, "true or false")
_IDS = Kind(_ids, 'a list of ids, such as ["m1", "m2"]')

KINDS: dict[str, Kind] = {
    **{"time": _TIME, "count": _COUNT, "fraction": _FRACTION, "flag": _FLAG, "ids": _IDS},
    **{name: _TIME for name, dtype in RECORD.items() if dtype == TIME},
    **{name: _COUNT for name, dtype in RECORD.items() if dtype == pl.Int64},
    **{name: _FRACTION for name, dtype in RECORD.items() if dtype == pl.Float64},
    **{name: _FLAG for name, dtype in RECORD.items() if dtype == pl.Boolean},
    "derived_from": _IDS,
    "rewordings": Kind(_rewordings, 'a list such as [{"content": "…", "replaced_at": "2026-03-31"}]'),
    "metadata": Kind(_metadata, "a JSON object"),
    "retired_as": Kind(_retirements, "deleted, superseded or expired"),
}
