"""What the stores that speak SQL share."""

import asyncio
import hashlib
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from threading import Event
from typing import Any, TypeVar

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError, Progress
from whyforget.model.record import Marks
from whyforget.model.store import Store
from whyforget.read.rows import Object, numbered
from whyforget.read.tables import grid_of, read_cells
from whyforget.read.writing import records_jsonl
from whyforget.sources.live.live import Live
from whyforget.sources.users.sql import check_spelling
from whyforget.sources.users.tables import (
    placed,
)

READ_BATCH = 5_000
MARK_BATCH = 500
"""The agent's writes may wait for one such batch."""
WAIT_SECONDS = 10
_LANGGRAPH_COLUMNS = {"prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes"}


@dataclass(frozen=True, kw_only=True)
class AnyTable(Live):
    """A table that `options.table` names. Nothing is known of how its agent searches, so it is only read."""

    can_mark = False

    def marked(self) -> Sequence[Any]:
        return ()

    def mark(self, handles: Sequence[Any], hidden: bool) -> Iterator[Sequence[int]]:
        mend = "Leave out `table` to use a store of LangGraph's or mem0's"
        raise InputError(self.names()[0], "a table that is named with `table` is only read", mend)

    def store_of(
        self, format: str, rows: Sequence[Object], read_at: datetime, places: pl.Series | None = None
    ) -> Store:
        """`places` are where the rows stand, if they are only some of the table's."""
        grid = grid_of(self.names()[0], rows)
        if places is not None:
            check_spelling(rows)
            grid = replace(grid, locate=numbered("row", places + 1))
        reading = read_cells(grid, self.lenient)
        reading = reading if places is None else placed(reading, places)
        store = self.checked(format, reading)
        marks = Marks(read_at, pl.repeat(False, len(store), eager=True), [None] * len(store))
        return replace(store, marks=marks, fingerprint=hashlib.sha256(records_jsonl(store)).hexdigest())


def is_a(thing: object, package: str | tuple[str, ...], *classes: str) -> bool:
    """One of these classes, or else any of the package's. That is not imported, as it may be absent."""
    kinds = {kind.__name__ for kind in type(thing).__mro__ if kind.__module__.startswith(package)}
    return bool(kinds.intersection(classes) if classes else kinds)


def fetched(
    name: str, cursor: Any, columns: Sequence[str], total: int, progress: Progress | None
) -> list[Object]:
    rows: list[Object] = []
    while batch := cursor.fetchmany(READ_BATCH):
        rows += (dict(zip(columns, row, strict=True)) for row in batch)
        if progress:
            progress(0.6 * len(rows) / total, f"Read {len(rows):,} of {total:,} rows")
    if not rows:
        raise EmptyStoreError(
            name, "it holds no memories", "Check that this is the store that the agent writes"
        )
    return rows


def batches(size: int) -> Iterator[range]:
    return (range(start, min(start + MARK_BATCH, size)) for start in range(0, size, MARK_BATCH))


def unknown_schema(name: str, difference: str) -> InputError:
    problem = f"its schema is not one that whyforget knows ({difference}), so nothing was written"
    return InputError(name, problem, "It can still be read. Look for a newer whyforget")


def check_columns(name: str, columns: Iterable[str], known: set[str]) -> None:
    if extra := set(columns) - known:
        raise unknown_schema(name, f"it has the column {min(extra)!r}")
    if missing := known - set(columns):
        raise unknown_schema(name, f"it lacks the column {min(missing)!r}")


def check_langgraph(name: str, columns: Iterable[str], migration: int | None, newest_known: int) -> None:
    check_columns(name, columns, _LANGGRAPH_COLUMNS)
    if migration is not None and migration > newest_known:
        raise unknown_schema(
            name, f"it is at migration {migration}, and the last one known is {newest_known}"
        )


_Result = TypeVar("_Result")


@contextmanager
def paused(store: Any) -> Iterator[None]:
    """Between two of the store's operations. The next waits until this is over."""
    taken, over = Event(), Future[None]()

    async def hold() -> None:
        async with store.lock:
            taken.set()
            await asyncio.wrap_future(over)

    if _runs_meanwhile(store.loop):
        asyncio.run_coroutine_threadsafe(hold(), store.loop)
        taken.wait(WAIT_SECONDS)
    elif not store.lock.locked():
        taken.set()
    try:
        if not taken.is_set():
            problem = "it is busy, and cannot finish while its event loop waits for whyforget"
            mend = "Leave the loop free, as in await asyncio.to_thread(whyforget.sync, store, name=...)"
            raise InputError(type(store).__name__, problem, mend)
        yield
    finally:
        over.cancel()


def awaited(store: Any, work: Coroutine[Any, Any, _Result]) -> _Result:
    """Call it while the store is `paused`."""
    if _runs_meanwhile(store.loop):
        return asyncio.run_coroutine_threadsafe(work, store.loop).result(WAIT_SECONDS)
    with ThreadPoolExecutor(1) as aside:
        return aside.submit(asyncio.run, asyncio.wait_for(work, WAIT_SECONDS)).result()


def _runs_meanwhile(loop: asyncio.AbstractEventLoop) -> bool:
    with suppress(RuntimeError):
        if asyncio.get_running_loop() is loop:
            return False
    return loop.is_running()
