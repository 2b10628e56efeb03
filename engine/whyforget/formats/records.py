"""From a reader's rows to checked records. Every format passes through here."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from whyforget.formats.metadata import with_metadata_key, without_marks
from whyforget.formats.rows import Rows
from whyforget.formats.states import LIVE, RETIRING, with_states
from whyforget.formats.text import limits
from whyforget.formats.text.spelling import Spelling
from whyforget.formats.text.values import KINDS, read_column, trimmed, unreadable
from whyforget.model.errors import InputError, NotAStoreError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY, RECORD, TIME
from whyforget.model.text import count, quote

_MOST_LISTED = 1_000


def derive_id(scope: str, content: str, occurrence: int) -> str:
    """The id of a memory that has none. Exams and ledgers refer to it, so this rule never changes."""
    return hashlib.sha256(f"{scope}\0{content}\0{occurrence}".encode()).hexdigest()[:16]


class _BadRows:
    """Stops at the first bad row or, on request, notes each one."""

    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        self.skip = options.skip_bad_rows
        self.earlier = rows.skipped
        self.faults: dict[int, Callable[[int], InputError]] = {}

    def add(self, indices: pl.Series, fault: Callable[[int], InputError]) -> None:
        if indices.is_empty():
            return
        if not self.skip:
            raise fault(indices[0])
        self.faults = dict.fromkeys(indices, fault) | self.faults

    def without(self, records: pl.DataFrame) -> pl.DataFrame:
        return records.filter(~pl.col("index").is_in(list(self.faults))) if self.faults else records

    def listed(self) -> list[InputError]:
        later = [self.faults[index](index) for index in sorted(self.faults)[:_MOST_LISTED]]
        return [*self.earlier, *later][:_MOST_LISTED]

    def notices(self) -> tuple[Notice, ...]:
        messages = [f"Skipped {fault.place}: {fault.problem}." for fault in self.listed()]
        if more := len(self.earlier) + len(self.faults) - len(messages):
            messages.append(f"Skipped {count(more, 'more bad row')}.")
        return tuple(Notice("skipped-row", message) for message in messages)


def check_records(rows: Rows, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    if rows.cells.is_empty():
        mend = "Export the store again, or choose another file"
        raise rows.skipped[0] if rows.skipped else NotAStoreError(rows.file, "it holds no memories", mend)
    bad = _BadRows(rows, options)
    sizes = rows.cells.select(pl.sum_horizontal(pl.col(pl.String).str.len_bytes())).to_series()
    bad.add(
        (sizes > limits.MAX_RECORD_BYTES).arg_true(), lambda index: limits.record_too_large(rows.place(index))
    )
    misfits: dict[str, pl.Series] = {}
    # Bad rows that are skipped must be noted in order.
    with ThreadPoolExecutor(1 if options.skip_bad_rows else pl.thread_pool_size()) as pool:
        records = pl.DataFrame(
            list(pool.map(lambda name: _column(rows, name, options, bad, misfits), RECORD))
        )
    records = records.with_columns(without_marks(records["metadata"]))
    records, set_aside = _with_misfits_kept(records, rows, misfits)
    blank = ~records["content"].str.contains(r"\S").fill_null(False)
    mend = 'Put the memory\'s text in a field named "content", or add `skip_bad_rows=True`'
    bad.add(blank.arg_true(), lambda index: InputError(rows.place(index), "the memory has no content", mend))
    records = bad.without(records.with_row_index("index"))
    if records.is_empty():
        raise bad.listed()[0]
    records = _with_ids(records.with_columns(pl.col("scope").fill_null("")))
    records, notices = _without_repeats(records, rows, bad)
    records = records.drop("index").with_columns(pl.col("position").fill_null(pl.int_range(pl.len())))
    records, states = (records, ()) if "retired_as" in options.map else with_states(records)
    return records, bad.notices() + set_aside + notices + states


def _column(
    rows: Rows, name: str, options: ReadOptions, bad: _BadRows, misfits: dict[str, pl.Series]
) -> pl.Series:
    cells: pl.Series | None = rows.cells.get_column(name, default=None)
    if cells is None or cells.null_count() == len(cells):
        return pl.Series(name, [None], dtype=RECORD[name]).new_from_index(0, rows.cells.height)
    if cells.dtype != pl.String:  # its reader has proved it valid
        return cells
    if name not in KINDS:
        return cells if name == "content" else trimmed(cells)
    label = (rows.columns or {}).get(name, name)
    alike = (TIME,) if RECORD[name] == TIME else (pl.Int64, pl.Float64)
    neighbours = tuple(
        column for column in rows.cells.select(pl.col(pl.String)) if RECORD.get(column.name) in alike
    )
    if name == "retired_as":
        cells = cells.str.to_lowercase().replace(RETIRING | dict.fromkeys(LIVE))
    values, unread = read_column(name, cells, Spelling(options, label, rows.place, neighbours))
    if name not in options.map and _is_something_else(name, label, cells.gather(unread), values):
        misfits[name] = cells
        return values
    later = 0 if options.skip_bad_rows else len(unread) - 1
    bad.add(unread, lambda index: unreadable(name, cells[index], label, rows.place(index), later))
    return values


def _is_something_else(name: str, label: str, unread: pl.Series, values: pl.Series) -> bool:
    """The column only shares a field's name. A lone slip, or a date that is wrongly written, is a bad row."""
    if len(unread) < (2 if label == name else 1) or values.is_not_null().any():
        return False
    return RECORD[name] != TIME or not unread.str.contains(r"\d+[./-]\d+[./-]\d").any()


def _with_misfits_kept(
    records: pl.DataFrame, rows: Rows, misfits: dict[str, pl.Series]
) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    notices = []
    for name, cells in sorted(misfits.items()):
        label = (rows.columns or {}).get(name, name)
        records = records.with_columns(with_metadata_key(records["metadata"], label, cells))
        message = (
            f"The column {quote(label)} holds values such as {quote(cells.drop_nulls()[0], 40)}, so it"
            f" stays in metadata. To count as {name}, each must be {KINDS[name].expected}."
        )
        notices.append(Notice("unfit-column", message))
    return records, tuple(notices)


def _with_ids(records: pl.DataFrame) -> pl.DataFrame:
    missing = records["id"].is_null().arg_true()
    if missing.is_empty():
        return records
    occurrence = pl.int_range(1, pl.len() + 1).over("scope", "content")
    parts = records.select("scope", "content")[missing].with_columns(occurrence=occurrence)
    return records.with_columns(
        records["id"].scatter(missing, [derive_id(*part) for part in parts.iter_rows()])
    )


def _without_repeats(
    records: pl.DataFrame, rows: Rows, bad: _BadRows
) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    if records.select(IDENTITY).hash_rows().n_unique() == records.height:
        return records, ()
    distinct = records.unique(list(RECORD), keep="first", maintain_order=True)
    firsts = distinct.select("index", "id", first=pl.col("index").first().over(IDENTITY))
    clashes = firsts.filter(pl.col("index") != pl.col("first"))

    def clash(index: int) -> InputError:
        _, name, first = clashes.filter(index=index).row(0)
        problem = f"the id {name!r} already names another memory, at {rows.locate(first)}"
        return InputError(rows.place(index), problem, "Give each memory of a scope its own id")

    bad.add(clashes["index"], clash)
    repeats = records.height - distinct.height
    message = f"{count(repeats, 'record')} repeated an earlier one exactly; each counts once."
    return bad.without(distinct), (Notice("repeated", message),) if repeats else ()
