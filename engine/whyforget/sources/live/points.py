"""What Qdrant and Chroma have in common: collections of records, each with keys beside its vector."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from whyforget.formats.rows import dump_json
from whyforget.model.errors import InputError
from whyforget.model.marks import HIDDEN, MARK_KEY


@dataclass(frozen=True, eq=False)
class Point:
    """Two are equal if they differ in nothing but the mark."""

    id: Any
    payload: dict[str, Any]
    """Without the mark."""
    document: str | None = None
    mark: Any = None
    added_at: str | None = None
    """The database's own date for it, where it gives one."""
    fault: str | None = None
    """Why it cannot be read."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Point) or (self.id, self.document) != (other.id, other.document):
            return False
        return self.payload == other.payload or repr(self.payload) == repr(
            other.payload
        )  # NaN equals nothing

    @classmethod
    def of(cls, id: Any, payload: Any, document: str | None = None, added_at: str | None = None) -> "Point":
        keys = dict(sorted((payload or {}).items()))  # Chroma gives them in no lasting order
        mark = keys.pop(MARK_KEY, None)
        try:
            dump_json(keys).encode()
        except (TypeError, ValueError, RecursionError):  # a local Qdrant keeps whatever Python gives it
            return cls(
                id, {}, document, mark, added_at, "it holds a value that JSON cannot, such as half an emoji"
            )
        return cls(id, keys, document, mark, added_at)

    @property
    def is_hidden(self) -> bool:
        return bool(self.mark == HIDDEN)


class Marker(Protocol):
    def fetch(self, ids: Sequence[Any]) -> list[Point]:
        """Those that still exist."""

    def write(self, points: Sequence[Point], hidden: bool) -> None: ...


class Database(ABC):
    """A folder, a server or an open client. Its methods raise only `InputError`."""

    @property
    def only_mem0(self) -> bool:
        """It has no place of its own for a text, so only mem0's records can be understood."""
        return False

    @property
    def is_server(self) -> bool:
        return "://" in self.place

    @property
    @abstractmethod
    def place(self) -> str:
        """Its full path or address, with no password."""

    @abstractmethod
    def collections(self) -> list[str]: ...

    @abstractmethod
    def pages(self, collection: str) -> Iterator[tuple[list[Point], int]]:
        """Every record, a page at a time, each with about how many there are in all."""

    @abstractmethod
    def marker(self, collection: str) -> AbstractContextManager[Marker]: ...


def not_installed(place: str, library: str, extra: str) -> InputError:
    mend = f'Install it with pip install ".[{extra}]" in the whyforget checkout'
    return InputError(place, f"this needs {library}, which is not installed", mend)


@contextmanager
def sqlite_file(path: Path, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """Never `mode=ro`, which cannot open a file whose writer was killed."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, timeout=30)) as database:
            database.execute(f"pragma query_only = {not writing}")
            database.execute("pragma trusted_schema = off")
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        problem = f"it is busy, protected, damaged or of a version that is not known ({error})"
        raise InputError(str(path), problem, "Check that the agent can open it, and try again") from None
