"""Vectors kept on disk, by a hash of model and text. The cache holds no text, and recall works without it."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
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


def _open_cache() -> sqlite3.Connection:
    try:
        cache_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return sqlite3.connect(cache_path(), timeout=2)
    except (OSError, sqlite3.Error):
        return sqlite3.connect(":memory:")


@contextmanager
def _trying(cache: sqlite3.Connection) -> Iterator[None]:
    """After a fault the cache is done without. A damaged file is dropped, so the next run starts afresh."""
    try:
        yield
    except sqlite3.Error as error:
        cache.close()
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            with suppress(InputError):
                drop_vectors()


def vectors_of(texts: Sequence[str], embedder: Embedder, progress: Progress | None = None) -> Vectors:
    """One row for each text. Only those that are not cached are embedded."""
    keys = [hashlib.sha256(f"{embedder.key}\n{text}".encode()).digest() for text in texts]
    vectors, is_held = np.zeros((len(texts), embedder.width), np.float32), np.zeros(len(texts), bool)
    # The connection stays on the file that it opened, so work begun before an erasure cannot write after it.
    with closing(_open_cache()) as cache:
        with _trying(cache):
            cache.execute("PRAGMA synchronous = OFF")  # checksums catch a torn write
            cache.execute(_TABLE)
            for at, key in enumerate(keys):
                row = cache.execute("SELECT vector, checksum FROM vectors WHERE key = ?", (key,)).fetchone()
                if row and isinstance(row[0], bytes) and zlib.crc32(key + row[0]) == row[1]:
                    vectors[at], is_held[at] = np.frombuffer(row[0], np.float32), True
        # Like lengths need little padding.
        missing = sorted(np.flatnonzero(~is_held).tolist(), key=lambda at: len(texts[at]))
        for start in range(0, len(missing), BATCH):
            batch = missing[start : start + BATCH]
            vectors[batch] = embedder.embed([texts[at] for at in batch])
            rows = [(keys[at], data := vectors[at].tobytes(), zlib.crc32(keys[at] + data)) for at in batch]
            with _trying(cache), cache:
                cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            if progress:
                done = start + len(batch)
                progress(done / len(missing), f"Embedding memories: {done:,} of {len(missing):,}")
    return vectors
