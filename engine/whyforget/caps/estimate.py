"""Turns a log into questions and uses. Where it names no memory, a word search estimates one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import polars as pl

from whyforget.caps.exam_edits import scopes_of, with_scopes, without_scopes
from whyforget.model.errors import Notice, UnusableLogError
from whyforget.model.exam import Exam
from whyforget.model.record import SEARCH
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read.logs import Log
from whyforget.read.usage import logged_messages, logged_questions, questions_of, with_searches, with_usage
from whyforget.recall.lexical import LexicalIndex

SLACK = timedelta(hours=1)
"""A memory dated this shortly before a message may have been made from it: clocks and batches differ."""
_PAIRS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Correction:
    """The memory that a message really needed, or None. Naming the estimate confirms it."""

    scope: str
    at: datetime
    question: str
    id: str | None


def estimate(store: Store, messages: pl.DataFrame, top: int) -> pl.DataFrame:
    """The `SEARCH` rows of each message's best good hits, among its user's memories of that time."""
    memories = _with_spans(store.records).partition_by("scope", as_dict=True)
    found = [SEARCH.to_frame()]
    for scope, asked in messages.partition_by("scope", as_dict=True).items():
        if (theirs := memories.get(scope)) is None:
            continue
        index = LexicalIndex(theirs["content"])
        for batch in asked.iter_slices(max(1, _PAIRS_AT_ONCE // theirs.height)):
            found.append(_hits(batch, theirs, index, top))
    return pl.concat(found)


def _with_spans(records: pl.DataFrame) -> pl.DataFrame:
    """Each memory with when it was surely there, and when it ended. What ended on no date is left out."""
    successors = records.select("scope", superseded_by="id", succeeded="created_at")
    created = pl.col("created_at")
    is_a_bare_date = created == created.dt.truncate("1d")
    return (
        records.join(successors, ["scope", "superseded_by"], "left", maintain_order="left")
        .with_columns(
            since=created + pl.when(is_a_bare_date).then(timedelta(days=1)).otherwise(SLACK),
            until=pl.min_horizontal("deleted_at", "expires_at", pl.coalesce("invalid_at", "succeeded")),
        )
        .filter(pl.col("until").is_not_null() | pl.coalesce("retired_as", "superseded_by").is_null())
        .select("scope", "id", "content", "derived_from", "since", "until", "created_at")
    )


def _hits(asked: pl.DataFrame, memories: pl.DataFrame, index: LexicalIndex, top: int) -> pl.DataFrame:
    at, shared = pl.col("at"), pl.col("shared")
    good = index.matches(asked["question"]).filter((shared >= 2) | (3 * shared >= pl.col("terms")))
    pairs = good.hstack(asked[good["asked"]]).hstack(memories.drop("scope")[good["text"]])
    # Where no dates say which came first, only a question is sure not to be the memory's source.
    came_first = (pl.col("since") <= at).fill_null(pl.col("asks") & (pl.col("content") != pl.col("question")))
    is_made_from_it = pl.col("derived_from").list.contains(pl.col("turn")).fill_null(False)
    stands = pl.col("until").is_null() | (at < pl.col("until"))
    return (
        pairs.filter(came_first, stands, ~is_made_from_it)
        .sort(
            "search", "relevance", "created_at", "id", descending=[False, True, True, False], nulls_last=True
        )
        .filter(pl.int_range(pl.len()).over("search") < top)
        .with_columns(hidden=False, estimated=True)
        .select(list(SEARCH))
        .cast(SEARCH)
    )


def corrected(store: Store, corrections: Sequence[Correction]) -> Store:
    """The store with these messages' estimated hits, and their uses, replaced."""
    if store.searches is None or not corrections:
        return store
    message = ["scope", "at", "question"]
    schema = {name: SEARCH[name] for name in (*message, "id")}
    given = pl.DataFrame([vars(each) for each in corrections], schema).unique(message, keep="last")
    first = store.searches.filter("estimated").unique("search", keep="first", maintain_order=True)
    judged = first.join(given, message, suffix="_right").filter(pl.col("id").ne_missing(pl.col("id_right")))
    if judged.is_empty():
        return store
    mended = judged.with_columns(id="id_right").drop("id_right").drop_nulls("id")
    hits = pl.concat([store.searches.join(judged, "search", "anti", maintain_order="left"), mended])
    fingerprint = hashlib.sha256(f"{store.fingerprint}\0{corrections!r}".encode()).hexdigest()
    return with_searches(replace(store.without_estimates(), fingerprint=fingerprint), hits)


def with_log(store: Store, log: Log) -> Store:
    if (kind := log.gives(store)) == "uses":
        return with_usage(store, log)
    store = replace(store, searches=None, fingerprint=log.fingerprint_with(store))
    if kind == "questions":
        exam, notices = logged_questions(log.matched(store, log.options.top))
        if len(store.scopes) > 1:
            exam = with_scopes(exam, scopes_of(exam, store))
        return _with_questions(store, without_scopes(exam) if list(store.scopes) == [""] else exam, notices)
    hits, notices = _estimated(store, log)
    if hits["at"].has_nulls():
        return _with_questions(store, questions_of(hits, log.file.name), notices)
    return with_searches(replace(store, notices=store.notices + notices), hits)


def questions_in(store: Store, log: Log) -> tuple[Exam, tuple[Notice, ...]]:
    """A log as an exam, with its evidence estimated if it names none."""
    if log.gives(store) != "messages":
        return logged_questions(log.matched(store, log.options.top))
    hits, notices = _estimated(store, log)
    return questions_of(hits, log.file.name), notices


def _with_questions(store: Store, exam: Exam, notices: tuple[Notice, ...]) -> Store:
    asked = count(len(exam.questions), "question")
    role = "The store's own exam stands." if store.exam else "They are the exam, unless you name another."
    message = f"The log has no times, so it gives no uses and no backtest, only {asked}."
    notices = (*store.notices, Notice("log-without-times", f"{message} {role}"), *notices)
    return replace(store, exam=store.exam or exam, asked=exam, notices=notices)


def _estimated(store: Store, log: Log) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    messages, notices = logged_messages(log, store)
    hits = estimate(store, messages, log.options.top or 1)
    if hits.is_empty():
        problem = "the log has no memory ids, and no message has a good hit among the memories of its time"
        mend = "Check that its users and times are those of this store"
        raise UnusableLogError(log.file.name, problem, mend)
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
