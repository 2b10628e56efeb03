"""A retrieval log: each question, and the memories that reached its prompt. It becomes an exam."""

from itertools import islice

import polars as pl

from whyforget.formats.logs import (
    FETCHED_IDS,
    HIT_SCOPES,
    ONE_ID,
    QUESTION_NAMES,
    REQUEST_NAMES,
    SCOPE_NAMES,
    SEVERAL_IDS,
    listed_ids,
    listed_scopes,
    log_column,
    log_grid,
)
from whyforget.formats.text.file import File
from whyforget.formats.text.headers import header_key
from whyforget.model.errors import InputError, Notice, UnusableLogError
from whyforget.model.events import ESTIMATED
from whyforget.model.exam import OMITS_THE_FORGOTTEN, Exam, Question
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count

_NAMES = {
    "text": QUESTION_NAMES,
    "ids": (*SEVERAL_IDS, *ONE_ID[:-1]),
    "scope": SCOPE_NAMES,
    "request": REQUEST_NAMES,
    "fetched": FETCHED_IDS,
    "scopes": HIT_SCOPES,
}
_MEND = "Give each row a question, its memory_ids and, with several users, a scope column"


def read_retrieval_log(file: File, options: ReadOptions | None = None) -> tuple[Exam, tuple[Notice, ...]]:
    """Each question needs every memory that reached its prompt, or the first `top`, and is not critical."""
    known = [*(name for names in _NAMES.values() for name in names), "id"]
    options = options or ReadOptions()
    if not file.data.strip():
        raise UnusableLogError(file.name, "the log is empty", "Let the agent search first")
    grid = log_grid(file, options, known, _MEND)
    text, ids, scope, request, fetched, scopes = (log_column(grid, names) for names in _NAMES.values())
    ids = ids or log_column(grid, ["id"])
    if text is None or ids is None:
        missing = "memory ids" if text else "question"
        raise InputError(grid.file, f"the log has no column for the {missing}", _MEND)
    # With a row for each memory, the rows of one question make one sample and not several.
    row_per_memory = header_key(ids) in map(header_key, ONE_ID)
    asked: dict[tuple[str | None, str, object], list[str]] = {}
    for index, row in enumerate(grid.cells.iter_rows(named=True)):
        words, found = (row[text] or "").strip(), listed_ids(row[ids] or "", grid.place(index))
        if fetched and row[fetched] and not words:
            continue
        if found and not words:
            raise InputError(grid.place(index), "the row has no question", _MEND)
        whose = (row[scope] or "").strip() or None if scope else None
        occasion = (row[request] if request else None) or (None if row_per_memory else index)
        if not (scopes and row[scopes]):
            asked.setdefault((whose, words, occasion), []).extend(found)
            continue
        # A question has one user, so a search across several is a question for each.
        for id, owner in islice(zip(found, listed_scopes(row[scopes]), strict=False), options.top):
            asked.setdefault((owner, words, occasion), []).append(id)
    questions = [
        Question(
            id=f"log-{n}",
            scope=whose,
            text=words,
            needs=tuple((id,) for id in list(dict.fromkeys(found))[: options.top]),
            critical=False,
        )
        for n, ((whose, words, _), found) in enumerate(asked.items(), start=1)
        if found
    ]
    if not questions:
        raise UnusableLogError(grid.file, "no question in the log recalled a memory", _MEND)
    notices = [*grid.notices, Notice("log-omits-forgotten", OMITS_THE_FORGOTTEN)]
    if empty := len(asked) - len(questions):
        notices.append(
            Notice("nothing-recalled", f"Left out {count(empty, 'question')} that recalled nothing.")
        )
    return Exam.model_validate({"questions": questions, "name": file.name}), tuple(notices)


def questions_of(hits: pl.DataFrame, name: str) -> Exam:
    """A question for each search and user among rows of `SEARCH`. An estimated one says so in its id."""
    searches = hits.group_by("search", "scope", maintain_order=True).agg(
        pl.col("question", "estimated").first(), pl.col("id").unique(maintain_order=True)
    )
    questions = [
        Question(
            id=f"{ESTIMATED if estimated else 'log'}-{n}",
            scope=scope or None,
            text=text,
            needs=tuple((id,) for id in ids),
            critical=False,
        )
        for n, (_, scope, text, estimated, ids) in enumerate(searches.iter_rows(), start=1)
    ]
    return Exam.model_validate({"questions": questions, "name": name})
