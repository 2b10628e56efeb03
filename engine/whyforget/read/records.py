"""From a reader's rows to checked records, with ids and states. Every format passes through here."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import starmap

import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY, RECORD, TIME
from whyforget.model.store import CLOCK_SLACK, Store
from whyforget.model.tallies import Counted, Example, Named, tallied
from whyforget.model.text import count, quote
from whyforget.model.times import day
from whyforget.read import files
from whyforget.read.bad_rows import BadRows
from whyforget.read.clues import Clues
from whyforget.read.columns import header_key
from whyforget.read.rows import Rows, with_metadata_key, without_marks
from whyforget.read.values import KINDS, YES_NO, Spelling, read_column, trimmed, unreadable

_GONE = "deleted soft_deleted archived removed trashed forgotten disabled inactive"
_RETIRING = dict.fromkeys(_GONE.split(), "deleted") | {"superseded": "superseded", "expired": "expired"}
_LIVE = ("active", "live", "enabled", "current")

_IF_YES, _IF_NO = ({word: "deleted" for word, means in YES_NO.items() if means is it} for it in (True, False))
_MEANINGS = {
    **dict.fromkeys(("state", "status", "memorystate", "memorystatus", "lifecycle"), _RETIRING),
    **dict.fromkeys(("deleted", "isdeleted", "archived", "isarchived"), _IF_YES),
    **dict.fromkeys(("disable", "disabled", "isdisabled", "forgotten", "isforgotten"), _IF_YES),
    **dict.fromkeys(("enabled", "isenabled", "active", "isactive"), _IF_NO),
}
_KEY = rf'(?i)"(?:is|memory)?[ _-]?(?:{"|".join(_MEANINGS)})"\s*:'


def _with_states(records: pl.DataFrame) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    metadata = records["metadata"]
    spelt = metadata.filter(metadata.str.contains(_KEY)).str.extract_all(_KEY).explode().drop_nulls().unique()
    states = {}
    for key in sorted({each.split('"')[1] for each in spelt}):
        if meanings := _MEANINGS.get(header_key(key)):
            word = metadata.str.json_path_match(f"$['{key}']").str.strip_chars().str.to_lowercase()
            state = word.replace_strict(meanings, default=None, return_dtype=pl.String)
            if state.is_not_null().any():
                states[key] = state
    if not states:
        return records, ()
    marked = records.with_columns(retired_as=pl.coalesce("retired_as", *map(pl.lit, states.values())))
    newly = records["retired_as"].null_count() - marked["retired_as"].null_count()
    retired = ", the file has retired ", Counted(newly, "memory"), ", which no cap counts."
    notice = tallied("retired-by-state", "Going by ", Named(frozenset(states)), *retired)
    return marked, (notice,) if newly else ()


_PHRASE = r"\p{L}[,.:]? \p{L}|[\u0e00-\u0eff\u3040-\u9fff]{2}"
_FITS, _SEVERAL_DO_NOT = "fits", "several do not"


def derive_id(scope: str, content: str, occurrence: int) -> str:
    """The id of a memory that has none. Exams and ledgers refer to it, so this rule never changes."""
    return hashlib.sha256(f"{scope}\0{content}\0{occurrence}".encode()).hexdigest()[:16]


def check_records(rows: Rows, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    bad = BadRows(rows, options)
    records, set_aside = check_values(rows, options, bad, Clues())
    if records.is_empty():
        raise bad.skipped().nothing_left(rows.file)
    records, clashes, notices = with_ids_and_states(records, options)

    def clash(index: int) -> InputError:
        _, id, first = clashes.filter(index=index).row(0)
        return id_taken(rows.place(index), id, rows.locate(first))

    bad.add(clashes["index"], clash)
    records = records.drop("index").with_columns(pl.col("position").fill_null(pl.int_range(pl.len())))
    return records, bad.skipped().notices() + set_aside + notices


def check_values(
    rows: Rows, options: ReadOptions, bad: BadRows, clues: Clues
) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """The good rows as records, each with its `index`. This needs no more than some rows of a file."""
    if rows.cells.is_empty():
        return RECORD.to_frame().with_row_index("index"), ()
    sizes = rows.cells.select(pl.sum_horizontal(pl.col(pl.String).str.len_bytes())).to_series()
    too_large = f"the record is over the limit of {files.megabytes(files.MAX_RECORD_BYTES)}"
    split = "Shorten it, or split it into several memories"
    large = (sizes > files.MAX_RECORD_BYTES).arg_true()
    bad.add(large, lambda at: InputError(rows.place(at), too_large, split))
    misfits: dict[str, pl.Series] = {}
    # Bad rows that are skipped must be noted in order.
    with ThreadPoolExecutor(1 if options.skip_bad_rows else pl.thread_pool_size()) as pool:
        columns = pool.map(lambda name: _column(rows, name, options, bad, misfits, clues), RECORD)
        records = pl.DataFrame(list(columns))
    metadata, set_aside = without_marks(records["metadata"]), []
    for name, cells in sorted(misfits.items()):
        metadata = with_metadata_key(metadata, label := rows.labels.get(name, name), cells)
        holds = f"The column {quote(label)} holds values such as ", Example(cells.drop_nulls()[0])
        stays = f", so it stays in metadata. To count as {name}, each must be {KINDS[name].expected}."
        set_aside.append(tallied("unfit-column", *holds, stays))
    records = records.with_columns(metadata)
    blank = ~records["content"].str.contains(r"\S").fill_null(False)
    mend = 'Put the memory\'s text in a field named "content"'
    # Skipping would lose a memory whose text stands under another name.
    if not (blank.all() or records["metadata"].filter(blank).str.contains(_PHRASE).any()):
        mend += ", or use `skip_bad_rows=True`"
    bad.add(blank.arg_true(), lambda index: InputError(rows.place(index), "the memory has no content", mend))
    records = bad.without(records.with_row_index("index"))
    return records.with_columns(pl.col("scope").fill_null("")), tuple(set_aside)


def with_ids_and_states(
    records: pl.DataFrame, options: ReadOptions
) -> tuple[pl.DataFrame, pl.DataFrame, tuple[Notice, ...]]:
    """Checked records with ids and states, each once. This needs all of a file's rows for each scope.

    Also the `index` of each that was left out for its `id`, which the record at `first` has.
    """
    records, clashes, repeats = _without_repeats(_with_ids(records))
    records, states = (records, ()) if "retired_as" in options.map else _with_states(records)
    repeated = tallied(
        "repeated", Counted(repeats, "record"), " repeated an earlier one exactly; each counts once."
    )
    return records, clashes, (repeated,) * bool(repeats) + states


def id_taken(place: str, id: str, first: str) -> InputError:
    problem = f"the id {id!r} already names another memory, at {first}"
    return InputError(place, problem, "Give each memory of a user its own id")


def _column(
    rows: Rows, name: str, options: ReadOptions, bad: BadRows, misfits: dict[str, pl.Series], clues: Clues
) -> pl.Series:
    cells: pl.Series | None = rows.cells.get_column(name, default=None)
    if cells is None or cells.null_count() == len(cells):
        return pl.Series(name, [None], dtype=RECORD[name]).new_from_index(0, rows.cells.height)
    if cells.dtype != pl.String:  # its reader has proved it valid
        clues.note(f"fit of {name}", [_FITS])
        return cells
    if name not in KINDS:
        return cells if name == "content" else trimmed(cells)
    label = rows.labels.get(name, name)
    alike = (TIME,) if RECORD[name] == TIME else (pl.Int64, pl.Float64)
    neighbours = tuple(one for one in rows.cells.select(pl.col(pl.String)) if RECORD.get(one.name) in alike)
    if name == "retired_as":
        cells = cells.str.to_lowercase().replace(_RETIRING | dict.fromkeys(_LIVE))
    values, unread = read_column(name, cells, Spelling(options, label, rows.place, neighbours, clues))
    # A column may only share a field's name. A lone slip, or a date that is wrongly written, is a bad row.
    is_dated = RECORD[name] == TIME and cells.gather(unread).str.contains(r"\d+[./-]\d+[./-]\d").any()
    if is_dated or values.is_not_null().any():
        clues.note(f"fit of {name}", [_FITS])
    else:
        own = [_SEVERAL_DO_NOT] if len(unread) > 1 else list(map(rows.locate, unread))
        clues.note(f"fit of {name}", own)
        signs = clues.about(f"fit of {name}", own) if own and name not in options.map else {_FITS}
        if _FITS not in signs and (label != name or _SEVERAL_DO_NOT in signs or len(signs) > 1):
            misfits[name] = cells
            return values
    later = 0 if options.skip_bad_rows else len(unread) - 1
    bad.add(unread, lambda index: unreadable(name, cells[index], label, rows.place(index), later))
    return values


def _with_ids(records: pl.DataFrame) -> pl.DataFrame:
    missing = records["id"].is_null().arg_true()
    if missing.is_empty():
        return records
    occurrence = pl.int_range(1, pl.len() + 1).over("scope", "content")
    parts = records.select("scope", "content")[missing].with_columns(occurrence=occurrence)
    return records.with_columns(records["id"].scatter(missing, list(starmap(derive_id, parts.iter_rows()))))


def _without_repeats(records: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    if records.select(IDENTITY).hash_rows().n_unique() == records.height:
        return records, records.clear().select("index", "id", first="index"), 0
    distinct = records.unique(list(RECORD), keep="first", maintain_order=True)
    firsts = distinct.select("index", "id", first=pl.col("index").first().over(IDENTITY))
    clashing = firsts["index"] != firsts["first"]
    return distinct.filter(~clashing), firsts.filter(clashing), records.height - distinct.height


FUTURE_DATE = "future-date"


@dataclass(frozen=True, order=True)
class Postdated:
    """The first memory that is dated in the future, and the `number` of them."""

    row: int
    content: str
    at: datetime
    number: int


def postdated(store: Store) -> Postdated | None:
    if store.read_at is None:
        return None
    newest = pl.max_horizontal("created_at", "confirmed_at", "last_used_at")
    dated = store.records.lazy().select("content", at=newest).with_row_index("row")
    found = dated.filter(pl.col("at") > store.read_at + CLOCK_SLACK).collect()
    return Postdated(**found.row(0, named=True), number=found.height) if found.height else None


def future_notices(store: Store, found: Postdated | None) -> tuple[Notice, ...]:
    if found is None:
        return ()
    effect = (
        "Such a date does not set the store's date, and a memory created on one counts as undated until then."
        if store.horizon
        else "No date is earlier, so the store is taken to run on a clock of its own."
    )
    which = f"{count(found.number, 'memory')}, from {quote(found.content)} ({day(found.at)})"
    return (Notice(FUTURE_DATE, f"Dated in the future: {which}. {effect}"),)


def with_future_named(store: Store) -> Store:
    notices = future_notices(store, postdated(store))
    return replace(store, notices=store.notices + notices) if notices else store


def with_future_uses_named(store: Store) -> Store:
    if not store.horizon or (ahead := store.events.filter(pl.col("at") > store.horizon)).is_empty():
        return store
    message = (
        f"Dated in the future: {count(len(ahead), 'logged use')}, from {day(ahead['at'][0])}."
        " Such a use does not set the store's date, and counts as made on it."
    )
    return replace(store, notices=(*store.notices, Notice(FUTURE_DATE, message)))
