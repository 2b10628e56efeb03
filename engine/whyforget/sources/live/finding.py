"""Which live store a name or an object stands for, if any."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from whyforget.model.errors import InputError, NotAStoreError
from whyforget.model.reading import ReadOptions
from whyforget.sources.files import Files
from whyforget.sources.live import chroma, postgres, sqlite, vectors
from whyforget.sources.live.chroma import ChromaFolder, ChromaServer, OpenChroma
from whyforget.sources.live.live import Live
from whyforget.sources.live.points import Address, Point, PointMarker, VectorDatabase
from whyforget.sources.live.qdrant import OpenQdrant, QdrantFolder, QdrantServer
from whyforget.sources.live.sql import is_a
from whyforget.sources.live.vectors import HistoryFile, OpenHistory, Vectors, of_memories


def _vectors_named(name: str, options: ReadOptions) -> Vectors | None:
    if name.lower().startswith(("http://", "https://")):
        address = Address.parse(name)
        return Vectors(name=str(address), database=_Server(address), options=options)
    path = Path(name)
    if not name or options.format or options.table or not os.path.exists(name):  # noqa: PTH110 (Path raises on a long name)
        return None
    if (database := _in_folder(path.parent if path.name == chroma.FILE else path, options)) is None:
        return None
    folder = database.folder.resolve()
    paths = (folder / vectors.FILE, folder.parent / vectors.FILE)
    history = next((HistoryFile(path) for path in paths if path.is_file()), None)
    return Vectors(name=name, database=database, history=history, options=options)


def _at(folder: Path) -> QdrantFolder | ChromaFolder | None:
    if QdrantFolder.is_at(folder):
        return QdrantFolder(folder)
    return ChromaFolder(folder) if ChromaFolder.is_at(folder) else None


def _in_folder(folder: Path, options: ReadOptions) -> QdrantFolder | ChromaFolder | None:
    """A subfolder counts only with mem0's history or with no file beside it: else it is a folder of files."""
    if not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
        return None
    if found := _at(folder):
        return found
    entries = [each for each in sorted(folder.iterdir()) if not each.name.startswith(".")]
    files = [each.name for each in entries if each.is_file()]
    inside = [
        found
        for each in entries
        if each.is_dir() and os.access(each, os.X_OK) and (found := _at(each))
        if not files or vectors.FILE in files or (each / vectors.FILE).is_file()
        if of_memories(found.collections())
    ]
    inside = [each for each in inside if options.collection in each.collections()] or inside
    if len(inside) > 1:
        mend = f"Name one of them: {', '.join(str(each.folder) for each in inside)}"
        raise InputError(str(folder), f"it holds {len(inside)} vector stores", mend)
    return inside[0] if inside else None


@dataclass(frozen=True)
class _Server(VectorDatabase):
    """Asked what it is only when it is first used, so that naming it connects to nothing."""

    address: Address

    @cached_property
    def _found(self) -> VectorDatabase:
        if "heartbeat" in self.address.answer("/api/v2/heartbeat")[1]:
            return ChromaServer(self.address)
        status, said = self.address.answer("/")
        if "qdrant" in said or status in (401, 403):
            return QdrantServer(self.address)
        mend = "Give the address of its HTTP interface; an export on the web must be downloaded first"
        raise NotAStoreError(str(self.address), "this is neither a Qdrant nor a Chroma server", mend)

    @property
    def only_mem0(self) -> bool:
        return self._found.only_mem0

    @property
    def place(self) -> str:
        return self._found.place

    def collections(self) -> list[str]:
        return self._found.collections()

    def pages(self, collection: str) -> Iterator[tuple[list[Point], int]]:
        return self._found.pages(collection)

    def marker(self, collection: str) -> AbstractContextManager[PointMarker]:
        return self._found.marker(collection)


def _vectors_of(thing: Any, options: ReadOptions) -> Vectors | None:
    """A Chroma collection, or a mem0 `Memory` on Qdrant or Chroma."""
    history = None
    if is_a(thing, "mem0.", "Memory", "AsyncMemory"):
        thing, history = _unwrapped(thing.vector_store), OpenHistory(thing.db)
    if is_a(thing, "mem0.", "ChromaDB"):
        thing = _unwrapped(thing.collection)
    database: VectorDatabase
    if is_a(thing, "mem0.", "Qdrant"):
        database = OpenQdrant(_unwrapped(thing.client))
        collection = options.collection or thing.collection_name
    elif is_a(thing, "chromadb.", "Collection"):
        [collection] = (database := OpenChroma(thing)).collections()
        if options.collection not in (None, thing.name):
            collection = options.collection
    else:
        return None
    options = options.model_copy(update={"collection": collection})
    return Vectors(name=database.place, database=database, history=history, options=options)


def _unwrapped(thing: Any) -> Any:
    """A watched store leaves hidden memories out."""
    while hasattr(thing, "__wrapped__"):
        thing = thing.__wrapped__
    return thing


_OBJECTS = (
    "Give a LangGraph store on SQLite or PostgreSQL, a mem0 Memory on Qdrant, Chroma or pgvector,"
    " a Chroma Collection, or the store's path or address"
)


def live_at(name: str, options: ReadOptions) -> Live | None:
    """For an address, or a folder that a database keeps."""
    return postgres.named(name, options) or _vectors_named(name, options)


def live_file(file: Files) -> Live | None:
    """For a file on disk that is named alone. Several files, or one that is given a date, are exports."""
    live = sqlite.at(file.path, file.options) if isinstance(file.path, str) and not file.exported else None
    return live and replace(live, notices=file.notices)


def live_of(store: object, options: ReadOptions) -> Live | None:
    """For a library's own object, watched or not."""
    store = _unwrapped(store)
    live = sqlite.of(store, options) or postgres.of(store, options) or _vectors_of(store, options)
    if live is None and is_a(store, ("langgraph.", "langchain", "mem0.", "chromadb.", "qdrant_client.")):
        kind = type(getattr(store, "vector_store", store)).__name__
        raise InputError(type(store).__name__, f"whyforget has no live reader for {kind}", _OBJECTS)
    return live
