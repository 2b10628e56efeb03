"""Which live store a name or an object stands for, if any."""

from collections.abc import Callable
from dataclasses import replace

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.sources.files import Files
from whyforget.sources.live import postgres, sqlite
from whyforget.sources.live.live import Live
from whyforget.sources.live.rows import is_a
from whyforget.sources.live.vectors_named import vectors_named, vectors_of

_BY_NAME: tuple[Callable[[str, ReadOptions], Live | None], ...] = (postgres.named, vectors_named)
_BY_OBJECT: tuple[Callable[[object, ReadOptions], Live | None], ...] = (
    sqlite.of,
    postgres.of,
    vectors_of,
)
_OBJECTS = (
    "Give a LangGraph store on SQLite or PostgreSQL, a mem0 Memory on Qdrant, Chroma or pgvector,"
    " a Chroma Collection, or the store's path or address"
)


def live_named(name: str, options: ReadOptions) -> Live | None:
    """For an address, or a folder that a database keeps."""
    return next(filter(None, (find(name, options) for find in _BY_NAME)), None)


def live_file(file: Files) -> Live | None:
    """For a file on disk that is named alone. Several files, or one that is given a date, are exports."""
    live = sqlite.at(file.path, file.options) if isinstance(file.path, str) and not file.exported else None
    return live and replace(live, notices=file.notices)


def live_of(store: object, options: ReadOptions) -> Live | None:
    """For a library's own object, watched or not."""
    while hasattr(store, "__wrapped__"):
        store = store.__wrapped__
    live = next(filter(None, (find(store, options) for find in _BY_OBJECT)), None)
    if live is None and is_a(store, ("langgraph.", "langchain", "mem0.", "chromadb.", "qdrant_client.")):
        kind = type(getattr(store, "vector_store", store)).__name__
        raise InputError(type(store).__name__, f"whyforget has no live reader for {kind}", _OBJECTS)
    return live
