"""mem0's history, which adds deletions and earlier wordings to a live store."""

import hashlib
from collections.abc import Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from whyforget.formats.combine import combine
from whyforget.formats.registry import store_from
from whyforget.formats.systems import mem0
from whyforget.formats.text.file import File
from whyforget.formats.writing import records_jsonl
from whyforget.model.errors import InputError, NotAStoreError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.sources.live.points import sqlite_file

FILE = "history.db"


class History(Protocol):
    def copy(self) -> File:
        """Taken by SQLite, so whole even while the agent writes."""


@dataclass(frozen=True)
class HistoryFile:
    path: Path

    def copy(self) -> File:
        with sqlite_file(self.path) as database:
            return File(str(self.path), database.serialize())


@dataclass(frozen=True)
class OpenHistory:
    manager: Any = field(repr=False)
    """A `Memory`'s `db`."""

    def copy(self) -> File:
        with self.manager._lock:
            return File(str(self.manager.db_path), self.manager.connection.serialize())


def with_history(store: Store, file: File, listed: Set[str], options: ReadOptions) -> Store:
    """Collections may share a history, so of the memories that are absent only deleted ones count.

    `listed` are the ids in the collection, those of skipped records too.
    """
    options = options.model_copy(update={"map": {}})
    try:
        history = store_from(mem0.HISTORY.read(file, options), file.name, mem0.HISTORY.name, options)
    except NotAStoreError:  # nothing has been logged
        return store
    except InputError:
        message = f"{file.name} was not used: no history can be read in it."
        return replace(store, notices=(*store.notices, Notice("other-history", message)))
    assert store.marks is not None
    is_present = pl.col("id").is_in(store.records["id"].implode())
    is_deleted = pl.col("deleted_at").is_not_null() | pl.col("retired_as").is_not_null()
    if history.records.filter(is_present).is_empty():
        message = f"{file.name} was not used: it tells of none of these memories."
        return replace(store, notices=(*store.notices, Notice("other-history", message)))
    known = history.records.filter(is_present | ~pl.col("id").is_in(list(listed)))
    kept = known.filter(is_present | is_deleted)
    digest = hashlib.sha256(records_jsonl(history)).hexdigest()
    both = combine([store, replace(history, records=kept, fingerprint=digest)], store.name)
    notices = both.notices
    if absent := len(known) - len(kept):
        message = (
            f"Left out: {count(absent, 'memory')} that {file.name} tells of, neither deleted nor in this"
            " collection. Another collection may share the history."
        )
        notices += (Notice("only-in-history", message),)
    rows = {id: row for row, id in enumerate(store.records["id"])}
    places, hidden = [rows.get(id) for id in both.records["id"]], store.marks.hidden.to_list()
    marks = replace(
        store.marks,
        hidden=pl.Series([row is not None and hidden[row] for row in places], dtype=pl.Boolean),
        handles=[None if row is None else store.marks.handles[row] for row in places],
    )
    return replace(both, marks=marks, notices=notices, dated=store.dated)
