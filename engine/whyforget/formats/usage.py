"""A log of searches, or of single uses: which memory reached the prompt, and when."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Literal
from unicodedata import normalize

import polars as pl

from whyforget.formats.logs import (
    CONTENT_NAMES,
    QUESTION_NAMES,
    REQUEST_NAMES,
    ROLE_NAMES,
    SCOPE_NAMES,
    SEVERAL_IDS,
    TIME_NAMES,
    listed_ids,
    log_column,
    log_grid,
)
from whyforget.formats.rows import dump_json
from whyforget.formats.text.file import File
from whyforget.formats.text.grid import Grid
from whyforget.formats.text.spelling import Spelling
from whyforget.formats.text.values import read_column, trimmed, unreadable
from whyforget.model.errors import InputError, Notice
from whyforget.model.events import ESTIMATED, EVENT, SEARCH
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY, RECORD
from whyforget.model.store import Store
from whyforget.model.text import count, shorten

# The likeliest first: beside `memory_id` or `memory_ids`, a column `id` numbers the log's own rows.
_NAMES = {
    "id": ("memory_id", "mem_id", "memory_key", "record_id", "memory_ids", "id", "memory", "key", "uuid"),
    "at": TIME_NAMES,
    "scope": SCOPE_NAMES,
    "ids": SEVERAL_IDS,
    "hidden": ("hidden_ids",),
    "question": QUESTION_NAMES,
    "request": REQUEST_NAMES,
}
_KNOWN = [name for names in (*_NAMES.values(), CONTENT_NAMES, ROLE_NAMES, ["message_id"]) for name in names]
_LISTED = 5
_MEND = "Give each row a time, its memory_ids or one memory_id and, with several users, a scope column"
_PLAIN_LIST = r'^\[(?:"[^"\\\s]+"(?:, ?"[^"\\\s]+")*)?\]$'


def usage_grid(file: File, options: ReadOptions) -> Grid | None:
    """None while the log is empty."""
    return log_grid(file, options, _KNOWN, _MEND) if file.data.strip() else None


def gives(grid: Grid, store: Store | None) -> Literal["uses", "questions", "messages"]:
    """`questions` have memory ids but no times. `messages` have no memory ids.

    With no store to try them on, a column that may hold memory ids is taken to.
    """
    id, at, ids, question = (log_column(grid, _NAMES[name]) for name in ("id", "at", "ids", "question"))
    if not (question or log_column(grid, CONTENT_NAMES)):
        return "uses"
    if id is not None and id == log_column(grid, ("id", "uuid")):
        # It may number the log's own rows.
        is_chat = log_column(grid, ROLE_NAMES) is not None
        ours = None if store is None else store.records["id"].implode()
        if is_chat or (ours is not None and not trimmed(grid.cells[id]).is_in(ours).any()):
            id = None
    if id is None and ids is None:
        return "messages"
    return "questions" if at is None and question else "uses"


def memories_named(grid: Grid) -> pl.DataFrame:
    """Each `id` that the log may name, with its row's `scope` or null."""
    id, scope, ids = (log_column(grid, _NAMES[name]) for name in ("id", "scope", "ids"))
    scopes = (
        trimmed(grid.cells[scope]) if scope else pl.repeat(None, len(grid.cells), dtype=pl.String, eager=True)
    )
    columns = [_lists(grid, ids)] if ids else []
    columns += [trimmed(grid.cells[id]).reshape((-1, 1)).arr.to_list()] if id and id != ids else []
    named = [pl.DataFrame({"scope": scopes, "id": column}).explode("id") for column in columns]
    return pl.concat([RECORD.to_frame()[IDENTITY], *named]).drop_nulls("id").unique()


def log_fingerprint(store: Store, file: File, options: ReadOptions) -> str:
    fingerprint = hashlib.sha256(f"{store.fingerprint}\0{options.model_dump_json()}".encode())
    fingerprint.update(file.data)
    return fingerprint.hexdigest()


