"""Handing tasks to Dask, and waiting for them. Dask places, retries and recomputes them."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager
from operator import getitem
from typing import Any, NewType

from whyforget.cluster.packing import pack, unpack
from whyforget.cluster.release import check_release, release
from whyforget.model.errors import InputError
from whyforget.model.progress import Progress

Showing = Callable[[], AbstractContextManager[Progress | None]]
"""Opens a display of progress, for one stage."""
Held = NewType("Held", object)
"""A task's packed result, on a worker. Given to another task as an argument, it arrives as its value."""

WAIT_SECONDS = 30
"""For a first worker, or for another once the last has gone."""
_GLANCE_SECONDS = 0.25
_MORE_MEMORY = (
    "Give each worker one thread and 1 GB, and 2 GB more for each million memories of the largest user"
)


class Workers:
    def __init__(self, client: Any, showing: Showing) -> None:
        self._client, self._showing = client, showing

    def start(self, task: Callable[..., object], *arguments: object) -> Held:
        return self._submit(_run, task, arguments)

    def start_apart(self, size: int, task: Callable[..., Sequence[object]], *arguments: object) -> list[Held]:
        """For a task that gives `size` values, each of which is to go its own way."""
        whole, keys = self._submit(_run_apart, task, arguments), [_key("part") for _ in range(size)]
        with self.explained():
            return list(self._client.map(getitem, [whole] * size, range(size), key=keys, priority=1))

    def _submit(self, runner: Callable[..., object], task: Callable[..., object], arguments: Any) -> Held:
        with self.explained():
            return Held(self._client.submit(runner, release(), task, *arguments, key=_key(task.__name__)))

    def results(self, held: Sequence[Held], doing: str) -> Iterator[Any]:
        """In order, so that the fault which is raised is always the first."""
        with self._showing() as progress:
            for done, future in enumerate(held):
                if progress:
                    progress(done / len(held), doing)
                yield unpack(self._result(future))

    def run(self, task: Callable[..., object], calls: Iterable[Sequence[Any]], doing: str) -> list[Any]:
        """One task for each list of arguments."""
        return list(self.results([self.start(task, *arguments) for arguments in calls], doing))

    def _result(self, future: Any) -> Any:
        with self.explained():
            while True:
                try:
                    return future.result(timeout=_GLANCE_SECONDS * 8)
                except TimeoutError:
                    self.wait_for_one()

    def wait_for_one(self) -> None:
        """Dask would wait for ever for a worker to join, or for one that is out of memory to resume."""
        deadline = time.monotonic() + WAIT_SECONDS
        while not any(map(_can_work, found := self._client.scheduler_info(n_workers=-1)["workers"].values())):
            if time.monotonic() > deadline and found:
                raise InputError("`cluster`", "every worker has paused for lack of memory", _MORE_MEMORY)
            if time.monotonic() > deadline:
                problem = f"the scheduler has had no worker for {WAIT_SECONDS} seconds"
                raise InputError("`cluster`", problem, "Start one with `dask worker ADDRESS`")
            time.sleep(_GLANCE_SECONDS)

    @contextmanager
    def explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            yield
        except (KilledWorker, MemoryError):
            problem = "one partition stopped every worker that tried it, most likely for lack of memory"
            raise InputError("`cluster`", problem, _MORE_MEMORY) from None
        except (CancelledError, CommClosedError, ClosedClientError):
            mend = "Check that it is running, and run the command again"
            raise InputError("`cluster`", "the connection to the scheduler was lost", mend) from None


def _answer(ours: str, task: Callable[..., Any], arguments: Sequence[object]) -> Any:
    check_release("a worker", release(), ours)  # it may have joined after the others were checked
    return task(*(unpack(each) if isinstance(each, bytes) else each for each in arguments))


def _run(ours: str, task: Callable[..., object], *arguments: object) -> bytes:
    return pack(_answer(ours, task, arguments))


def _run_apart(ours: str, task: Callable[..., Sequence[object]], *arguments: object) -> tuple[bytes, ...]:
    return tuple(map(pack, _answer(ours, task, arguments)))


def _can_work(worker: dict[str, Any]) -> bool:
    return worker["status"] != "paused" or bool(worker["metrics"].get("task_counts", {}).get("executing"))


def _key(name: str) -> str:
    return f"{name}-{uuid.uuid4().hex}"
