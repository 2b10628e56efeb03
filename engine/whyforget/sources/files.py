"""Stores in files: on disk, uploaded or bundled."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import polars as pl

from whyforget.formats.combine import combine
from whyforget.formats.dating import dated, given
from whyforget.formats.exams import read_exam
from whyforget.formats.registry import read_store
from whyforget.formats.text.file import File
from whyforget.model.errors import InputError, NotAStoreError, Notice
from whyforget.model.events import SEARCH
from whyforget.model.in_file import PROSE, in_file
from whyforget.model.progress import Progress
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.sources.source import Source
from whyforget_samples import SAMPLES

SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")


@dataclass(frozen=True)
class Files(Source):
    """A file, an upload, or every store in a folder."""

    path: str | Upload
    options: ReadOptions = field(default_factory=ReadOptions)
    wal: bytes | None = field(default=None, repr=False)
    """The write-ahead log that was uploaded with a SQLite file."""
    exported: datetime | None = None
    """The date that the user gave it."""

    def names(self) -> tuple[str, ...]:
        return (str(self.path),)

    def version(self) -> Hashable:
        return self.path, self.wal, self.options.model_dump_json()

    def read(self, progress: Progress | None = None) -> Store:
        if isinstance(self.path, str) and Path(self.path).is_dir():
            return given(dated(_read_folder(Path(self.path), self.options, progress)), self.exported)
        file = File.read(self.path)
        return given(
            read_store(replace(file, wal=self.wal or file.wal), self.options, progress), self.exported
        )


@dataclass(frozen=True)
class Sample(Source):
    is_bundled = True
    name: str

    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def read(self, progress: Progress | None = None) -> Store:
        sample = SAMPLES[self.name]
        store = replace(Files(str(sample.store)).read(progress), name=self.name)
        if sample.log is not None:
            store = replace(store, searches=_bundled_searches(sample.log))
        if sample.exam is None:
            return store
        exam = read_exam(File.read(sample.exam))
        return replace(store, exam=exam.model_copy(update={"name": f"{self.name}'s exam"}))


def _bundled_searches(log: Path) -> pl.DataFrame:
    rows = pl.read_csv(log.read_bytes(), infer_schema=False).with_row_index("search")
    at = pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_zone="UTC")
    return (
        rows.with_columns(at=at, id="memory_id", hidden=False, estimated=False)
        .select(list(SEARCH))
        .cast(SEARCH)
    )


def _is_about_the_folder(path: Path, store: Store) -> bool:
    is_named_so = path.stem.lower() in ("readme", "license", "licence", "requirements")
    return is_named_so and store.records.select(in_file("block").is_in(PROSE).fill_null(False).all()).item()


def files_in(folder: Path) -> list[Path]:
    """In the order of reading, hidden files aside."""
    paths = sorted(
        (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(SQLITE_COMPANIONS)),
        # An agent reads its index before the files that it points to.
        key=lambda path: (path.name not in ("CLAUDE.md", "MEMORY.md"), path),
    )
    return [path for path in paths if not any(part[0] == "." for part in path.relative_to(folder).parts)]


def store_among_files(path: Path, options: ReadOptions) -> Store | None:
    """None for a file that a folder of memories may well have, and that holds none."""
    try:
        store = read_store(File.read(path), options)
    except NotAStoreError:
        return None
    return None if _is_about_the_folder(path, store) else store


def passed_over(folder: Path, paths: Sequence[Path], with_memories: Collection[str]) -> tuple[Notice, ...]:
    """Files that are no store are named, not ignored."""
    if not with_memories:
        raise InputError(str(folder), "no file in this folder holds memories", "Name a file to see why")
    names = [str(path.relative_to(folder)) for path in paths if str(path) not in with_memories]
    message = f"No memories were found in {count(len(names), 'file')}: {', '.join(names[:20])}."
    return (Notice("passed-over", message),) if names else ()


def _read_folder(folder: Path, options: ReadOptions, progress: Progress | None) -> Store:
    paths, stores = files_in(folder), []
    for done, path in enumerate(paths):
        if progress:
            progress(done / len(paths), f"Reading file {done + 1:,} of {len(paths):,}")
        if (store := store_among_files(path, options)) is not None:
            stores.append(store)
    notices = passed_over(folder, paths, {store.name for store in stores})
    store = replace(stores[0], name=str(folder)) if len(stores) == 1 else combine(stores, str(folder))
    return replace(store, notices=store.notices + notices)