def with_usage(store: Store, file: File, options: ReadOptions, grid: Grid | None = None) -> Store:
    """The store, with a `use` event for each of a search's first `top` hits that the agent got."""
    store = replace(store, uses_logged=True, searches=None, fingerprint=log_fingerprint(store, file, options))
    if (grid := usage_grid(file, options) if grid is None else grid) is None:
        return replace(store, notices=(*store.notices, Notice("empty-log", "The log holds no search yet.")))
    hits, notices = _hits(grid, options)
    hits = _with_scopes(hits, store, grid.place)
    matched = hits.join(store.records.select(IDENTITY), on=IDENTITY, how="semi", maintain_order="left")
    if strays := hits.height - matched.height:
        examples = ", ".join(
            f"{shorten(id, 40)!r} ({grid.locate(index)}{f', user {scope!r}' if scope else ''})"
            for index, id, scope in hits.join(matched, on=["index", "id"], how="anti", maintain_order="left")
            .select("index", "id", "scope")
            .head(_LISTED)
            .iter_rows()
        )
        if matched.is_empty():
            mend = "Check that its ids and users are those of this store"
            raise InputError(file.name, f"no row matches a memory, starting with {examples}", mend)
        message = f"{strays:,} of {count(hits.height, 'logged use')} matched no memory, such as {examples}."
        notices += (Notice("unmatched-uses", message),)
    return with_searches(
        replace(store, notices=store.notices + notices), matched.with_columns(estimated=False)
    )


def with_searches(store: Store, hits: pl.DataFrame) -> Store:
    """`hits` has the columns of `SEARCH`, numbered in any way. A use that the store has counts once."""
    hits = hits.sort(pl.col("at").min().over("search"), "search", maintain_order=True)
    searches = hits.with_columns(search=pl.col("search").rle_id()).select(list(SEARCH)).cast(SEARCH)
    uses = searches.filter(~pl.col("hidden")).with_columns(
        kind=pl.lit("use"), value=pl.when("estimated").then(pl.lit(ESTIMATED))
    )
    use = [*IDENTITY, "kind", "at"]
    known, uses = (each.with_columns(nth=pl.int_range(pl.len()).over(use)) for each in (store.events, uses))
    new = uses.join(known, [*use, "nth"], "anti", maintain_order="left").select(list(EVENT))
    return replace(store, events=pl.concat([store.events, new]), searches=searches)


