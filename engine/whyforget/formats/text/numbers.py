"""Counts and fractions, with any decimal mark, thousands mark or percent sign."""

import polars as pl

from whyforget.formats.text.spelling import Spelling
from whyforget.model.errors import InputError

_EITHER_WAY = r"^[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = r"^[1-9]\d{0,2}(?:MARK\d{2,3})*MARK\d{3}(?:[.,]\d*)?$"
# Shapes that only one decimal mark explains: 0.5, 12.00 and 1,234,567 for the point.
_PROOF = {
    ".": r"^0?\.\d|\.\d{1,2}\s?%?$|\.\d{4}|,\d{3}[,.]",
    ",": r"^0?,\d|,\d{1,2}\s?%?$|,\d{4}|\.\d{3}[,.]",
}


def read_fractions(cells: pl.Series, _: Spelling) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        # No number from 0 to 1 has a thousands mark, so a comma is the decimal mark.
        plain = _bare(cells).str.replace(",", ".", literal=True).str.replace(r"%$", "e-2")
        numbers = plain.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_between(0, 1).fill_null(True), None)


def read_counts(cells: pl.Series, spelling: Spelling) -> pl.Series:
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
    raise InputError(
        spelling.place(doubtful[0]), problem, 'Name the decimal mark: `decimal="."` or `decimal=","`'
    )
