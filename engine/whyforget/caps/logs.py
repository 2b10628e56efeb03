"""One log gives uses, questions and the backtest: as many of them as its columns allow."""

from dataclasses import replace

import polars as pl

from whyforget.caps.estimate import estimate
from whyforget.caps.exam_edits import scopes_of, with_scopes, without_scopes
from whyforget.model.errors import Notice, UnusableLogError
from whyforget.model.exam import Exam
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read.logs import Log
from whyforget.read.usage import logged_messages, logged_questions, questions_of, with_searches, with_usage


def with_log(store: Store, log: Log) -> Store:
    if (kind := log.gives(store)) == "uses":
        return with_usage(store, log)
    store = replace(store, searches=None, fingerprint=log.fingerprint_with(store))
    if kind == "questions":
        exam, notices = logged_questions(log)
        return _with_questions(store, _with_store_scopes(exam, store), notices)
    hits, notices = _estimated(store, log)
    if hits["at"].has_nulls():
        return _with_questions(store, questions_of(hits, log.file.name), notices)
    return with_searches(replace(store, notices=store.notices + notices), hits)


def questions_in(store: Store, log: Log) -> tuple[Exam, tuple[Notice, ...]]:
    """A log as an exam, with its evidence estimated if it names none."""
    if log.gives(store) != "messages":
        return logged_questions(log)
    hits, notices = _estimated(store, log)
    return questions_of(hits, log.file.name), notices


def _with_store_scopes(exam: Exam, store: Store) -> Exam:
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


def _estimated(store: Store, log: Log) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    messages, notices = logged_messages(log, store)
    hits = estimate(store, messages, log.options.top or 1)
    if hits.is_empty():
        problem = "the log has no memory ids, and no message has a good hit among the memories of its time"
        raise UnusableLogError(
            log.file.name, problem, "Check that its users and times are those of this store"
        )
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
