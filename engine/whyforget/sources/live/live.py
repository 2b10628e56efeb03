"""What every live store provides, and writing marks to one."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

import polars as pl

from whyforget.model.enforcement import CHANGE, Enforcement, Setup
from whyforget.model.errors import InputError, Notice
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY, RECORD, TIME, Identity, Marks
from whyforget.model.store import Store
from whyforget.model.text import count, shorten
from whyforget.read.registry import store_from
from whyforget.read.rows import Rows
from whyforget.read.values import YEAR_LAST, Spelling, read_column
from whyforget.read.writing import records_jsonl
from whyforget.sources.saved import Saved
from whyforget.sources.source import Source

_DOUBTS = ((TIME, YEAR_LAST), (pl.Int64, r"^\D*\d{1,3}[.,]\d{3}\s*$"))
"""For each type of field, the cells that it takes the other rows or an option to read."""


def without_doubtful(rows: Rows, options: ReadOptions) -> Rows:
    """They are skipped if nothing settles them. Where most rows are written so, the reading stops to ask."""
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
    """`read` lists every record in a lasting order, changes nothing, leaves no lock, and sets `Store.marks`.

    A record that cannot be read is left out with a notice, unless none can be. A store with no memories
    raises `EmptyStoreError`. `names` and every message hold no password.
    """

    can_mark: ClassVar[bool] = True
    options: ReadOptions = field(default_factory=ReadOptions)
    record: Saved | None = field(default=None, compare=False)
    """Its name in the workspace, if it has one."""
    enforcement: Enforcement | None = field(default=None, compare=False)
    """What that name remembered just before the store was read."""
    skips_log: bool = False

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

    def checked(self, format: str, reading: Rows) -> Store:
        return store_from(without_doubtful(reading, self.lenient), format, self.lenient)

    def listed(
        self, format: str, reading: Rows, hidden: Sequence[bool], handles: Sequence[Any], read_at: datetime
    ) -> Store:
        """The store, from a reading that was `numbered` by place in `hidden` and `handles`."""
        store = self.checked(format, reading)
        places = store.records["position"]
        marks = Marks(read_at, pl.Series(hidden, dtype=pl.Boolean)[places], [handles[n] for n in places])
        # Marks count too, so that a page shows them afresh.
        digest = hashlib.sha256(records_jsonl(store) + str(marks.hidden.arg_true().to_list()).encode())
        return replace(store, marks=marks, fingerprint=digest.hexdigest())


@dataclass
class Marker:
    live: Live
    store: Store | None
    """As it was read; None if it could not be."""
    record: Callable[[str, Iterable[Identity]], None]
    changed: int = 0

    def write(self, changes: pl.DataFrame) -> pl.DataFrame:
        """Gives the `changes`, with those that the agent got to first as `left alone`.

        Restoring comes first, so that a pass which dies half way has hidden too little, not too much.
        """
        done: list[int] = []
        marks = None if self.store is None else self.store.live_marks
        with self._owning_up():
            for change in ("restored", "hidden"):
                wanted = changes.filter(change=change)
                handles = [marks.handles[listed] for listed in wanted["listed"]] if marks else []
                for batch in self._batches(handles, hidden=change == "hidden"):
                    written = wanted[list(batch)]
                    self.record(change, written.select(IDENTITY).rows())
                    done.extend(written["listed"])
        outcome = pl.when(pl.col("listed").is_in(done)).then("change").otherwise(pl.lit("left alone"))
        return changes.with_columns(change=outcome).select(list(CHANGE))

    def clear_the_rest(self, but: Sequence[int]) -> int:
        """Every mark that is left, readable or not, `but` those at these places. Gives how many."""
        marks = None if self.store is None else self.store.live_marks
        stay = [marks.handles[listed] for listed in but] if marks else []
        with self._owning_up():
            rest = [handle for handle in self.live.marked() if handle not in stay]
            return sum(map(len, self._batches(rest, hidden=False)))

    def _batches(self, handles: Sequence[object], *, hidden: bool) -> Iterator[Sequence[int]]:
        for batch in filter(len, self.live.mark(handles, hidden) if handles else ()):
            self.changed += len(batch)
            yield batch

    @contextmanager
    def _owning_up(self) -> Iterator[None]:
        """A failure half way must say that marks were written."""
        try:
            yield
        except InputError as error:
            if not self.changed:
                raise
            done = (
                f"{count(self.changed, 'mark')} had been changed by then, and the next run finishes the rest"
            )
            raise InputError(error.place, error.problem, f"{done}. {error.mend}") from error
