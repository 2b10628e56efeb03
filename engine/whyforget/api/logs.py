"""One log gives uses, questions and the backtest: as many of them as its columns allow."""

from dataclasses import replace

import polars as pl

from whyforget.caps.exam_edits import scopes_of, with_scopes, without_scopes
from whyforget.model.errors import Notice, UnusableLogError
from whyforget.model.exam import Exam
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read.files import File
from whyforget.read.grid import Grid
from whyforget.read.usage import (
    gives,
    log_fingerprint,
    questions_of,
    read_messages,
    read_retrieval_log,
    usage_grid,
    with_searches,
    with_usage,
)


def with_log(store: Store, file: File, options: ReadOptions) -> Store:
    grid = usage_grid(file, options)
    if grid is None or (kind := gives(grid, store)) == "uses":
        return with_usage(store, file, options, grid)
    store = replace(store, searches=None, fingerprint=log_fingerprint(store, file, options))
    if kind == "questions":
        exam, notices = read_retrieval_log(file, options)
        return _with_questions(store, fitted(exam, store), notices)
    hits, notices = _estimated(store, grid, options)
    if hits["at"].has_nulls():
        return _with_questions(store, questions_of(hits, file.name), notices)
    return with_searches(replace(store, notices=store.notices + notices), hits)


def log_options(options: ReadOptions) -> ReadOptions:
    """Those of a store's options that hold for its log too."""
    return ReadOptions(**options.model_dump(include={"date_order", "decimal", "skip_bad_rows", "top"}))


def questions_in(store: Store, file: File, options: ReadOptions) -> tuple[Exam, tuple[Notice, ...]]:
    """A log as an exam, with its evidence estimated if it names none."""
    grid = usage_grid(file, options)
    if grid is None or gives(grid, store) != "messages":
        return read_retrieval_log(file, options)
    hits, notices = _estimated(store, grid, options)
    return questions_of(hits, file.name), notices


def fitted(exam: Exam, store: Store) -> Exam:
    """A log's questions, with this store's scopes."""
    if len(store.scopes) > 1:
        return with_scopes(exam, scopes_of(exam, store, None))
    return without_scopes(exam) if list(store.scopes) == [""] else exam


def _with_questions(store: Store, exam: Exam, notices: tuple[Notice, ...]) -> Store:
    asked = count(len(exam.questions), "question")
    role = (
        "They are the exam, unless you name another."
        if store.exam is None
        else "The store's own exam stands."
    )
    message = f"The log has no times, so it gives no uses and no backtest, only {asked}."
    notices = (*store.notices, Notice("log-without-times", f"{message} {role}"), *notices)
    return replace(store, exam=store.exam or exam, asked=exam, notices=notices)


def _estimated(store: Store, grid: Grid, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    from whyforget.caps.estimate import estimate

    messages, notices = read_messages(grid, store, options)
    hits = estimate(store, messages, options.top or 1)
    if hits.is_empty():
        problem = "the log has no memory ids, and no message has a good hit among the memories of its time"
        raise UnusableLogError(grid.file, problem, "Check that its users and times are those of this store")
    found = hits["search"].n_unique()
    strangers = messages.filter(~pl.col("scope").is_in(list(store.scopes)).fill_null(False)).height
    message = (
        "The log names no memories, so its evidence is estimated by word search:"
        f" a hit for {found:,} of {count(messages.height, 'message')}."
    )
    if weak := messages.height - found - strangers:
        message += f" Left out {weak:,} with no good hit."
    if strangers:
        message += f" Left out {strangers:,} of no user in this store."
    return hits, (*notices, Notice("estimated-log", f"{message} Estimated uses are never saved or synced."))
