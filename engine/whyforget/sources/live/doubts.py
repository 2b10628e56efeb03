"""The odd record whose date or number can be read in two ways, such as 03/04/2026 or 1.000."""

import polars as pl

from whyforget.formats.rows import Rows
from whyforget.formats.text.dates import YEAR_LAST
from whyforget.formats.text.spelling import Spelling
from whyforget.formats.text.values import read_column
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD, TIME
from whyforget.model.text import shorten

_DOUBTS = ((TIME, YEAR_LAST), (pl.Int64, r"^\D*\d{1,3}[.,]\d{3}\s*$"))
"""For each type of field, the cells that it takes the other rows or an option to read."""


def without_doubtful(rows: Rows, options: ReadOptions) -> Rows:
    """They are skipped if nothing settles them. Where most rows are written so, the reading stops to ask."""
    faults: dict[int, InputError] = {}
    for kind, pattern in _DOUBTS:
        alike = tuple(each for each in rows.cells.select(pl.col(pl.String)) if RECORD.get(each.name) == kind)
        for cells in alike:
            if not 0 < len(doubtful := cells.str.contains(pattern).arg_true()) <= len(cells) / 2:
                continue
            label = (rows.columns or {}).get(cells.name, cells.name)
            try:
                read_column(cells.name, cells, Spelling(options, label, rows.place, alike))
            except InputError as error:
                for index in doubtful:
                    problem = f"{label} {shorten(cells[index], 40)!r} can be read in two ways. {error.mend}"
                    faults[index] = InputError(rows.place(index), problem, error.mend)
    return rows.without(faults, skip=True)
