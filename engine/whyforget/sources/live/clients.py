"""Using another library's client: recognising it, wording its errors, and sharing it with its agent."""

import asyncio
import re
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any, TypeVar

from whyforget.model.errors import InputError
from whyforget.model.text import shorten

WAIT_SECONDS = 10
_Result = TypeVar("_Result")


def is_a(thing: object, package: str | tuple[str, ...], *classes: str) -> bool:
    """One of these classes, or else any of the package's. That is not imported, as it may be absent."""
    kinds = {kind.__name__ for kind in type(thing).__mro__ if kind.__module__.startswith(package)}
    return bool(kinds.intersection(classes) if classes else kinds)


@contextmanager
def needing(place: str, library: str, extra: str) -> Iterator[None]:
    """Around the import of a library that an extra installs."""
    try:
        yield
    except ImportError:
        mend = f'Install it with pip install ".[{extra}]" in the whyforget checkout'
        raise InputError(place, f"this needs {library}, which is not installed", mend) from None


@contextmanager
def explained(place: str, mend: str, key: str | None = None) -> Iterator[None]:
    """The client libraries share no base class for their errors, and may repeat a key in them."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        said = str(error).replace(key, "***") if key else str(error)
        said = " ".join(re.sub(r"://\S*@", "://", said).split()) or type(error).__name__
        raise InputError(place, f"the database refused or failed ({shorten(said, 200)})", mend) from None


@contextmanager
def paused(store: Any) -> Iterator[None]:
    """Hold an async LangGraph store between two of its operations."""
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
