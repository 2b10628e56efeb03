"""Who runs the tasks: this process, or Dask workers that it starts or reaches."""

import functools
import hashlib
import logging
import pickle
import re
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib import import_module, metadata
from importlib.util import find_spec
from operator import getitem
from pathlib import Path
from typing import Any, NewType

import pyarrow as pa

from whyforget.model.errors import InputError, Progress


@functools.cache
def release() -> str:
    """The code counts too, since two installs from git may have one version number."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    ours, polars = metadata.version("whyforget"), metadata.version("polars")
    return f"whyforget {ours} (code {digest.hexdigest()[:8]}) with Polars {polars}"


def release_probe() -> Callable[[], str]:
    """A nested function travels as code, so it runs even where whyforget is missing."""

    def probe() -> str:
        try:
            return str(import_module("whyforget.cluster.workers").release())
        except ImportError:
            return "no whyforget that can serve a cluster"

    return probe


def check_release(who: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        problem = f"{who} has {theirs}, and this machine has {ours}"
        mend = "Install the same version on the scheduler and on every worker, and restart them"
        raise InputError("`cluster`", problem, mend)


ProgressBar = Callable[[], AbstractContextManager[Progress | None]]
"""Opens a progress bar for one stage."""
Remote = NewType("Remote", object)
"""A task's result, which stays on its worker. As another task's argument, it arrives as its value."""

WORKER_BYTES = 1_500_000_000
"""A worker is started for each core that has this much memory."""
HELD_BYTES = 256_000_000
"""A local worker puts waiting partitions on disk beyond this."""
CONNECT_SECONDS = 10
WAIT_SECONDS = 30
"""For a first worker, or for another once the last has gone."""
_POLL_SECONDS = 0.25
_MORE_MEMORY = (
    "Give each worker one thread and 1 GB, and 2 GB more for each million memories of the largest user"
)


class Workers:
    """This process alone, which runs each task at once."""

    def start(self, task: Callable[..., object], *arguments: object) -> Remote:
        return Remote(task(*arguments))

    def start_apart(self, size: int, task: Callable[..., Sequence[Any]], *arguments: object) -> list[Remote]:
        """For a task that returns `size` values, each of which a different task will take."""
        return list(task(*arguments))

    def results(self, held: Sequence[Remote], doing: str) -> Iterator[Any]:
        """In order, so that the fault which is raised is always the first."""
        return iter(held)

    def run(self, task: Callable[..., object], calls: Iterable[Sequence[Any]], doing: str) -> list[Any]:
        """One task for each list of arguments."""
        return list(self.results([self.start(task, *arguments) for arguments in calls], doing))


class DaskWorkers(Workers):
    def __init__(self, client: Any, progress_bar: ProgressBar) -> None:
        self._client, self._progress_bar = client, progress_bar

    def start(self, task: Callable[..., object], *arguments: object) -> Remote:
        return self._submit(task, arguments, is_apart=False)

    def start_apart(self, size: int, task: Callable[..., Sequence[Any]], *arguments: object) -> list[Remote]:
        whole, keys = self._submit(task, arguments, is_apart=True), [_key(getitem) for _ in range(size)]
        with self.explained():
            return list(self._client.map(getitem, [whole] * size, range(size), key=keys, priority=1))

    def _submit(self, task: Callable[..., object], arguments: Sequence[object], *, is_apart: bool) -> Remote:
        with self.explained():
            return Remote(self._client.submit(_run, release(), is_apart, task, *arguments, key=_key(task)))

    def results(self, held: Sequence[Remote], doing: str) -> Iterator[Any]:
        with self._progress_bar() as progress:
            for done, future in enumerate(held):
                if progress:
                    progress(done / len(held), doing)
                yield unpack(self._result(future))

    def _result(self, future: Any) -> Any:
        with self.explained():
            while True:
                with suppress(TimeoutError):
                    return future.result(timeout=_POLL_SECONDS * 8)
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
            time.sleep(_POLL_SECONDS)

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


def pack(value: object) -> bytes:
    """As compressed bytes, whose size Dask knows, so that it can spill them to disk in time.

    Left as a frame, even a few rows would keep all the text of the frame that they came from in memory.
    """
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    return bytes(sink.getvalue().to_pybytes())


def unpack(packed: bytes) -> Any:
    """Only for what `pack` made in this run."""
    return pickle.load(pa.CompressedInputStream(pa.BufferReader(packed), "zstd"))


def _run(ours: str, is_apart: bool, task: Callable[..., Any], *arguments: object) -> object:
    check_release("a worker", release(), ours)  # it may have joined after the others were checked
    answer = task(*(unpack(each) if isinstance(each, bytes) else each for each in arguments))
    return tuple(map(pack, answer)) if is_apart else pack(answer)


def _can_work(worker: dict[str, Any]) -> bool:
    return worker["status"] != "paused" or bool(worker["metrics"].get("task_counts", {}).get("executing"))


def _key(task: Callable[..., object]) -> str:
    return f"{task.__name__}-{uuid.uuid4().hex}"


def require_dask() -> None:
    if not (find_spec("distributed") and find_spec("cryptography")):
        mend = "Install whyforget with its cluster extra: pip install '.[cluster]' in its folder"
        raise InputError("`cluster`", "it needs Dask and cryptography", mend)


@contextmanager
def connected(address: str, progress_bar: ProgressBar) -> Iterator[Workers]:
    """`address` is `local`, or a scheduler's."""
    if address != "local" and not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d{1,5}/?", address):
        mend = "Use local, or a Dask scheduler's address, such as tcp://scheduler:8786"
        raise InputError("`cluster`", f"{address!r} is not a cluster", mend)
    require_dask()
    import distributed

    with ExitStack() as stack:
        stack.enter_context(_quietly())
        cluster = stack.enter_context(local_cluster()) if address == "local" else address.rstrip("/")
        try:
            client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError):
            mend = "Check the address, and that `dask scheduler` is running there"
            raise InputError("`cluster`", f"no Dask scheduler answers at {address}", mend) from None
        stack.callback(client.close)
        workers = DaskWorkers(client, progress_bar)
        with workers.explained():
            check_release("the scheduler", client.run_on_scheduler(release_probe()), release())
            workers.wait_for_one()
            for worker, theirs in client.run(release_probe(), on_error="ignore").items():
                check_release(f"the worker {worker}", theirs, release())
        yield workers


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs every failure with a traceback. Ours are raised, with a mend."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logging.disable(level)


