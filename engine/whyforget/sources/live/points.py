"""What Qdrant and Chroma have in common: collections of records, each with keys beside its vector."""

import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any, ClassVar, Protocol
from urllib.error import HTTPError
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from urllib.request import urlopen

from whyforget.model.errors import InputError
from whyforget.model.record import HIDDEN, MARK_KEY
from whyforget.read.rows import dump_json
from whyforget.sources.live.sqlite import connected

TIMEOUT_SECONDS = 30
_KEY_NAMES = ("api_key", "api-key", "apikey", "key", "token")


@dataclass(frozen=True, eq=False)
class Point:
    """One record of a collection. Two are equal if they differ in nothing but the mark."""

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
        # A NaN equals nothing, but is written alike.
        return self.payload == other.payload or repr(self.payload) == repr(other.payload)

    @classmethod
    def of(cls, id: Any, payload: Any, document: str | None = None, added_at: str | None = None) -> "Point":
        keys = dict(sorted((payload or {}).items()))  # Chroma gives them in no lasting order
        mark = keys.pop(MARK_KEY, None)
        try:
            dump_json(keys).encode()
        except (TypeError, ValueError, RecursionError):  # a local Qdrant keeps whatever Python gives it
            fault = "it holds a value that JSON cannot, such as half an emoji"
            return cls(id, {}, document, mark, added_at, fault)
        return cls(id, keys, document, mark, added_at)

    @property
    def is_hidden(self) -> bool:
        return bool(self.mark == HIDDEN)


Pages = Iterator[tuple[list[Point], int]]
"""Every record, a page at a time, each with about how many there are in all."""


class Collection(Protocol):
    def pages(self) -> Pages: ...

    def fetch(self, ids: Sequence[Any]) -> list[Point]:
        """Those that still exist."""

    def write(self, points: Sequence[Point], hidden: bool) -> None: ...


class VectorDatabase(ABC):
    """A folder, a server or an open client. Its methods raise only `InputError`."""

    only_mem0: ClassVar[bool] = False
    """It has no place of its own for a text, so only mem0's records can be understood."""

    @property
    @abstractmethod
    def place(self) -> str:
        """Its full path or address, with no password."""

    @abstractmethod
    def collections(self) -> list[str]: ...

    @abstractmethod
    def opened(self, name: str) -> AbstractContextManager[Collection]:
        """A collection, to mark. Reading a folder takes less, so those have their own `pages`."""

    def pages(self, name: str) -> Pages:
        with self.opened(name) as collection:
            yield from collection.pages()


@contextmanager
def sqlite_file(path: Path, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """Never `mode=ro`, which cannot open a file whose writer was killed."""
    try:
        with connected(f"{path.resolve().as_uri()}?mode=rw", writing, TIMEOUT_SECONDS) as database:
            yield database
    except sqlite3.Error as error:
        problem = f"it is busy, protected, damaged or of a version that is not known ({error})"
        raise InputError(str(path), problem, "Check that the agent can open it, and try again") from None


def chroma_settings(given: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """The tenant and the database, unless they are the defaults."""
    names = (name for name in ("tenant", "database") if name in given)
    return tuple((name, given[name]) for name in names if given[name] != f"default_{name}")


@dataclass(frozen=True)
class ServerAddress:
    """The address of a server that speaks HTTP."""

    url: str
    """With neither key nor query."""
    settings: tuple[tuple[str, str], ...] = ()
    key: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, given: str) -> "ServerAddress":
        try:
            parts = urlsplit(given)
            port = parts.port or (443 if parts.scheme == "https" else 80)
            # An @ after the host means that a key with / ? or # in it was taken for the host.
            if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
        except ValueError:
            mend = "Write it as http://HOST:PORT, and put any key in QDRANT_API_KEY or CHROMA_API_KEY"
            raise InputError("The server's address", "it cannot be understood", mend) from None
        query = dict(parse_qsl(parts.query))
        key = next((query[name] for name in _KEY_NAMES if name in query), None)
        host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
        url = f"{parts.scheme}://{host}:{port}{parts.path.rstrip('/')}"
        return cls(
            url, chroma_settings(query), key or unquote(parts.password or parts.username or "") or None
        )

    def __str__(self) -> str:
        return f"{self.url}?{urlencode(self.settings)}" if self.settings else self.url

    def answer(self, path: str) -> tuple[int, str]:
        """The status and the JSON, if any. No key is sent: nobody knows yet what the server is."""
        try:
            with urlopen(self.url + path, timeout=TIMEOUT_SECONDS) as response:
                return response.status, json.dumps(json.loads(response.read(10_000)))
        except HTTPError as error:
            with error:
                return error.code, ""
        except (ValueError, HTTPException):
            return 0, ""
        except OSError as error:
            problem = f"no server answered ({getattr(error, 'reason', error)})"
            mend = "Check the address, and that the server is running"
            raise InputError(str(self), problem, mend) from None
