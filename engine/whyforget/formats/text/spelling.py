"""What a column's parser may consult when a value can be read in two ways."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from whyforget.formats.text.clues import Clues
from whyforget.model.reading import ReadOptions


@dataclass(frozen=True)
class Spelling:
    options: ReadOptions
    column: str
    place: Callable[[int], str]
    neighbours: tuple[pl.Series, ...] = ()
    """The file's other dates, or its other numbers: one file is written one way."""
    clues: Clues = field(default_factory=Clues)


def each_distinct(cells: pl.Series, parse: Callable[[str], Any], dtype: pl.DataType) -> pl.Series:
    """The slow road, for the few spellings that no Polars expression reads."""

    def or_none(cell: str) -> Any:
        try:
            return parse(cell)
        except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError):
            return None

    distinct = cells.drop_nulls().unique()
    parsed = pl.DataFrame(
        {"cell": distinct, "value": pl.Series([or_none(cell) for cell in distinct], dtype=dtype)}
    )
    return cells.to_frame("cell").join(parsed, on="cell", how="left", maintain_order="left")["value"]
