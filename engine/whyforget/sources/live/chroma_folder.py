"""Chroma's folder, read and marked in its SQLite file.

A second client must never open it: each client saves its own copy of the vector index, so the vectors that
the agent adds meanwhile are lost.
"""

import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whyforget.model.errors import InputError
from whyforget.model.marks import HIDDEN, MARK_KEY
from whyforget.sources.live.address import explained
from whyforget.sources.live.chroma import ChromaMarker, full_name
from whyforget.sources.live.points import Database, Marker, Point, sqlite_file

FILE = "chroma.sqlite3"
_PAGE = 5_000
_KNOWN_VERSIONS = range(4, 7)
"""Of the metadata tables. Up to the sixth, a key with a text is one row of `embedding_metadata`."""
_COLLECTIONS = """
    select tenant_id, databases.name, collections.name, segments.id
    from collections join databases on databases.id = database_id
    join segments on collection = collections.id and scope = 'METADATA'
"""


def _collections(database: sqlite3.Connection) -> dict[str, tuple[str, ...]]:
    """By full name: the tenant, the database, the collection's own name and its segment."""
    return {full_name(*row[:3]): row for row in database.execute(_COLLECTIONS).fetchall()}


@dataclass(frozen=True)
class _Segment:
    """The rows of one collection."""

    database: sqlite3.Connection
    collection: str

    @property
    def id(self) -> str | None:
        found = _collections(self.database).get(self.collection)
        return found[3] if found else None

    def rows(self, condition: str, values: Sequence[Any]) -> dict[int, Point]:
        """Call it in a transaction, so that no record is torn."""
        chosen = f"select * from embeddings where {condition}"
        keys: dict[int, dict[str, Any]] = defaultdict(dict)
        for row, key, value in self._values("embedding_metadata", chosen, values):
            keys[row][key] = value
        lists = "embedding_metadata_array"
        if self.database.execute("select 1 from sqlite_master where name = ?", [lists]).fetchall():
            for row, key, value in self._values(lists, chosen, values):
                keys[row].setdefault(key, []).append(value)
        query = f"select id, embedding_id, strftime('%Y-%m-%dT%H:%M:%SZ', created_at) from ({chosen})"
        return {row: _point(id, keys[row], at) for row, id, at in self.database.execute(query, values)}

    def _values(self, table: str, chosen: str, values: Sequence[Any]) -> Iterator[tuple[int, str, Any]]:
        query = f"""
            select id, key, coalesce(cast(string_value as text), int_value, float_value), bool_value
            from {table} where id in (select id from ({chosen})) order by rowid
        """
        for row, key, value, flag in self.database.execute(query, values):
            yield row, key, value if flag is None else bool(flag)

    def _with_ids(self, ids: Sequence[Any]) -> dict[int, Point]:
        return self.rows(f"segment_id = ? and embedding_id in ({', '.join('?' * len(ids))})", [self.id, *ids])

    def fetch(self, ids: Sequence[Any]) -> list[Point]:
        with self.database:
            self.database.execute("begin")
            return list(self._with_ids(ids).values())

    def write(self, points: Sequence[Point], hidden: bool) -> None:
        """Compares and writes in one transaction."""
        read = {point.id: point for point in points}
        with self.database as database:
            database.execute("begin immediate")
            same = [(row, MARK_KEY) for row, now in self._with_ids(list(read)).items() if now == read[now.id]]
            database.executemany("delete from embedding_metadata where id = ? and key = ?", same)
            if hidden:
                insert = "insert into embedding_metadata (id, key, string_value) values (?, ?, ?)"
                database.executemany(insert, [(*each, HIDDEN) for each in same])


def _point(id: str, keys: dict[str, Any], added_at: str | None) -> Point:
    metadata = {key: value for key, value in keys.items() if not key.startswith("chroma:")}
    return Point.of(id, metadata, keys.get("chroma:document"), added_at)


@dataclass(frozen=True)
class ChromaFolder(Database):
    folder: Path

    @staticmethod
    def is_at(folder: Path) -> bool:
        return (folder / FILE).is_file()

    @property
    def place(self) -> str:
        return str(self.folder.resolve())

    def collections(self) -> list[str]:
        with sqlite_file(self.folder / FILE) as database:
            return list(_collections(database))

    def pages(self, collection: str) -> Iterator[tuple[list[Point], int]]:
        with sqlite_file(self.folder / FILE) as database:
            segment, last = _Segment(database, collection), -1
            [(total,)] = database.execute(
                "select count(*) from embeddings where segment_id = ?", [segment.id]
            )
            while True:
                with database:  # a transaction a page, so that the agent never waits long to write
                    database.execute("begin")
                    page = segment.rows(
                        "+segment_id = ? and id > ? order by id limit ?", [segment.id, last, _PAGE]
                    )
                if not page:
                    return
                last = max(page)
                yield [page[row] for row in sorted(page)], total

    @contextmanager
    def marker(self, collection: str) -> Iterator[Marker]:
        if settings := self._open_here():
            with sqlite_file(self.folder / FILE) as database:
                tenant, database_name, name, _ = _collections(database)[collection]
            connect = sys.modules["chromadb"].PersistentClient
            with (
                explained(self.place, "Check that the folder can be written to"),
                connect(settings.persist_directory, settings, tenant, database_name) as client,
            ):
                yield ChromaMarker(client.get_collection(name, embedding_function=None))
            return
        with sqlite_file(self.folder / FILE, writing=True) as database:
            [(version,)] = database.execute("select max(version) from migrations where dir = 'metadb'")
            triggers = (
                "select 1 from sqlite_master where type = 'trigger' and tbl_name = 'embedding_metadata'"
            )
            if version not in _KNOWN_VERSIONS or database.execute(triggers).fetchall():
                problem = f"its schema (metadata version {version}) is not known, so nothing was written"
                mend = "Name its server, or call whyforget.sync(collection, name=...) inside the agent"
                raise InputError(str(self.folder), problem, mend)
            yield _Segment(database, collection)

    def _open_here(self) -> Any:
        """The settings of this process's client, if any: two SQLites in it ignore each other's locks."""
        if (shared := sys.modules.get("chromadb.api.shared_system_client")) is None:
            return None
        for path, system in list(shared.SharedSystemClient._identifier_to_system.items()):
            if system.settings.is_persistent and str(Path(path).resolve()) == self.place:
                return system.settings
        return None