def _hits(grid: Grid, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """Each hit that counts, with its row's `index` and the columns of `SEARCH`."""
    id, at, scope, ids, hidden, question, request = (log_column(grid, names) for names in _NAMES.values())
    if id is not None and id != ids:
        found = pl.select(
            pl.when(trimmed(grid.cells[id]).is_not_null()).then(pl.concat_list(trimmed(grid.cells[id])))
        ).to_series()
    elif ids is not None:
        found = _lists(grid, ids)
    else:
        raise InputError(grid.file, "the log has no column for the memory id", _MEND)
    if at is None:
        raise InputError(grid.file, "the log has no column for the time", _MEND)
    times, _ = read_column("time", grid.cells[at], Spelling(options, at, grid.place))
    rows = pl.DataFrame({"id": found, "at": times}).with_row_index("index")
    rows = rows.with_columns(
        scope=trimmed(grid.cells[scope]) if scope else pl.lit(None, pl.String),
        question=trimmed(grid.cells[question]) if question else pl.lit(None, pl.String),
        request=grid.cells[request] if request else pl.lit(None, pl.String),
        hidden=_lists(grid, hidden) if hidden else pl.lit([], pl.List(pl.String)),
    )
    is_bad = pl.col("id").is_null() | pl.col("at").is_null()
    bad, notices = rows.filter(is_bad)["index"], grid.notices

    def fault(index: int) -> InputError:
        if found[index] is None:
            return InputError(grid.place(index), "the use has no memory id", _MEND)
        if (cell := grid.cells[at][index]) is None:
            return InputError(grid.place(index), "the use has no time", _MEND)
        return unreadable("time", cell, at, grid.place(index))

    if len(bad) and not options.skip_bad_rows:
        raise fault(bad[0])
    if faults := [*grid.skipped, *map(fault, bad.head(20))][:20]:
        listed = "; ".join(f"{error.place}: {error.problem}" for error in faults)
        message = f"Skipped {count(len(bad) + len(grid.skipped), 'row')} of the log, starting with {listed}."
        notices += (Notice("skipped-uses", message),)
    rows, search = rows.filter(~is_bad), pl.col("index")
    if id is not None and id != ids:
        # With a row for each memory, those of one question at one time are one search, and all count.
        is_named = pl.coalesce("request", "question").is_not_null()
        together = search.first().over(
            "scope", "question", "request", pl.when(pl.col("request").is_null()).then("at")
        )
        rows = rows.with_columns(search=pl.when(is_named).then(together).otherwise(search))
        rows = rows.filter(pl.int_range(pl.len()).over("search") < (options.top or rows.height))
    else:
        first = pl.col("id").list.unique(maintain_order=True).list.head(options.top or 1)
        rows = rows.with_columns(first, search=search)
    hits = rows.explode("id").drop_nulls("id")
    return hits.with_columns(hidden=pl.col("hidden").list.contains(pl.col("id"))), notices


def _lists(grid: Grid, column: str) -> pl.Series:
    """An empty cell is a search that found nothing."""
    cells = grid.cells[column].fill_null("[]")
    odd = (~cells.str.contains(_PLAIN_LIST)).arg_true()
    tidied = [dump_json(listed_ids(cells[index], grid.place(index))) for index in odd]
    return cells.scatter(odd, tidied).str.json_decode(pl.List(pl.String))


def _with_scopes(hits: pl.DataFrame, store: Store, place: Callable[[int], str]) -> pl.DataFrame:
    """A hit without a scope belongs to the unscoped memory with its id, else to the only one."""
    if list(store.scopes) == [""]:
        return hits.with_columns(scope=pl.lit(""))
    # An accent may be saved as one character or two.
    spelt = {normalize(form, scope): scope for scope in store.scopes for form in ("NFC", "NFD")}
    hits = hits.with_columns(
        pl.col("scope").replace({a: b for a, b in spelt.items() if a not in store.scopes})
    )
    if hits["scope"].has_nulls():
        owners = store.records.group_by("id").agg(owner=pl.col("scope").min(), owners=pl.len())
        hits = hits.join(owners, on="id", how="left", maintain_order="left")
        unclear = hits.filter(pl.col("scope").is_null(), pl.col("owners") > 1, pl.col("owner") != "")
        if not unclear.is_empty():
            problem = f"the id {shorten(unclear['id'][0], 40)!r} belongs to several users"
            mend = "Give the use its user, in a column named scope"
            raise InputError(place(unclear["index"][0]), problem, mend)
        hits = hits.with_columns(scope=pl.coalesce("scope", "owner")).drop("owner", "owners")
    return _across_namespaces(hits, store.records.select(IDENTITY))


def _across_namespaces(hits: pl.DataFrame, memories: pl.DataFrame) -> pl.DataFrame:
    """A search may name a namespace above its hit's, and grouping moves a memory to one above its own."""
    unknown = hits.select(IDENTITY).unique().join(memories, on=IDENTITY, how="anti")
    if unknown.is_empty():
        return hits
    levels = pl.col("id").str.splitn("/", 2).struct
    as_logged = pl.concat(
        [
            memories.select(path="scope", key="id", owner="scope", own_id="id"),
            memories.select(
                path=pl.col("scope") + "." + levels[0], key=levels[1], owner="scope", own_id="id"
            ),
        ]
    )
    meant = (
        unknown.join(as_logged, left_on="id", right_on="key")
        .filter((pl.col("path") + ".").str.starts_with(pl.col("scope") + "."))
        .unique(IDENTITY, keep="none")
    )
    hits = hits.join(meant, on=IDENTITY, how="left", maintain_order="left")
    hits = hits.with_columns(scope=pl.coalesce("owner", "scope"), id=pl.coalesce("own_id", "id"))
    return hits.drop("path", "owner", "own_id")
