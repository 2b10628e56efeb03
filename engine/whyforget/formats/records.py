"""From a reader's rows to checked records. Every format passes through here."""

import hashlib

import polars as pl

from whyforget.formats.options import ReadOptions
from whyforget.formats.rows import Rows
from whyforget.formats.values import KINDS, parse_column
from whyforget.model.errors import InputError, Notice
from whyforget.model.record import IDENTITY, RECORD
from whyforget.model.text import count


def derive_id(scope: str, content: str, occurrence: int) -> str:
    """The id of a memory that has none. Exams and ledgers refer to it, so this rule never changes."""
    return hashlib.sha256(f"{scope}\0{content}\0{occurrence}".encode()).hexdigest()[:16]


def check_records(rows: Rows, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    if rows.cells.is_empty():
        raise InputError(rows.file, "it holds no memories", "Export the store again, or choose another file")
    records = pl.DataFrame([_column(rows, name) for name in RECORD])
    blank = ~records["content"].str.contains(r"\S").fill_null(False)
    if blank.any():
        mend = 'Put the memory\'s text in a field named "content"'
        raise InputError(rows.place(blank.arg_true()[0]), "the memory has no content", mend)
    records = _with_ids(records.with_columns(pl.col("scope").fill_null("")))
    records, notices = _without_repeats(records, rows)
    return records.with_columns(pl.col("position").fill_null(pl.int_range(pl.len()))), notices


def _column(rows: Rows, name: str) -> pl.Series:
    cells: pl.Series | None = rows.cells.get_column(name, default=None)
    if cells is None or cells.null_count() == len(cells):
        return pl.Series(name, [None], dtype=RECORD[name]).new_from_index(0, rows.cells.height)
    if name == "content":
        return cells
    cells = cells.str.strip_chars()
    cells = cells.set(cells.eq_missing(""), None)
    if name not in KINDS:
        return cells
    return parse_column(name, cells, ReadOptions(), name, rows.place)


def _with_ids(records: pl.DataFrame) -> pl.DataFrame:
    missing = records["id"].is_null().arg_true()
    if missing.is_empty():
        return records
    occurrence = pl.int_range(1, pl.len() + 1).over("scope", "content")
    parts = records.select("scope", "content")[missing].with_columns(occurrence=occurrence)
    return records.with_columns(
        records["id"].scatter(missing, [derive_id(*part) for part in parts.iter_rows()])
    )


def _without_repeats(records: pl.DataFrame, rows: Rows) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    if records.select(IDENTITY).hash_rows().n_unique() == records.height:
        return records, ()
    distinct = records.with_row_index("index").unique(list(RECORD), keep="first", maintain_order=True)
    clashes = distinct.filter(~pl.struct(IDENTITY).is_first_distinct())
    if not clashes.is_empty():
        clash = clashes.row(0, named=True)
        first = distinct.filter(scope=clash["scope"], id=clash["id"])["index"][0]
        problem = f"the id {clash['id']!r} already names another memory, at {rows.locate(first)}"
        raise InputError(rows.place(clash["index"]), problem, "Give each memory of a scope its own id")
    repeats = records.height - distinct.height
    notice = Notice(
        "repeated", f"{count(repeats, 'record')} repeated an earlier one exactly; each counts once."
    )
    return distinct.drop("index"), (notice,) if repeats else ()
