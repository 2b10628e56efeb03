"""What every live store provides."""

import hashlib
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

import polars as pl

from whyforget.model.enforcement import Enforcement, Setup
from whyforget.model.errors import InputError, Notice
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD, TIME, Marks
from whyforget.model.store import Store
from whyforget.model.text import shorten
from whyforget.model.times import ExportDate
from whyforget.read.registry import store_from
from whyforget.read.rows import Rows
from whyforget.read.values import YEAR_LAST, Spelling, read_column
from whyforget.read.writing import records_jsonl
from whyforget.sources.saved import Saved
from whyforget.sources.source import Source

_MARK_BATCH = 250
"""The agent's writes may wait for one such batch."""
_DOUBTS = ((TIME, YEAR_LAST), (pl.Int64, r"^\D*\d{1,3}[.,]\d{3}\s*$"))
"""Dates such as 03/04/2026 and counts such as 1.000, which only other rows or an option can settle."""


def batches(size: int) -> Iterator[range]:
    return (range(size)[start : start + _MARK_BATCH] for start in range(0, size, _MARK_BATCH))


def without_doubtful(rows: Rows, options: ReadOptions) -> Rows:
    """Skip the rows whose doubt nothing settles. If most rows are written so, the reading stops to ask."""
    faults: dict[int, InputError] = {}
    for kind, pattern in _DOUBTS:
        alike = tuple(each for each in rows.cells.select(pl.col(pl.String)) if RECORD.get(each.name) == kind)
        for cells in alike:
            if not 0 < len(doubtful := cells.str.contains(pattern).arg_true()) <= len(cells) / 2:
                continue
            label = rows.labels.get(cells.name, cells.name)
            try:
                read_column(cells.name, cells, Spelling(options, label, rows.place, alike))
            except InputError as error:
                for index in doubtful:
                    problem = f"{label} {shorten(cells[index], 40)!r} can be read in two ways. {error.mend}"
                    faults[index] = InputError(rows.place(index), problem, error.mend)
    return rows.without(faults, skip=True)


@dataclass(frozen=True, kw_only=True)
class Live(Source):
    """A store in use. `read` lists all in a stable order, with `Store.marks`, and leaves no change or lock.

    A record that cannot be read is left out with a notice, unless none can be. A store with no memories
    raises `EmptyStoreError`. `names` and every message hold no password.
    """

    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    record: Saved | None = field(default=None, compare=False)
    """Its name in the workspace, if it has one."""
    enforcement: Enforcement | None = field(default=None, compare=False)
    """What that name remembered just before the store was read."""
    skips_log: bool = False

    @property
    def can_mark(self) -> bool:
        return True

    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    @abstractmethod
    def place(self) -> str:
        """The same for every way of naming this store: its full path or address, and its collection."""

    @property
    @abstractmethod
    def address(self) -> str | None:
        """The STORE that, with `options`, reaches it again from any folder. It holds no password or key.

        None for a store that is only in memory.
        """

    @abstractmethod
    def marked(self) -> Sequence[Any]:
        """The handles of every record that bears the mark, even one that `read` cannot understand."""

    @abstractmethod
    def mark(self, handles: Sequence[Any], hidden: bool) -> Iterator[Sequence[int]]:
        """Set or remove the mark, and nothing else, a batch at a time.

        After each batch is safely stored, it yields the places in `handles` of those that it wrote. A record
        that was rewritten or deleted since it was read is left alone.
        """

    def emptied(self) -> Store:
        return replace(super().emptied(), marks=Marks(datetime.now(UTC), pl.Series(dtype=pl.Boolean), []))

    def may_bring_exam(self) -> bool:
        return self.record is not None

    def may_bring_log(self) -> bool:
        return self.remembered_log().log is not None

    def policy(self) -> Policy | None:
        return self.record.policy() if self.record else None

    def key(self) -> Hashable:
        return self.version(), self.record and self.record.version()

    def with_record(self, store: Store) -> Store:
        if self.record is None or self.enforcement is None:
            return store
        joined = self.record.workspace.with_record(self.record.name, store)
        return replace(joined, not_before=self.enforcement.as_of)

    def remembered_log(self) -> Setup:
        return self.enforcement.setup if self.enforcement and not self.skips_log else Setup()

    def without_log(self, fault: InputError) -> Self:
        notice = Notice("log-skipped", f"The log was skipped, and earlier uses still count. {fault}")
        return replace(self, skips_log=True, notices=(*self.notices, notice))

    @property
    def lenient(self) -> ReadOptions:
        """The options to read with. Nobody is there to mend a bad record, so it is always skipped."""
        # A record's position leads to its handle.
        mapped = {
            name: key for name, key in self.options.map.items() if name != "position" or not self.can_mark
        }
        return self.options.model_copy(update={"skip_bad_rows": True, "map": mapped})

    def checked(self, format: str, reading: Rows, read_at: datetime) -> Store:
        unused = self.options.map.keys() - self.lenient.map.keys()
        reading = reading.not_mapping(unused, "a live store keeps its own order")
        return self.read_on(
            store_from(without_doubtful(reading, self.lenient), format, self.lenient), read_at
        )

    def read_on(self, store: Store, read_at: datetime) -> Store:
        """A server's store is dated by the reading."""
        return replace(store, dated=ExportDate(read_at, "read")) if "://" in self.name else store

    def listed(
        self, format: str, reading: Rows, hidden: Sequence[bool], handles: Sequence[Any], read_at: datetime
    ) -> Store:
        """The store, from a reading that was `numbered` by place in `hidden` and `handles`."""
        store = self.checked(format, reading, read_at)
        places = store.records["position"]
        marks = Marks(read_at, pl.Series(hidden, dtype=pl.Boolean)[places], [handles[n] for n in places])
        # Marks count too, so that a page shows them afresh.
        digest = hashlib.sha256(records_jsonl(store) + str(marks.hidden.arg_true().to_list()).encode())
        return replace(store, marks=marks, fingerprint=digest.hexdigest())
