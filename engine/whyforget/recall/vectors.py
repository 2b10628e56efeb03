"""Vectors kept on disk, by a hash of model and text. The cache holds no text, and recall works without it."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import platformdirs

from whyforget.model.errors import InputError, Progress
from whyforget.recall.embedding import Embedder, Vectors

BATCH = 32
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)"


def cache_path() -> Path:
    folder = os.environ.get("WHYFORGET_CACHE") or platformdirs.user_cache_dir("whyforget")
    return Path(folder).expanduser() / "vectors.sqlite"


def drop_vectors() -> None:
    """Remove every cached vector: one can give away the text that it was made from."""
    path = cache_path()
    try:
        for file in (path, path.with_name(f"{path.name}-journal")):
            with suppress(FileNotFoundError, NotADirectoryError):
                file.unlink()
    except OSError as error:
        if os.path.lexists(error.filename):
            problem = f"the cached vectors cannot be removed ({error.strerror})"
            raise InputError(error.filename, problem, "Delete this file") from None


class _Cache:
    """It stays on the file that it opened, so an index begun before an erasure cannot write after it."""

    def __init__(self) -> None:
        self._connection: sqlite3.Connection | None = None
        with suppress(OSError):
            cache_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._connection = sqlite3.connect(cache_path(), timeout=2)
            self._connection.execute("PRAGMA synchronous = OFF")  # checksums catch a torn write
            self._connection.execute(_TABLE)
        except sqlite3.Error as error:
            self._give_up(error)

    def read(self, key: bytes) -> Vectors | None:
        if self._connection:
            try:
                query = "SELECT vector, checksum FROM vectors WHERE key = ?"
                row = self._connection.execute(query, (key,)).fetchone()
                if row and isinstance(row[0], bytes) and zlib.crc32(key + row[0]) == row[1]:
                    return np.frombuffer(row[0], np.float32)
            except sqlite3.Error as error:
                self._give_up(error)
        return None

    def write(self, keys: Sequence[bytes], vectors: Vectors) -> None:
        if self._connection:
            pairs = zip(keys, (vector.tobytes() for vector in vectors), strict=True)
            rows = [(key, data, zlib.crc32(key + data)) for key, data in pairs]
            try:
                with self._connection:
                    self._connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            except sqlite3.Error as error:
                self._give_up(error)

    def _give_up(self, error: sqlite3.Error) -> None:
        """A damaged file is dropped, so that the next run starts a sound one."""
        self.close()
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            with suppress(InputError):
                drop_vectors()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def vectors_of(texts: Sequence[str], embedder: Embedder, progress: Progress | None = None) -> Vectors:
    """One row for each text. Only those that are not cached are embedded."""
    keys = [hashlib.sha256(f"{embedder.key}\n{text}".encode()).digest() for text in texts]
    vectors = np.zeros((len(texts), embedder.width), np.float32)
    with closing(_Cache()) as cache:
        missing = []
        for number, key in enumerate(keys):
            if (vector := cache.read(key)) is None:
                missing.append(number)
            else:
                vectors[number] = vector
        missing.sort(key=lambda number: len(texts[number]))  # like lengths need little padding
        for start in range(0, len(missing), BATCH):
            batch = missing[start : start + BATCH]
            vectors[batch] = embedder.embed([texts[number] for number in batch])
            cache.write([keys[number] for number in batch], vectors[batch])
            if progress:
                done = start + len(batch)
                progress(done / len(missing), f"Embedding memories: {done:,} of {len(missing):,}")
    return vectors
