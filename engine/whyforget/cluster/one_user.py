"""A store that is read one user at a time."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import RLock

import polars as pl
from cachetools import LRUCache

from whyforget.cluster.wanted import Wanted, check_names_memories
from whyforget.model.errors import InputError, Progress
from whyforget.model.exam import Exam
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Part, Store, unplaced_ids
from whyforget.read.files import MEGABYTE, TooLargeError
from whyforget.read.logs import Log, read_log
from whyforget.read.pieces import CannotSplitError
from whyforget.sources.opening import read_source, with_signals
from whyforget.sources.source import Source
from whyforget.sources.users.index import Index, index_of
from whyforget.sources.users.tables import Extent, Tables

LARGE_VARIABLE = "WHYFORGET_LARGE_STORE"
LARGE = 2_000_000
"""Memories. More take some 2 GB, and half a minute to read."""
_QUICK_MEMORIES, _QUICK_BYTES = 200_000, 50 * MEGABYTE
_USERS_HELD = 8


def is_large(extent: Extent) -> bool:
    written = os.environ.get(LARGE_VARIABLE) or str(LARGE)
    if not (written.isascii() and written.isdigit()):
        raise InputError(LARGE_VARIABLE, f"{written!r} is not a number of memories", "Write it as 500000")
    return extent.is_refused or extent.memories > int(written)


def is_quickly_read(source: Source) -> bool:
    extent = source.extent()
    return extent.memories <= _QUICK_MEMORIES and extent.file_bytes <= _QUICK_BYTES and not is_large(extent)


@dataclass(eq=False)
class UserReader:
    """Reads a source for one user where it can, else whole, and keeps the last few users."""

    source: Source
    options: ReadOptions
    log: str | Path | Upload | None = None
    instead_of_whole: Callable[[], Store] | None = None
    """For a caller that must never read it all."""
    _whole: Store | None = None
    _tables: Tables | None = None
    _index: Index | None = None
    _asked: frozenset[str] = frozenset()
    _held: LRUCache[str | None, Store] = field(default_factory=lambda: LRUCache(_USERS_HELD))
    _lock: RLock = field(default_factory=RLock)

    @cached_property
    def extent(self) -> Extent:
        return self.source.extent()

    def read(self, scope: str | None, exam: Exam | None, progress: Progress | None = None) -> Store:
        """Only this user's part where that saves work, and gives the answers that the whole would."""
        if scope is not None and (self.extent.has_columns or is_large(self.extent)):
            try:
                return self.user(scope, exam, progress)
            except CannotSplitError as why:
                return self.whole(progress, why)
            except InputError:
                # The other rows may settle a doubt, and where they do not, the whole has the same fault.
                if is_large(self.extent):
                    raise
        return self.whole(progress)

    def whole(self, progress: Progress | None = None, why: CannotSplitError | None = None) -> Store:
        with self._lock:
            try:
                if self._whole is None:
                    self._whole = read_source(self.source, self.options, self.log, progress)
            except TooLargeError as error:
                raise (error.not_by_user(str(why)) if why else error) from None
            return self._whole

    def _on_demand(self, scope: str | None, exam: Exam | None) -> Store:
        """A program that asks for a second user may well ask for them all."""
        if scope is not None and is_large(self.extent):
            return self.read(scope, exam)
        return self.instead_of_whole() if self.instead_of_whole else self.whole()

    def last_active(self) -> pl.DataFrame:
        """Of each `scope`, once a `user` has been read."""
        assert self._index is not None
        return self._index.users.select("scope", "last_active")

    def user(self, scope: str | None, exam: Exam | None, progress: Progress | None = None) -> Store:
        """With None, nobody's records but those that the log and the exam name."""
        with self._lock:
            held = self._held.get(scope)
            if held is not None and unplaced_ids(exam) <= self._asked:
                return held
            with self.source.tables(self._tables) as tables:
                given = self._fresh_index(tables, exam, progress).read(tables, scope)
            check_names_memories(self._log, given)
            noted = replace(given, notices=given.notices + self.source.notices)
            store = with_signals(self.source.with_record(noted), self.options, self.log)
            part = None if scope is None else Part(scope, self._asked, given, self._on_demand)
            self._held[scope] = store.as_part(part) if part else store
            return self._held[scope]

    @cached_property
    def _log(self) -> Log | None:
        return None if self.log is None else read_log(self.log, self.options)

    def _fresh_index(self, tables: Tables, exam: Exam | None, progress: Progress | None) -> Index:
        asked = self._asked | unplaced_ids(exam)
        if self._index is None or (self._index.stamp, self._asked) != (tables.stamp, asked):
            for option in ("group_namespaces", "skip_bad_rows"):
                if getattr(self.options, option):
                    raise CannotSplitError(f"`{option}` needs every row")
            wanted = Wanted.by(self._log, asked)
            also = None if wanted.keys.is_empty() else wanted.among
            self._index = index_of(tables, also, self.extent.memories, progress)
            self._tables, self._asked = tables, asked
            self._held.clear()
        return self._index
