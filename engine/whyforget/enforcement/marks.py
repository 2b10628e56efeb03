"""What a pass and a restore share: the lock that lets one run at a time, and writing marks."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from whyforget.model.errors import BusyError, InputError
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.recall.vectors import cache_path
from whyforget.sources.live.live import Live
from whyforget.workspace.marking import MarkLedger


@contextmanager
def locked(live: Live, ledger: MarkLedger) -> Iterator[None]:
    """Hold both the live store and its name in the workspace."""
    workspace, name = ledger.workspace, ledger.name
    busy = BusyError(name, "another sync or restore of this store is running", "Let it finish, and try again")
    (folder := cache_path().with_name("locks")).mkdir(parents=True, exist_ok=True)
    saved = f"{os.path.realpath(workspace.place) if workspace.database.file else workspace.place} {name}"
    with ExitStack() as held:
        for key in (live.place, saved):
            try:
                held.enter_context(FileLock(folder / hashlib.sha256(os.fsencode(key)).hexdigest(), timeout=0))
            except Timeout:
                raise busy from None
        if not held.enter_context(workspace.database.claiming(name)):
            raise busy
        yield


@dataclass
class Marker:
    live: Live
    store: Store
    """As it was read."""
    record: Callable[[str, Iterable[Identity]], None]
    """Is told of each batch once it is written."""
    changed: int = 0

    def write(self, changes: pl.DataFrame) -> pl.DataFrame:
        """Gives the `changes`, with those that the agent got to first as `left alone`.

        Restoring comes first, so that a pass which dies half way has hidden too little, not too much.
        """
        wanted, done = changes.with_row_index(), list[int]()
        for change in ("restored", "hidden"):
            rows = wanted.filter(change=change)
            with self._saying_how_far():
                for batch in self._mark(self._handles(rows), hidden=change == "hidden"):
                    self.record(change, rows[batch].select(IDENTITY).rows())
                    done.extend(rows["index"].gather(batch))
        outcome = pl.when(pl.col("index").is_in(done)).then("change").otherwise(pl.lit("left alone"))
        return wanted.with_columns(change=outcome).drop("index")

    def clear_the_rest(self, but: pl.DataFrame) -> int:
        """Every mark that is left, readable or not, `but` those of these memories. Gives how many."""
        stay = self._handles(but)
        with self._saying_how_far():
            rest = [handle for handle in self.live.marked() if handle not in stay]
            return sum(map(len, self._mark(rest, hidden=False)))

    def _handles(self, memories: pl.DataFrame) -> list[Any]:
        marks = self.store.live_marks
        assert marks is not None
        listed = memories.select(IDENTITY).join(self.store.observed(), IDENTITY, maintain_order="left")
        return [marks.handles[place] for place in listed["listed"]]

    def _mark(self, handles: Sequence[Any], *, hidden: bool) -> Iterator[list[int]]:
        for batch in filter(len, self.live.mark(handles, hidden) if handles else ()):
            self.changed += len(batch)
            yield list(batch)

    @contextmanager
    def _saying_how_far(self) -> Iterator[None]:
        """A failure half way must say that marks were written."""
        try:
            yield
        except InputError as error:
            if not self.changed:
                raise
            done = f"{count(self.changed, 'mark')} had been changed by then"
            mend = f"{done}, and the next run finishes the rest. {error.mend}"
            raise InputError(error.place, error.problem, mend) from error
