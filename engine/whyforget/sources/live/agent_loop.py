"""Using an async LangGraph store from plain code, on its own event loop's thread or on another."""

import asyncio
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any, TypeVar

from whyforget.model.errors import InputError
from whyforget.sources.live.rows import WAIT_SECONDS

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