@contextmanager
def local_cluster(workers: int | None = None, limit_bytes: int | None = None) -> Iterator[str]:
    """Its address. It admits this process's clients only, and spills to a private folder."""
    import dask.config
    from dask.system import CPU_COUNT
    from distributed import LocalCluster, Security
    from distributed.system import MEMORY_LIMIT

    workers = workers or max(1, min(CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES))
    limit_bytes = limit_bytes or MEMORY_LIMIT // workers
    security = Security.temporary()
    settings = {
        "distributed.comm.tls.ca-file": security.tls_ca_file,
        "distributed.comm.tls.client.cert": security.tls_client_cert,
        "distributed.comm.tls.client.key": security.tls_client_key,
        # Dask's status pages, with its logs and call stacks, ask for no certificate.
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.memory.target": min(0.6, HELD_BYTES / limit_bytes),
        "distributed.worker.profile.enabled": False,
    }
    with (
        tempfile.TemporaryDirectory(prefix="whyforget-") as folder,
        dask.config.set(settings, temporary_directory=folder),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=limit_bytes,
            host="127.0.0.1",
            security=security,
            dashboard_address="127.0.0.1:0",  # its status page, which would otherwise take Dask's usual port
            scheduler_kwargs={"dashboard": False},
            # Ctrl-C reaches the workers too, and it is the command that should stop them.
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
            silence_logs=logging.CRITICAL + 1,
            env={"POLARS_MAX_THREADS": str(max(1, CPU_COUNT // workers))},
        ) as cluster,
    ):
        yield cluster.scheduler_address
