"""Qdrant: a local folder, a server, or a client that is already open."""

import base64
import io
import json
import os
import pickle
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from whyforget.model.errors import InputError
from whyforget.model.record import HIDDEN, MARK_KEY
from whyforget.sources.live.clients import explained, needing
from whyforget.sources.live.points import (
    TIMEOUT_SECONDS,
    Collection,
    Pages,
    Point,
    ServerAddress,
    VectorDatabase,
    sqlite_file,
)

_PAGE = 1_000
_PLAIN_VALUES = {
    "builtins": ("set", "frozenset"),
    "datetime": ("date", "datetime", "time", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "uuid": ("UUID",),
}


class _Model:
    """Stands in for any of Qdrant's classes, and only holds its fields."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.fields = state["__dict__"]


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("qdrant_client.http.models"):
            return _Model
        if name in _PLAIN_VALUES.get(module, ()):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it would run {module}.{name}")


def _client_class(place: str) -> Any:
    with needing(place, "qdrant-client 1.21 or later", "mem0"):
        from qdrant_client import QdrantClient

        # Earlier versions run whatever a folder's pickles say.
        from qdrant_client.local.persistence import PointUnpickler  # noqa: F401
    return QdrantClient


@dataclass(frozen=True)
class _QdrantCollection:
    client: Any
    name: str

    def pages(self) -> Pages:
        total, offset = self.client.count(self.name).count, None
        while True:
            found, offset = self.client.scroll(self.name, limit=_PAGE, offset=offset)
            yield [Point.of(each.id, each.payload) for each in found], total
            if offset is None:
                return

    def fetch(self, ids: Sequence[Any]) -> list[Point]:
        return [Point.of(each.id, each.payload) for each in self.client.retrieve(self.name, ids)]

    @cached_property
    def _takes_conditions(self) -> bool:
        """Strict mode may forbid a condition on a key with no index, and a local client would scan for it."""
        strict = self.client.get_collection(self.name).config.strict_mode_config
        forbidden = strict and strict.enabled and strict.unindexed_filtering_update is False
        return hasattr(self.client._client, "rest_uri") and not forbidden

    def write(self, points: Sequence[Point], hidden: bool) -> None:
        from qdrant_client import models

        chosen: Any = [point.id for point in points]
        hashes: list[Any] = [point.payload.get("hash") for point in points]
        if self._takes_conditions:  # the server checks, as it writes, that each text is one that was read
            must: list[Any] = [models.HasIdCondition(has_id=chosen)]
            if all(isinstance(each, str) for each in hashes):
                must.append(models.FieldCondition(key="hash", match=models.MatchAny(any=hashes)))
            chosen = models.Filter(must=must)
        with suppress(KeyError):  # one was deleted this instant; a local client writes the others first
            if hidden:
                self.client.set_payload(self.name, {MARK_KEY: HIDDEN}, points=chosen, wait=True)
            else:
                self.client.delete_payload(self.name, [MARK_KEY], points=chosen, wait=True)


class _Qdrant(VectorDatabase):
    only_mem0 = True

    @abstractmethod
    def connected(self) -> AbstractContextManager[Any]: ...

    def collections(self) -> list[str]:
        with self.connected() as client:
            return [each.name for each in client.get_collections().collections]

    @contextmanager
    def opened(self, name: str) -> Iterator[Collection]:
        with self.connected() as client:
            yield _QdrantCollection(client, name)


@dataclass(frozen=True)
class QdrantFolder(_Qdrant):
    """Read from its SQLite files, which needs neither the library nor the folder's lock."""

    folder: Path

    @property
    def place(self) -> str:
        return str(self.folder.resolve())

    def collections(self) -> list[str]:
        meta = self.folder / "meta.json"
        try:
            return list(json.loads(meta.read_bytes())["collections"].keys())
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            mend = "Check that the agent can open the folder"
            raise InputError(str(meta), "it cannot be read as Qdrant's list of collections", mend) from None

    def pages(self, name: str) -> Pages:
        path, last = self.folder / "collection" / name / "storage.sqlite", ""
        with sqlite_file(path) as database:
            [(total,)] = database.execute("select count(*) from points")
            # A statement a page, so that the agent never waits long to write.
            page = "select id, point from points where id > ? order by id limit ?"
            while rows := database.execute(page, [last, _PAGE]).fetchall():
                yield [_point(key, data) for key, data in rows], total
                last = rows[-1][0]

    @contextmanager
    def connected(self) -> Iterator[Any]:
        with explained(self.place, "Check that the agent can open the folder, and that you may write to it"):
            try:
                client = _client_class(self.place)(path=self.place)
            except RuntimeError as error:
                if "already accessed" not in str(error):
                    raise
                problem = (
                    "the agent has this Qdrant folder open, and only one process at a time can write to it"
                )
                mend = "Stop it first, or call whyforget.sync(memory, name=...) inside the agent's process"
                raise InputError(str(self.folder), problem, mend) from None
            with closing(client):
                yield client


def _point(key: str, data: bytes) -> Point:
    try:
        fields = _DataOnly(io.BytesIO(data)).load().fields
        return Point.of(fields["id"], fields["payload"])
    except Exception as error:  # a damaged pickle can raise anything
        with suppress(Exception):
            key = str(_DataOnly(io.BytesIO(base64.b64decode(key))).load())
        return Point(key, {}, fault=f"it is not a plain Qdrant point, and was not opened ({error})")


@dataclass(frozen=True)
class QdrantServer(_Qdrant):
    address: ServerAddress

    @property
    def place(self) -> str:
        return self.address.url

    @contextmanager
    def connected(self) -> Iterator[Any]:
        key = self.address.key or os.environ.get("QDRANT_API_KEY")
        with explained(self.place, "Check the address, and the key in QDRANT_API_KEY", key):
            client = _client_class(self.place)(
                url=self.address.url, api_key=key, timeout=TIMEOUT_SECONDS, check_compatibility=False
            )
            with closing(client):
                yield client


@dataclass(frozen=True)
class OpenQdrant(_Qdrant):
    """The agent's own client, which stays open."""

    client: Any = field(repr=False)

    @property
    def place(self) -> str:
        inner = self.client._client
        if hasattr(inner, "rest_uri"):
            return ServerAddress.parse(inner.rest_uri).url
        return str(Path(inner.location).resolve()) if inner.persistent else "Qdrant in memory"

    @contextmanager
    def connected(self) -> Iterator[Any]:
        with explained(self.place, "Check that the client is still open"):
            yield self.client
