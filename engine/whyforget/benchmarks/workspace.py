"""Importing into a workspace, against plain `sqlite3` inserts of the same rows."""

import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from whyforget.audit.workspace import Workspace
from whyforget.formats.registry import read_store
from whyforget.formats.text.file import File
from whyforget.model.store import Store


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
