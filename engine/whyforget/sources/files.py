"""Stores in files: on disk, uploaded or bundled."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, pairwise, starmap
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from whyforget.history.exports import Export
from whyforget.model.errors import EmptyStoreError, InputError, NotAStoreError, Notice, Progress
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import PROSE, in_file
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read import files
from whyforget.read.columns import map_fields
from whyforget.read.combine import combine
from whyforget.read.dating import are_versions, dated, dates_in, given
from whyforget.read.exams import read_exam
from whyforget.read.files import File, opened
from whyforget.read.logs import read_log
from whyforget.read.pieces import PIECE_BYTES, CannotSplitError, Extent, Piece, Pieces, extent_of, pieces_of
from whyforget.read.registry import read_store
from whyforget.read.systems import locomo
from whyforget.read.usage import with_usage
from whyforget.sources.source import Source, Together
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
        if versions := self._versions():
            store = versions.read(progress)
        elif isinstance(self.path, str) and Path(self.path).is_dir():
            if (extent := self.extent()).is_refused:
                files.check_memory(self.path, extent.memories)
            store = dated(_read_folder(Path(self.path), self.options, progress))
        else:
            with files.reading_an_upload() if isinstance(self.path, Upload) else nullcontext():
                file = File.read(self.path)
                store = read_store(replace(file, wal=self.wal or file.wal), self.options, progress)
        return given(store, self.exported)

    def emptied(self) -> Store:
        return given(dated(super().emptied()), self.exported)

    def exports(self) -> list[Export]:
        versions = self._versions()
        return [replace(each, parts=(0,)) for each in versions.exports()] if versions else super().exports()

    def _versions(self) -> Together | None:
        """Of a folder that holds nothing but dated versions of one file of notes."""
        paths = self._on_disk()
        are_notes = len(paths) > 1 and all(path.suffix in (".md", ".txt") for path in paths)
        if not (are_notes and all(starmap(are_versions, pairwise(map(str, paths))))):
            return None
        return Together(tuple(Files(str(path), self.options) for path in paths))

    def _on_disk(self) -> list[Path]:
        """A pipe can be read only once, so it is left out."""
        if isinstance(self.path, Upload):
            return []
        return _files_in(top) if (top := Path(self.path)).is_dir() else [top] * top.is_file()

    def extent(self) -> Extent:
        each = [extent_of(path) for path in self._on_disk()]
        memories = sum(one.memories for one in each)
        is_refused = any(one.is_refused for one in each) or (
            len(each) > 1 and not files.fits_memory(memories)
        )
        has_columns, size = any(one.has_columns for one in each), sum(one.file_bytes for one in each)
        return Extent(memories, is_refused, has_columns, size)

    def pieces(self, earlier: Pieces | None = None) -> AbstractContextManager[Pieces]:
        if earlier and earlier.stamp == self._stamp():
            return nullcontext(earlier)
        # Small, since the user's own work needs the room.
        return nullcontext(self.cut(PIECE_BYTES // 2, starmap))

    def _stamp(self) -> Hashable:
        return tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in self._on_disk())

    def cut(self, piece_bytes: int, run: Callable[..., Iterable[list[Piece]]]) -> Pieces:
        """`run` is `starmap`, or makes the same calls on workers."""
        top, stamp = Path(str(self.path)), self._stamp()
        if not top.is_dir():
            (cut,) = run(_cut, [(self.path, top.absolute(), self.options, piece_bytes, "")])
            return Pieces(str(self.path), cut, stamp, self._dated)
        paths = _files_in(top)
        calls = [
            (str(path), path.absolute(), self.options, piece_bytes, _user_in(path, top)) for path in paths
        ]
        if not (cut := list(chain(*run(_cut_among_files, calls)))):
            passed_over(top, paths, ())  # which says that none holds memories
        return Pieces(str(top), cut, stamp, self._dated, paths)

    def _dated(self, store: Store, names: Collection[str]) -> Store:
        """By the name of its newest file, or by its own."""
        newest = max(names, key=lambda name: max(map(str, dates_in(Path(name).name)), default=""))
        return given(dated(replace(store, dated=dated(replace(store, name=newest)).dated)), self.exported)

    def may_bring_exam(self) -> bool:
        return not (paths := self._on_disk()) or any(map(_may_hold_exam, paths))

    def may_bring_log(self) -> bool:
        return False


def _cut(name: str, path: Path, options: ReadOptions, piece_bytes: int, scope: str) -> list[Piece]:
    if pieces := pieces_of(name, path, options, piece_bytes, scope):
        return pieces
    raise CannotSplitError(f"{name} is not JSON Lines or Parquet with one plain record a row")


def _cut_among_files(
    name: str, path: Path, options: ReadOptions, piece_bytes: int, scope: str
) -> list[Piece]:
    """None for a file that holds no memories."""
    try:
        return _cut(name, path, options, piece_bytes, scope)
    except NotAStoreError:
        return []
    except CannotSplitError:
        if _store_among_files(path, options) is None:
            return []
        raise


def _may_hold_exam(path: Path) -> bool:
    with opened(path) as file:
        return locomo.may_open(file.read(locomo.SNIFFED_BYTES))


@dataclass(frozen=True)
class Sample(Source):
    is_bundled = True
    name: str

    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def policy(self) -> Policy | None:
        return Policy().with_fading(True) if SAMPLES[self.name].fades else None

    def read(self, progress: Progress | None = None) -> Store:
        sample = SAMPLES[self.name]
        store = replace(Files(str(sample.store)).read(progress), name=self.name, policy=self.policy())
        if sample.log is not None:
            store = replace(store, searches=with_usage(store, read_log(sample.log, ReadOptions())).searches)
        if sample.exam is None:
            return store
        exam = read_exam(File.read(sample.exam))
        return replace(store, exam=exam.model_copy(update={"name": f"{self.name}'s exam"}))


def _files_in(folder: Path) -> list[Path]:
    """In the order of reading, hidden files aside."""
    paths = sorted(
        (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(SQLITE_COMPANIONS)),
        # An agent reads its index before the files that it points to.
        key=lambda path: (path.name not in ("CLAUDE.md", "MEMORY.md"), path),
    )
    return [path for path in paths if not any(map(_is_hidden, path.relative_to(folder).parts))]


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "_temporary"  # where Spark writes what may yet be thrown away


def _user_in(path: Path, folder: Path) -> str:
    """The user that a subfolder such as `user_id=ana` names, as Hive and Spark write it; else nobody."""
    pairs = (name.partition("=") for name in path.relative_to(folder).parent.parts)
    named = {
        key: unquote(value) for key, _, value in pairs if value and value != "__HIVE_DEFAULT_PARTITION__"
    }
    return normalize("NFC", named.get(map_fields(named, {}).get("scope", ""), "").strip())


def _store_among_files(path: Path, options: ReadOptions, scope: str = "") -> Store | None:
    """None for a file that a folder of memories may well have, and that holds none."""
    try:
        store = read_store(File.read(path), options, scope=scope)
    except NotAStoreError:
        return None
    is_about_the_folder = path.stem.lower() in ("readme", "license", "licence", "requirements")
    is_prose = in_file("block").is_in(PROSE).fill_null(False).all()
    return None if is_about_the_folder and store.records.select(is_prose).item() else store


def passed_over(folder: Path, paths: Sequence[Path], with_memories: Collection[str]) -> tuple[Notice, ...]:
    """Files that are no store are named, not ignored."""
    if not with_memories:
        is_emptied = all(path.suffix == ".md" or path.stat().st_size < len("[]\r\n ") for path in paths)
        raise (EmptyStoreError if is_emptied else InputError)(
            str(folder), "no file in this folder holds memories", "Name a file to see why"
        )
    names = [str(path.relative_to(folder)) for path in paths if str(path) not in with_memories]
    message = f"No memories were found in {count(len(names), 'file')}: {', '.join(names[:20])}."
    return (Notice("passed-over", message),) if names else ()


def _read_folder(folder: Path, options: ReadOptions, progress: Progress | None) -> Store:
    paths, stores = _files_in(folder), []
    for path in paths:
        files.check_file_size(str(path), path.stat().st_size)
    for done, path in enumerate(paths):
        if progress:
            progress(done / len(paths), f"Reading file {done + 1:,} of {len(paths):,}")
        if (store := _store_among_files(path, options, _user_in(path, folder))) is not None:
            stores.append(store)
    notices = passed_over(folder, paths, {store.name for store in stores})
    store = replace(stores[0], name=str(folder)) if len(stores) == 1 else combine(stores, str(folder))
    return replace(store, notices=store.notices + notices)
