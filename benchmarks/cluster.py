"""How a sweep on a cluster grows with the store, and how it compares with one process."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks import synthetic
from whyforget.cluster.workers import local_cluster, require_dask
from whyforget.model.errors import InputError

MEMORIES_PER_SCOPE = 200
PART_MEMORIES = 500_000
QUESTIONS = 10_000
WORKERS = 2
LIMIT_BYTES = 10**9
_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class _Run:
    seconds: float
    peak_megabytes: float
    """Of the command and all the workers together."""
    answer: str


def _fleet(folder: Path, memories: int) -> list[str]:
    """The arguments that name it. Every user has memories in every part."""
    parts, scopes = folder / "parts", memories // MEMORIES_PER_SCOPE
    parts.mkdir(exist_ok=True)
    for earlier in parts.iterdir():
        earlier.unlink()
    for first in range(0, memories, PART_MEMORIES):
        size = min(PART_MEMORIES, memories - first)
        synthetic.write_store(parts / f"{first:012}.jsonl", size, scopes, first)
    synthetic.write_exam(folder / "exam.toml", memories, scopes, min(QUESTIONS, memories // 100))
    return [str(parts), "--exam", str(folder / "exam.toml")]


def _sweep(*arguments: str) -> _Run:
    import dask.config
    import psutil

    def held() -> Iterator[int]:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):  # it has just ended
                yield process.memory_info().rss

    command = [sys.executable, "-m", "whyforget", "sweep", *arguments, "--json"]
    # As Dask hands its settings to a worker. They hold the certificate of a running local cluster.
    env = os.environ | {"DASK_INTERNAL_INHERIT_CONFIG": dask.config.serialize(dask.config.config)}
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as answer, subprocess.Popen(command, stdout=answer, env=env) as child:
        while child.returncode is None:
            peak = max(peak, sum(held()))
            with suppress(subprocess.TimeoutExpired):
                child.wait(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - start
        if child.returncode:
            raise InputError("benchmark", "a timed process failed", "See its message above")
        answer.seek(0)
        return _Run(seconds, peak / 1e6, hashlib.file_digest(answer, "sha256").hexdigest())


def _runs(
    folder: Path, memories: int, times: int, repeats: int
) -> Iterator[tuple[str, int, _Run, _Run | None]]:
    """Each with the run of one process on the same store, if there was one."""
    fleet = _fleet(folder, memories)
    pairs = [(_sweep(*fleet), _sweep(*fleet, "--cluster", "local")) for _ in range(repeats)]
    alone, shared = (min(runs, key=lambda run: run.seconds) for runs in zip(*pairs, strict=True))
    yield "one process", memories, alone, None
    yield "local workers", memories, shared, alone
    yield (
        "local workers",
        times * memories,
        _sweep(*_fleet(folder, times * memories), "--cluster", "local"),
        None,
    )
    fleet = _fleet(folder, memories * 3 // 2)
    alone = _sweep(*fleet)
    with local_cluster(WORKERS, LIMIT_BYTES) as address:
        limited = _sweep(*fleet, "--cluster", address)
    yield f"{WORKERS} running workers of 1 GB", memories * 3 // 2, limited, alone


def measure_cluster(memories: int, times: int, repeats: int) -> pl.DataFrame:
    """`ratio` is of the time for each memory, to that of one process on the smallest store."""
    require_dask()
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            (how, size, run.seconds, run.peak_megabytes, alone and run.answer == alone.answer)
            for how, size, run, alone in _runs(Path(folder), memories, times, repeats)
        ]
    table = pl.DataFrame(rows, ["run", "memories", "seconds", "peak_mb", "same_answer"], orient="row")
    each = pl.col("seconds") / pl.col("memories")
    return table.with_columns(ratio=each / each.first())
