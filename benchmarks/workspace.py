"""Importing into a workspace: its time against plain `sqlite3` inserts, and its growth night by night."""

import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from whyforget.model.record import EVENT
from whyforget.model.store import Store
from whyforget.read.files import File
from whyforget.read.registry import read_store
from whyforget.workspace.workspace import Workspace


@dataclass(frozen=True)
class ImportTimings:
    """In seconds."""

    workspace: float
    plain: float


def _store(memories: int) -> Store:
    number = pl.int_range(memories)
    rows = pl.select(
        scope=pl.format("user{}", number % 100),
        id=pl.format("m{}", number),
        content=pl.format("The customer mentioned order {} and asked for delivery on a weekday", number),
        type=pl.lit("episodic"),
        created_at=pl.datetime(2026, 1, 1, time_zone="UTC") + pl.duration(minutes=number),
        access_count=number % 4,
    )
    return read_store(File("benchmark.jsonl", rows.write_ndjson().encode()))


def _time_plain(store: Store, path: Path) -> float:
    """Only the fields in use, already as tuples, into a table with no index."""
    given = store.records.select("scope", "id", "content", "type", "created_at", "access_count")
    rows = given.with_columns(pl.col("created_at").cast(pl.String)).rows()
    started = time.perf_counter()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE memories (scope, id, content, type, created_at, access_count)")
        connection.executemany("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?)", rows)
    return time.perf_counter() - started


def _time_workspace(store: Store, path: Path) -> float:
    started = time.perf_counter()
    Workspace(str(path)).import_store(store, "benchmark", actor="benchmark")
    return time.perf_counter() - started


def time_import(memories: int = 100_000, repeats: int = 3) -> ImportTimings:
    """The best of several turns each, every one into a new file. Parsing the export is in neither."""
    store = _store(memories)
    with tempfile.TemporaryDirectory() as folder:
        turns = [
            (
                _time_workspace(store, Path(folder, f"{turn}.db")),
                _time_plain(store, Path(folder, f"{turn}.plain")),
            )
            for turn in range(repeats)
        ]
    return ImportTimings(min(turn[0] for turn in turns), min(turn[1] for turn in turns))


def _next_night(records: pl.DataFrame, night: int, random: np.random.Generator) -> pl.DataFrame:
    """One memory in a hundred changes. As many each are deleted, added anywhere, reworded and used."""
    chosen = random.permutation(records.height)[: records.height // 100]
    deleted, copied, reworded, used = (
        pl.col("position").is_in(rows.tolist()) for rows in np.array_split(chosen, 4)
    )
    fresh = pl.col("content") + f", and again on night {night}"
    added = records.filter(copied).with_columns(id=pl.col("id") + f"-{night}", content=fresh)
    changed = records.remove(deleted).with_columns(
        content=pl.when(reworded).then(fresh).otherwise("content"),
        access_count=pl.col("access_count") + used,
    )
    return pl.concat([changed, added]).sort("position", "id").with_columns(position=pl.int_range(pl.len()))


def _sizes(store: Store, nights: int, path: Path, *, shuffled: bool, logged: bool) -> list[int]:
    random, records, log, sizes = np.random.default_rng(0), store.records, EVENT.to_frame(), []
    for night in range(nights):
        when = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=night)
        records = _next_night(records, night, random) if night else records
        if shuffled:
            records = records[random.permutation(records.height)].with_columns(
                position=pl.int_range(pl.len())
            )
        if logged:
            uses = records.sample(fraction=0.01, seed=night).select(
                "scope", "id", kind=pl.lit("use"), at=when
            )
            log = pl.concat([log, uses], how="diagonal")
        export = replace(store, records=records, events=log)
        Workspace(path).import_store(export, "benchmark", actor="benchmark", taken_at=when)
        sizes.append(path.stat().st_size)
    return sizes


def measure_growth(memories: int = 100_000, nights: int = 10) -> pl.DataFrame:
    """The SQLite file's size after the first night's import and after the last."""
    store, rows = _store(memories), []
    exports = {
        "in order": (False, False),
        "with a growing usage log": (False, True),
        "with that log, and shuffled every night": (True, True),
    }
    for name, (shuffled, logged) in exports.items():
        with tempfile.TemporaryDirectory() as folder:
            sizes = _sizes(store, nights, Path(folder, "workspace.db"), shuffled=shuffled, logged=logged)
        rows.append((name, sizes[0] / 1e6, sizes[-1] / 1e6, sizes[-1] / sizes[0]))
    return pl.DataFrame(rows, ["exports", "first_mb", "last_mb", "ratio"], orient="row")
