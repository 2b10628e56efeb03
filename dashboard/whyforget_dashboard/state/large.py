"""A store too large for memory: a summary of all its users, and a study of one when it is asked for."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from threading import Lock

import polars as pl
from cachetools import LRUCache

from whyforget.cluster.reader import StoreReader, is_large
from whyforget.model.errors import InputError, Progress
from whyforget.model.memo import memo_for
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store
from whyforget.read.pieces import CannotSplitError
from whyforget.sources.opening import load_exam
from whyforget.sources.source import Source
from whyforget.study import Study

_STUDIES_HELD = 8


@dataclass(frozen=True, eq=False)
class LargeStore:
    outline: Study
    """Its store knows every user and the dates, but ranks nobody."""
    users: pl.DataFrame
    """The largest first: each `scope`, its `memories`, and when it was `last_active`."""
    _reader: StoreReader
    _studies: LRUCache[str, Study] = field(default_factory=lambda: LRUCache(_STUDIES_HELD))
    _lock: Lock = field(default_factory=Lock)

    @classmethod
    def open(
        cls,
        source: Source,
        options: ReadOptions,
        log: str | Upload | None,
        exam: str | None,
        progress: Progress,
    ) -> "LargeStore | None":
        """None for a store that is to be read whole."""

        def never() -> Store:
            mend = "Choose a user, or run the command that Every user shows"
            raise InputError(source.names()[0], "this needs every user, and they are too many to hold", mend)

        reader = StoreReader(source, options, log, never)
        if not is_large(reader.extent):
            return None
        asked = None if exam is None else load_exam(exam, options)
        try:
            store = reader.user(None, asked, progress)
        except CannotSplitError as why:
            if reader.extent.is_refused:
                reader.whole(why=why)  # which says why it cannot be
            return None
        outline = Study(
            store=store,
            policy=Policy(),
            exam=asked or store.exam,
            exam_file=exam,
            source=source,
            options=options,
            log=log,
            memo=memo_for(store),
        )
        assert reader.index is not None
        sizes = pl.DataFrame({"scope": list(store.scopes), "memories": list(store.scopes.values())})
        users = sizes.join(reader.index.users["scope", "last_active"], "scope", maintain_order="left")
        return cls(outline, users.sort("memories", descending=True, maintain_order=True), reader)

    def study(self, scope: str, waiting: Callable[[], AbstractContextManager[object]]) -> Study:
        """`waiting` is entered while the user is read."""
        with self._lock:
            if scope not in self._studies:
                with waiting():
                    store = self._reader.read(scope, self.outline.exam)
                store.one_scope(scope)  # they may have gone since
                self._studies[scope] = replace(self.outline, store=store, scope=scope, memo=memo_for(store))
            return self._studies[scope]
