"""Reading a source whole, for one user, or onto a cluster."""

import os
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from threading import RLock

from cachetools import LRUCache

from whyforget.cluster.index import Index
from whyforget.cluster.partitions import Partitions, read_partitions
from whyforget.cluster.wanted import Wanted
from whyforget.cluster.workers import Workers
from whyforget.model.errors import InputError, Progress, UnusableLogError
from whyforget.model.exam import Exam
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Part, Store
from whyforget.read.files import MEGABYTE, TooLargeError
from whyforget.read.logs import Log, read_log
from whyforget.read.pieces import PIECE_BYTES, CannotSplitError, Extent
from whyforget.sources.files import Files
from whyforget.sources.live.live import Live
from whyforget.sources.opening import check_files, completed, load_exam, read_source, with_remembered_searches
from whyforget.sources.source import Source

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


def _unplaced_ids(exam: Exam | None) -> frozenset[str]:
    """Those of questions with no scope, which are placed by whose ids they name."""
    return frozenset(id for each in (exam.questions if exam else ()) if each.scope is None for id in each.ids)


@dataclass(eq=False)
class StoreReader:
    """Reads no more of a source than is needed, and keeps the last few users."""

    source: Source
    options: ReadOptions
    log: str | Path | Upload | None = None
    instead_of_whole: Callable[[], Store] | None = None
    """For a caller that must never read it all."""
    index: Index | None = None
    """Once a `user` has been read."""
    _whole: Store | None = None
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

    def user(self, scope: str | None, exam: Exam | None, progress: Progress | None = None) -> Store:
        """With None, nobody's records but those that the log and the exam name."""
        with self._lock:
            asked = self._asked | _unplaced_ids(exam)
            if scope in self._held and asked == self._asked:
                return self._held[scope]
            with self.source.pieces(self.index.pieces if self.index else None) as pieces:
                if self.index is None or (self.index.pieces.stamp, self._asked) != (pieces.stamp, asked):
                    for option in ("group_namespaces", "skip_bad_rows"):
                        if getattr(self.options, option):
                            raise CannotSplitError(f"`{option}` needs every row")
                    self.index = Index(pieces, self._wanted(asked), self.extent.memories, progress)
                    self._asked = asked
                    self._held.clear()
                given = self.index.read(pieces, scope)
            store, part = self._completed(given), Part(given, partial(self._holding, scope, asked))
            self._held[scope] = store if scope is None else store.as_part(part)
            return self._held[scope]

    def on_cluster(self, workers: Workers, scope: str | None, exam: Exam | None) -> Partitions:
        """The outline has all the records of a `scope`."""
        wanted = self._wanted(_unplaced_ids(exam), scope)
        if not isinstance(self.source, Files):
            raise CannotSplitError("the store is not one file or one folder of parts")
        if self.options.group_namespaces:
            raise CannotSplitError("`group_namespaces` needs every user at once")
        pieces = self.source.cut(PIECE_BYTES, partial(workers.run, doing="Measuring the files"))
        partitions = read_partitions(workers, pieces, wanted)
        return replace(partitions, outline=self._completed(partitions.outline))

    def _holding(
        self, user: str | None, asked: frozenset[str], store: Store, scope: str | None, exam: Exam | None
    ) -> Store:
        """`store` was read for this `user`, with other users' records of the ids that were `asked` for."""
        if scope == user and _unplaced_ids(exam) <= asked:
            return store
        if scope is not None:
            store.one_scope(scope)
            if is_large(self.extent):  # else a program that asks for a second user may well ask for them all
                return self.read(scope, exam)
        return self.instead_of_whole() if self.instead_of_whole else self.whole()

    @cached_property
    def _log(self) -> Log | None:
        return None if self.log is None else read_log(self.log, self.options)

    def _wanted(self, asked: frozenset[str], scope: str | None = None) -> Wanted:
        self._check_log(None)
        return Wanted.by(self._log, asked, scope)

    def _completed(self, outline: Store) -> Store:
        self._check_log(outline)  # again, since the log's ids may only number its own rows
        return completed(self.source, outline, self.options, self.log)

    def _check_log(self, store: Store | None) -> None:
        if self._log and self._log.gives(store) == "messages":
            raise CannotSplitError(
                "the log names no memories, so each message must be searched for among its user's"
            )
        if self._log and not self._log.goes_by_ids(store):
            raise CannotSplitError("the log names memories by their text or lines, which must be looked for")


@dataclass(frozen=True)
class Opened:
    """A store with its exam, and where both came from. These are fields of a `Study`."""

    store: Store
    exam: Exam | None
    exam_file: str | None
    source: Source
    version: Hashable
    options: ReadOptions
    log: str | Upload | None
    uses_only: bool = False


def open_store(
    source: Source,
    options: ReadOptions,
    log: str | Path | Upload | None,
    exam: str | Path | Exam | None,
    scope: str | None,
    progress: Progress | None,
) -> Opened:
    """With no `log`, the one that the store's name remembers is used, as long as it can be."""
    setup, version = source.remembered_log(), source.key()
    if log is None and setup.log and isinstance(source, Live):
        try:
            opened = open_store(source, options, setup.log, exam, scope, progress)
            return replace(opened, uses_only=setup.uses_only)
        except UnusableLogError as error:
            return open_store(source.without_log(error), options, None, exam, scope, progress)
    check_files(exam, log)
    with ThreadPoolExecutor(1) as aside:  # a large exam is read while the store is
        asked = aside.submit(lambda: exam if isinstance(exam, Exam | None) else load_exam(exam, options))
        # Which of other users' records an exam needs is known only once it is read.
        store = StoreReader(source, options, log).read(
            scope, None if scope is None else asked.result(), progress
        )
    return Opened(
        store=with_remembered_searches(store, setup) if log is None else store,
        exam=store.exam if exam is None else asked.result(),
        exam_file=None if isinstance(exam, Exam | None) else str(exam),
        source=source,
        version=version,
        options=options,
        log=str(log) if isinstance(log, Path) else log,
    )
