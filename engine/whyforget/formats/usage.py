"""A usage log: which memory reached the prompt, and when."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from whyforget.formats.text.file import File
from whyforget.formats.text.grid import Grid, read_grid
from whyforget.formats.text.headers import header_key
from whyforget.formats.text.spelling import Spelling
from whyforget.formats.text.values import read_column, trimmed, unreadable
from whyforget.model.errors import InputError, Notice
from whyforget.model.events import EVENT
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count, shorten

SCOPE_NAMES = ("scope", "user_id", "user", "namespace", "group_id", "agent_id")
# The likeliest first: beside `memory_id`, a column `id` numbers the log's own rows.
_NAMES = {
    "id": ("memory_id", "mem_id", "memory_key", "record_id", "id", "memory", "key", "uuid"),
    "at": (
        *("used_at", "accessed_at", "retrieved_at", "recalled_at", "timestamp", "datetime"),
        *("time", "at", "ts", "date", "when", "created_at"),
    ),
    "scope": SCOPE_NAMES,
}
_KNOWN = [name for names in _NAMES.values() for name in names]
_LISTED = 5
_MEND = "Give each use a memory_id, a time and, if the store has several, a scope"


def with_usage(store: Store, file: File, options: ReadOptions) -> Store:
    """The store, with a `use` event for each row of the log that names one of its memories."""
    grid = log_grid(file, options, _KNOWN, _MEND)
    uses, notices = _uses(grid, options)
    uses = _with_scopes(uses, store, grid.place)
    matched = uses.join(store.records.select(IDENTITY), on=IDENTITY, how="semi", maintain_order="left")
    if strays := uses.height - matched.height:
        examples = ", ".join(
            f"{shorten(id, 40)!r} ({grid.locate(index)}{f', scope {scope!r}' if scope else ''})"
            for index, id, scope in uses.join(matched, on="index", how="anti", maintain_order="left")
            .select("index", "id", "scope")
            .head(_LISTED)
            .iter_rows()
        )
        if matched.is_empty():
            mend = "Check that its ids and scopes are those of this store"
            raise InputError(file.name, f"no row matches a memory, starting with {examples}", mend)
        message = f"{strays:,} of {count(uses.height, 'logged use')} matched no memory, such as {examples}."
        notices += (Notice("unmatched-uses", message),)
    events = matched.with_columns(kind=pl.lit("use"), value=pl.lit(None, pl.String)).select(list(EVENT))
    fingerprint = hashlib.sha256(f"{store.fingerprint}\0{options.model_dump_json()}".encode())
    fingerprint.update(file.data)
    return replace(
        store,
        events=pl.concat([store.events, events]),
        uses_logged=True,
        fingerprint=fingerprint.hexdigest(),
        notices=store.notices + notices,
    )


def log_grid(file: File, options: ReadOptions, names: Collection[str], mend: str) -> Grid:
    """Any log as a table of text. Of JSON, only the keys among `names` are read."""
    file = file.with_encoding(options.encoding)
    if not re.match(rb"\s*(\{|\[\s*[{\]])", file.utf8):
        # A sheet is chosen for the store, not for its log.
        return read_grid(file, options.model_copy(update={"sheet": None}), names)
    known = {header_key(name) for name in names}
    numbers, entries, unit = _json_entries(file, known)
    for number, entry in zip(numbers, entries, strict=True):
        if not isinstance(entry, dict):
            raise InputError(f"{file.name}, {unit} {number}", "this is not a JSON object", mend)
    keys = [
        key for key in dict.fromkeys(key for entry in entries for key in entry) if header_key(key) in known
    ]
    cells = {key: [_as_text(entry.get(key)) for entry in entries] for key in keys}
    return Grid(file.name, pl.DataFrame(cells, dict.fromkeys(keys, pl.String)), pl.Series(numbers), unit)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return None if cell is None else str(cell)


def _json_entries(file: File, known: Collection[str]) -> tuple[list[int], list[Any], str]:
    if (lines := file.json_lines()) is not None:
        return list(lines), list(lines.values()), "line"
    entries = file.json()
    if isinstance(entries, dict):
        lists = [part for part in entries.values() if isinstance(part, list) and part]
        fields = [part for key, part in entries.items() if header_key(key) in known]
        is_entry = len(fields) > 1 and any(isinstance(part, list) for part in fields)
        wraps = len(lists) == 1 and isinstance(lists[0][0], dict) and not is_entry
        entries = lists[0] if wraps else [entries]
    return list(range(1, len(entries) + 1)), entries, "record"


def log_column(grid: Grid, names: Sequence[str]) -> str | None:
    columns = {header_key(name): name for name in reversed(grid.cells.columns)}
    return next((columns[key] for key in map(header_key, names) if key in columns), None)


def _uses(grid: Grid, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """Each readable row's `index`, `scope`, `id` and `at`."""
    id, at, scope = (log_column(grid, names) for names in _NAMES.values())
    if id is None or at is None:
        raise InputError(grid.file, f"the log has no column for the {'time' if id else 'memory id'}", _MEND)
    times, _ = read_column("time", grid.cells[at], Spelling(options, at, grid.place))
    uses = pl.DataFrame({"id": trimmed(grid.cells[id]), "at": times}).with_row_index("index")
    uses = uses.with_columns(scope=trimmed(grid.cells[scope]) if scope else pl.lit(None, pl.String))
    is_bad = pl.col("id").is_null() | pl.col("at").is_null()
    bad = uses.filter(is_bad)["index"]

    def fault(index: int) -> InputError:
        if uses["id"][index] is None:
            return InputError(grid.place(index), "the use has no memory id", _MEND)
        if (cell := grid.cells[at][index]) is None:
            return InputError(grid.place(index), "the use has no time", _MEND)
        return unreadable("time", cell, at, grid.place(index))

    if bad.is_empty() and not grid.skipped:
        return uses, grid.notices
    if not options.skip_bad_rows:
        raise fault(bad[0])
    faults = [*grid.skipped, *map(fault, bad.head(20))][:20]
    listed = "; ".join(f"{error.place}: {error.problem}" for error in faults)
    message = (
        f"Skipped {count(len(bad) + len(grid.skipped), 'row')} of the usage log, starting with {listed}."
    )
    return uses.filter(~is_bad), (*grid.notices, Notice("skipped-uses", message))


def _with_scopes(uses: pl.DataFrame, store: Store, place: Callable[[int], str]) -> pl.DataFrame:
    """A use without a scope belongs to the unscoped memory with its id, else to the only one."""
    if list(store.scopes) == [""]:
        return uses.with_columns(scope=pl.lit(""))
    if not uses["scope"].has_nulls():
        return uses
    owners = store.records.group_by("id").agg(owner=pl.col("scope").min(), owners=pl.len())
    uses = uses.join(owners, on="id", how="left", maintain_order="left")
    unclear = uses.filter(pl.col("scope").is_null(), pl.col("owners") > 1, pl.col("owner") != "")
    if not unclear.is_empty():
        problem = f"the id {shorten(unclear['id'][0], 40)!r} occurs in several scopes"
        raise InputError(
            place(unclear["index"][0]), problem, "Give the use its scope, in a column named scope"
        )
    return uses.select("index", "id", "at", scope=pl.coalesce("scope", "owner"))
