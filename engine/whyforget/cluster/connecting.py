"""Starting workers on this machine, or reaching a scheduler that has them."""

import logging
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

from whyforget.cluster.release import check_release, release, release_probe
from whyforget.cluster.workers import Showing, Workers
from whyforget.model.errors import InputError

CONNECT_SECONDS = 10
WORKER_BYTES = 1_500_000_000
"""A worker is started for each core that has this much memory."""
HELD_BYTES = 256_000_000
"""A local worker puts waiting partitions on disk beyond this."""


def require_dask() -> None:
    if not (find_spec("distributed") and find_spec("cryptography")):
        mend = "Install whyforget with its cluster extra: pip install '.[cluster]' in its folder"
        raise InputError("`cluster`", "it needs Dask and cryptography", mend)


@contextmanager
def connected(address: str, showing: Showing) -> Iterator[Workers]:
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
        workers = Workers(client, showing)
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
