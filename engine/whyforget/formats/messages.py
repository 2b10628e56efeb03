"""A log that names no memories: questions alone, or chat messages."""

import json

import polars as pl

from whyforget.formats.logs import (
    CONTENT_NAMES,
    QUESTION_NAMES,
    ROLE_NAMES,
    SCOPE_NAMES,
    TIME_NAMES,
    log_column,
)
from whyforget.formats.text.grid import Grid
from whyforget.formats.text.spelling import Spelling
from whyforget.formats.text.values import read_column, trimmed, unreadable
from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import TIME
from whyforget.model.store import Store
from whyforget.model.text import count

_USERS = ("user", "human", "customer")
_MEND = "Give each row a time, a question or a role and content and, with several users, a scope column"


def read_messages(grid: Grid, store: Store, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """The user's turns: `search`, `scope`, `at`, `question`, the `turn`'s own id, and whether it `asks`."""
    at, scope, role, turn = (
        log_column(grid, names) for names in (TIME_NAMES, SCOPE_NAMES, ROLE_NAMES, ("message_id", "id"))
    )
    text = log_column(grid, (*QUESTION_NAMES, *CONTENT_NAMES))
    assert text is not None
    if scope is None and len(store.scopes) > 1:
        raise InputError(grid.file, "the log has no column for the user", _MEND)
    is_one_user = scope is None or list(store.scopes) == [""]
    is_a_search = role is None and text == log_column(grid, ("question", "query", "question_text", "q"))
    words = pl.Series([cell and _words(cell) for cell in grid.cells[text]], dtype=pl.String)
    rows = pl.DataFrame({"question": trimmed(words)}).with_row_index("search")
    rows = rows.with_columns(
        scope=trimmed(grid.cells[scope]) if scope and not is_one_user else pl.lit(next(iter(store.scopes))),
        at=read_column("time", grid.cells[at], Spelling(options, at, grid.place))[0]
        if at
        else pl.lit(None, TIME),
        turn=trimmed(grid.cells[turn]) if turn else pl.lit(None, pl.String),
        asks=pl.col("question").str.contains(r"[?？؟]\s*$") | is_a_search,
        is_users=trimmed(grid.cells[role]).str.to_lowercase().is_in(_USERS) if role else True,
    )
    rows = rows.filter("is_users", pl.col("question").is_not_null()).drop("is_users")
    if rows.is_empty():
        raise InputError(grid.file, "the log has no question, and no message with the role user", _MEND)
    bad = rows.filter(pl.col("at").is_null() & (at is not None))["search"]
    if at and len(bad) and not options.skip_bad_rows:
        if (cell := grid.cells[at][bad[0]]) is None:
            raise InputError(grid.place(bad[0]), "the message has no time", _MEND)
        raise unreadable("time", cell, at, grid.place(bad[0]))
    if not (skipped := len(bad) + len(grid.skipped)):
        return rows, grid.notices
    first = grid.skipped[0].place if grid.skipped else grid.place(bad[0])
    notice = Notice("skipped-uses", f"Skipped {count(skipped, 'row')} of the log, starting with {first}.")
    return rows.filter(~pl.col("search").is_in(bad.implode())), (*grid.notices, notice)


def _words(cell: str) -> str:
    """Chat APIs may give a message as a list of parts, of which only some are text."""
    try:
        parts = json.loads(cell) if cell.startswith("[{") else None
    except (ValueError, RecursionError):
        parts = None
    if parts is None:
        return cell
    return " ".join(str(part["text"]) for part in parts if isinstance(part, dict) and "text" in part)
