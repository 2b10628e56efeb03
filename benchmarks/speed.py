"""The speed of a sweep, as ratios to yardsticks that are measured beside it."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from benchmarks import peer
from benchmarks.processes import Run, process
from benchmarks.retention import read_locomo
from whyforget.caps.grading import grade
from whyforget.caps.sweep import sweep
from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.policy.ranking import rank
from whyforget.policy.registry import SCORERS, scorer_named

MEMORIES_PER_SCOPE = 500
MEMORIES_PER_QUESTION = 100
_ONLY_READ = "import polars, sys; polars.read_ndjson(sys.argv[1], infer_schema_length=None)"
_WRITE = """
import pathlib, sys
from benchmarks import synthetic
memories, scopes, questions = map(int, sys.argv[3:])
synthetic.write_store(pathlib.Path(sys.argv[1]), memories, scopes)
synthetic.write_exam(pathlib.Path(sys.argv[2]), memories, scopes, questions)
"""
_WRITE_DUMP = """
import pathlib, sys
from benchmarks import synthetic
synthetic.write_mem0_dump(*map(pathlib.Path, sys.argv[1:]))
"""
_AS_PARQUET = "import polars, sys; polars.scan_ndjson(sys.argv[1]).sink_parquet(sys.argv[2])"
_PLAN = """
import sys, whyforget
scope = "user-7"
study = whyforget.Study.open(sys.argv[1], scope=scope if sys.argv[2] == "alone" else None)
study.replace(scope=scope).plan()
"""


def _files(folder: Path, memories: int) -> tuple[Path, Path]:
    """Written by another process, since a child's peak memory starts at its parent's."""
    store, exam = folder / f"{memories}.jsonl", folder / f"{memories}.toml"
    process(
        "-c", _WRITE, store, exam, memories, memories // MEMORIES_PER_SCOPE, memories // MEMORIES_PER_QUESTION
    )
    return store, exam


def _sweep(files: tuple[Path, Path], policy: str) -> Run:
    return process("-m", "whyforget", "sweep", files[0], "--exam", files[1], "--policy", policy, "--json")


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


Pair = tuple[str, float, float]
"""What was measured, its figure, and its yardstick's."""


def _mem0_against_native(folder: Path, memories: int, repeats: int) -> Pair:
    store, exam = _files(folder, memories)
    dump = store.with_suffix(".json")
    process("-c", _WRITE_DUMP, dump, store)
    ours, native = (min(_sweep((file, exam), "default") for _ in range(repeats)) for file in (dump, store))
    return "a mem0 dump of a fifth of the store against native JSON Lines (s)", ours.seconds, native.seconds


def _at_scale(memories: int, policies: Sequence[str], repeats: int) -> Iterator[Pair]:
    with tempfile.TemporaryDirectory() as folder:
        large, small = _files(Path(folder), memories), _files(Path(folder), memories // 10)
        pairs = [(_sweep(large, "default"), process("-c", _ONLY_READ, large[0])) for _ in range(repeats)]
        swept, read = zip(*pairs, strict=True)
        yield "sweep against only reading the file (s)", min(swept).seconds, min(read).seconds
        yield (
            "its peak memory against the file (MB)",
            max(run.peak_megabytes for run in swept),
            large[0].stat().st_size / 1e6,
        )
        yield _mem0_against_native(Path(folder), memories // 5, repeats)
        for policy in policies:
            yield (
                f"{policy} against a tenth of the store (s)",
                _sweep(large, policy).seconds,
                _sweep(small, policy).seconds,
            )


def _against_retainkit(locomo: str, repeats: int) -> Pair:
    if not peer.is_available():
        raise InputError("--locomo", "retainkit is not installed", 'Install it: pip install ".[dev]"')
    turns = read_locomo(locomo).turns
    cases, exam = peer.cases_of(turns), turns.exam
    assert exam is not None
    policy = Policy(unit="tokens")
    ours = min(_seconds(lambda: sweep(grade(rank(turns, policy), exam))) for _ in range(repeats))
    return (
        "retainkit's seven budgets against every cap (s)",
        _seconds(lambda: peer.own_evaluation(cases)),
        ours,
    )


def _need_peak_memory(command: str) -> None:
    if sys.platform == "win32":
        raise InputError(command, "peak memory cannot be read on Windows", "Run it on Linux or macOS")


def _with_ratios(pairs: Sequence[Pair]) -> pl.DataFrame:
    table = pl.DataFrame(pairs, schema=["work", "measured", "yardstick"], orient="row")
    return table.with_columns(ratio=pl.col("measured") / pl.col("yardstick"))


def measure_one_user(memories: int, repeats: int) -> pl.DataFrame:
    _need_peak_memory("benchmark one-user")
    with tempfile.TemporaryDirectory() as folder:
        lines, _ = _files(Path(folder), memories)
        process("-c", _AS_PARQUET, lines, store := lines.with_suffix(".parquet"))
        runs = [[process("-c", _PLAN, store, how) for how in ("alone", "whole")] for _ in range(repeats)]
    alone, whole = map(min, zip(*runs, strict=True))
    return _with_ratios(
        [
            ("one user's plan against reading the store whole (s)", alone.seconds, whole.seconds),
            ("its processor time (s)", alone.cpu_seconds, whole.cpu_seconds),
            ("its peak memory (MB)", alone.peak_megabytes, whole.peak_megabytes),
        ]
    )


def measure_speed(
    memories: int, policies: Sequence[str] | None, locomo: str | None, repeats: int
) -> pl.DataFrame:
    _need_peak_memory("benchmark speed")
    names = [scorer_named(name).name for name in policies or SCORERS]
    race = [] if locomo is None else [_against_retainkit(locomo, repeats)]
    return _with_ratios([*_at_scale(memories, names, repeats), *race])
