"""Which live store a name or an object stands for, if any."""

import os
from dataclasses import replace
from inspect import unwrap
from pathlib import Path
from typing import Any

from whyforget.model.errors import InputError, without_password
from whyforget.model.reading import ReadOptions
from whyforget.sources.files import Files
from whyforget.sources.live import chroma, postgres, sqlite
from whyforget.sources.live.chroma import ChromaFolder, OpenChroma
from whyforget.sources.live.clients import is_a
from whyforget.sources.live.live import Live
from whyforget.sources.live.points import ServerAddress, VectorDatabase
from whyforget.sources.live.postgres_server import SCHEME, dsn_of
from whyforget.sources.live.qdrant import OpenQdrant, QdrantFolder
from whyforget.sources.live.vectors import Vectors, of_memories

_HISTORY = "history.db"
_OBJECTS = (
    "Give a LangGraph store on SQLite or PostgreSQL, a mem0 Memory on Qdrant, Chroma or pgvector,"
    " a Chroma Collection, or the store's path or address"
)


def live_at(name: str, options: ReadOptions) -> Live | None:
    """For an address, or a folder that a database keeps."""
    if SCHEME.match(name):  # nothing connects until it is read
        return postgres.Postgres(name=without_password(name), dsn=dsn_of(name), options=options)
    if name.lower().startswith(("http://", "https://")):
        address = ServerAddress.parse(name)
        return Vectors(name=str(address), given=address, options=options)
    path = Path(name)
    if not name or options.format or options.table or not os.path.exists(name):  # noqa: PTH110 (Path raises on a long name)
        return None
    if (database := _in_folder(path.parent if path.name == chroma.FILE else path, options)) is None:
        return None
    folder = database.folder.resolve()
    history = next(filter(Path.is_file, (folder / _HISTORY, folder.parent / _HISTORY)), None)
    return Vectors(name=name, given=database, history=history, options=options)


def live_file(file: Files) -> Live | None:
    """For a file on disk that is named alone. Several files, or one that is given a date, are exports."""
    live = sqlite.at(file.path, file.options) if isinstance(file.path, str) and not file.exported else None
    return live and replace(live, notices=file.notices)


def live_of(store: Any, options: ReadOptions) -> Live | None:
    """For a library's own object, watched or not."""
    store = unwrap(store)  # a watched store leaves hidden memories out
    live = sqlite.of(store, options) or postgres.of(store, options) or _vectors_of(store, options)
    if live is None and is_a(store, ("langgraph.", "langchain", "mem0.", "chromadb.", "qdrant_client.")):
        kind = type(getattr(store, "vector_store", store)).__name__
        raise InputError(type(store).__name__, f"whyforget has no live reader for {kind}", _OBJECTS)
    return live


def _at(folder: Path) -> QdrantFolder | ChromaFolder | None:
    if (folder / "meta.json").is_file() and (folder / "collection").is_dir():
        return QdrantFolder(folder)
    return ChromaFolder(folder) if (folder / chroma.FILE).is_file() else None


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
        if not files or _HISTORY in files or (each / _HISTORY).is_file()
        if of_memories(found.collections())
    ]
    inside = [each for each in inside if options.collection in each.collections()] or inside
    if len(inside) > 1:
        mend = f"Name one of them: {', '.join(str(each.folder) for each in inside)}"
        raise InputError(str(folder), f"it holds {len(inside)} vector stores", mend)
    return inside[0] if inside else None


def _vectors_of(thing: Any, options: ReadOptions) -> Vectors | None:
    """A Chroma collection, or a mem0 `Memory` on Qdrant or Chroma."""
    history = None
    if is_a(thing, "mem0.", "Memory", "AsyncMemory"):
        thing, history = unwrap(thing.vector_store), thing.db
    if is_a(thing, "mem0.", "ChromaDB"):
        thing = unwrap(thing.collection)
    database: VectorDatabase
    if is_a(thing, "mem0.", "Qdrant"):
        database = OpenQdrant(unwrap(thing.client))
        collection = options.collection or thing.collection_name
    elif is_a(thing, "chromadb.", "Collection"):
        [collection] = (database := OpenChroma(thing)).collections()
        if options.collection not in (None, thing.name):
            collection = options.collection
    else:
        return None
    options = options.model_copy(update={"collection": collection})
    return Vectors(name=database.place, given=database, history=history, options=options)
