"""What every kind of source provides."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import ClassVar

import polars as pl

from whyforget.history.exports import Export, exports_from
from whyforget.model.enforcement import Setup
from whyforget.model.errors import EmptyStoreError, Notice, Progress
from whyforget.model.policy import Policy
from whyforget.model.record import IDENTITY, RECORD
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read.combine import as_one
from whyforget.read.pieces import CannotSplitError, Extent, Pieces


def empty_store(name: str) -> Store:
    return Store(name=name, format="jsonl", records=RECORD.to_frame(), fingerprint=sha256().hexdigest())


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    is_bundled: ClassVar[bool] = False
    """It is a sample, and holds nobody's real data."""
    notices: tuple[Notice, ...] = ()
    """What else its name could have meant."""
    may_be_empty: bool = False
    """An earlier export is known, so finding no memory is a loss and not an error."""

    @property
    def can_mark(self) -> bool:
        """It is a live store, in which a cap can be put into effect."""
        return False

    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """As a command line would give it."""

    @abstractmethod
    def read(self, progress: Progress | None = None) -> Store:
        """Exactly as the source gives it: nothing is inferred, and nothing is written."""

    def read_or_empty(self, progress: Progress | None = None) -> Store:
        try:
            return self.read(progress)
        except EmptyStoreError:
            return self.emptied()

    def emptied(self) -> Store:
        return empty_store(self.names()[0])

    def version(self) -> Hashable:
        """Equal for two sources only if one reading serves both."""
        return self.names()

    def key(self) -> Hashable:
        """As `version`, but it also changes with whatever the workspace adds."""
        return self.version()

    def with_record(self, store: Store) -> Store:
        """What was read, with what the workspace adds to it."""
        return store

    def remembered_log(self) -> Setup:
        """The log that goes with the store when none is named."""
        return Setup()

    def extent(self) -> Extent:
        return Extent()

    def pieces(self, earlier: Pieces | None = None) -> AbstractContextManager[Pieces]:
        """For reading some rows without the rest. Those opened `earlier` may serve again."""
        raise CannotSplitError("it is not Parquet, JSON Lines or a SQL table")

    def may_bring_exam(self) -> bool:
        return True

    def may_bring_log(self) -> bool:
        return True

    def exports(self) -> list[Export]:
        """The store as it was on each known date, oldest first. Never empty."""
        return exports_from([self.read_or_empty()])

    def policy(self) -> Policy | None:
        """The policy that is saved with the store, or that a sample brings."""
        return None


@dataclass(frozen=True)
class Together(Source):
    """Several sources. The parts of one export load as one store; of several exports, the newest does."""

    parts: tuple[Source, ...]
    ordered: bool = False
    """The exports among them are oldest first."""
    _stores: list[Store] = field(default_factory=list, init=False, repr=False, compare=False)

    def names(self) -> tuple[str, ...]:
        return tuple(name for part in self.parts for name in part.names())

    def read(self, progress: Progress | None = None) -> Store:
        self._stores[:] = [part.read_or_empty(progress) for part in self.parts]
        if not any(self._stores):
            return self.parts[0].read(progress)
        *earlier, newest = self.exports()
        if not earlier:
            return as_one([store for store in self._stores if store])
        users = frozenset(scope for export in earlier for scope in export.store.scopes if scope)
        notices = (*newest.store.notices, *_of_earlier(earlier, newest))
        return replace(newest.store, notices=notices, known_users=users)

    def version(self) -> Hashable:
        return self.ordered, *(part.version() for part in self.parts)

    def extent(self) -> Extent:
        return Extent(file_bytes=sum(part.extent().file_bytes for part in self.parts))

    def may_bring_exam(self) -> bool:
        return any(part.may_bring_exam() for part in self.parts)

    def may_bring_log(self) -> bool:
        return any(part.may_bring_log() for part in self.parts)

    def exports(self) -> list[Export]:
        return exports_from(
            self._stores or [part.read_or_empty() for part in self.parts], ordered=self.ordered
        )


def _of_earlier(earlier: list[Export], newest: Export) -> list[Notice]:
    ids = pl.concat(export.present.select(IDENTITY) for export in earlier).unique()
    only = ids.join(newest.present, on=IDENTITY, how="anti").height
    message = (
        f"The store is the newest of {len(earlier) + 1} exports, that of {newest.when}."
        f" {count(only, 'memory is', 'memories are')} only in an earlier one."
    )
    notices = [Notice("earlier-exports", message)]
    if doubt := next((export.doubt for export in (newest, *earlier) if export.doubt), None):
        mend = "Name them oldest first with `in_order=True`, or give their dates with `dated`."
        notices.append(Notice("order-in-doubt", f"The order of the exports is a guess: {doubt}. {mend}"))
    return notices


@dataclass(frozen=True)
class Loaded(Source):
    """A store that a program has already read or made."""

    store: Store

    def names(self) -> tuple[str, ...]:
        return (self.store.name,)

    def policy(self) -> Policy | None:
        return self.store.policy

    def read(self, progress: Progress | None = None) -> Store:
        return self.store
