"""A collection in a vector database, as mem0 or the agent itself fills it."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError, NotAStoreError, Notice, Progress, choose_from
from whyforget.model.reading import ReadOptions
from whyforget.model.record import HIDDEN
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read.columns import map_fields
from whyforget.read.combine import combine
from whyforget.read.files import File
from whyforget.read.native import rows_from_records
from whyforget.read.registry import store_from
from whyforget.read.rows import Rows
from whyforget.read.systems import mem0
from whyforget.read.writing import records_jsonl
from whyforget.sources.live.chroma import ChromaServer
from whyforget.sources.live.live import Live, batches
from whyforget.sources.live.points import Collection, Point, ServerAddress, VectorDatabase, sqlite_file
from whyforget.sources.live.qdrant import QdrantServer


def of_memories(collections: Sequence[str]) -> list[str]:
    """Without those that mem0 keeps for itself."""
    names = set(collections) - {f"{name}_entities" for name in collections}
    return sorted(name for name in names if name.rpartition("/")[2] != "mem0migrations")


@dataclass(frozen=True, kw_only=True)
class Vectors(Live):
    given: VectorDatabase | ServerAddress
    history: Any = field(default=None, repr=False)
    """mem0's, if it is known: the path of its file, or a `Memory`'s `db`."""

    @cached_property
    def database(self) -> VectorDatabase:
        """A server is asked what it is only when it is first used, so that naming it connects to nothing."""
        if not isinstance(self.given, ServerAddress):
            return self.given
        if "heartbeat" in self.given.answer("/api/v2/heartbeat")[1]:
            return ChromaServer(self.given)
        status, said = self.given.answer("/")
        if "qdrant" in said or status in (401, 403):
            return QdrantServer(self.given)
        mend = "Give the address of its HTTP interface; an export on the web must be downloaded first"
        raise NotAStoreError(self.name, "this is neither a Qdrant nor a Chroma server", mend)

    def version(self) -> Hashable:
        return self.name, self.given, self.options.model_dump_json()

    @property
    def place(self) -> str:
        return f"{self.database.place}#{self.collection}"

    @property
    def address(self) -> str | None:
        if "://" in self.name:
            return self.name
        return self.database.place if Path(self.database.place).is_absolute() else None

    def copy_of_history(self) -> File:
        """Taken by SQLite, so whole even while the agent writes."""
        if isinstance(self.history, Path):
            with sqlite_file(self.history) as database:
                return File(str(self.history), database.serialize())
        with self.history._lock:
            return File(str(self.history.db_path), self.history.connection.serialize())

    @cached_property
    def collection(self) -> str:
        every, chosen = self.database.collections(), self.options.collection
        if chosen is not None and chosen in every:
            return chosen
        if not (names := of_memories(every)):
            mend = "Check that the agent writes to this one"
            raise EmptyStoreError(self.name, "it has no collection", mend)
        if len(meant := [name for name in names if name.endswith(f"/{chosen}")]) == 1:
            return meant[0]  # only one of Chroma's databases has it
        if chosen is not None:
            raise InputError(self.name, f"it has no collection {chosen!r}", choose_from(chosen, names))
        if len(names) > 1:
            problem = f"it has {len(names):,} collections"
            raise InputError(self.name, problem, f"Pick one with `collection`. {choose_from('', names)}")
        return names[0]

    def read(self, progress: Progress | None = None) -> Store:
        read_at = datetime.now(UTC)
        history = self.history and self.copy_of_history()  # first, so that it is never ahead of the memories
        points = self._points(progress)
        if is_mem0 := all(point.fault for point in points) or any(
            point.document is None and {"data", "hash"} <= point.payload.keys() for point in points
        ):
            points.sort(key=lambda point: (str(point.payload.get("created_at")), str(point.id)))
            objects = [self._fault(point) or mem0.from_payload(point.id, point.payload) for point in points]
            reading = mem0.MEMORIES.read(
                self.name, objects, self.lenient, lambda at: f"id {points[at].id}", numbered=True
            )
        elif self.database.only_mem0:
            why = "no record has the keys data and hash"
            mend = "Pick mem0's with `collection`, or export this one as JSON"
            raise NotAStoreError(self.name, f"the collection {self.collection!r} is not mem0's: {why}", mend)
        else:
            reading = self._documents(points)
        hidden = [point.is_hidden for point in points]
        store = self.listed(mem0.DUMP.name if is_mem0 else "chroma", reading, hidden, points, read_at)
        if not (history and is_mem0):
            return store
        return _with_history(store, history, {str(point.id) for point in points}, self.lenient)

    def _fault(self, point: Point) -> InputError | None:
        mend = "Mend or delete it in the store"
        return InputError(f"{self.name}, id {point.id}", point.fault, mend) if point.fault else None

    def _points(self, progress: Progress | None) -> list[Point]:
        points: dict[Any, Point] = {}
        for page, total in self.database.pages(self.collection):
            points.update((point.id, point) for point in page)
            if progress:
                total = max(total, len(points), 1)
                progress(0.9 * len(points) / total, f"Reading memory {len(points):,} of {total:,}")
        if not points:
            problem = f"the collection {self.collection!r} has no memories"
            raise EmptyStoreError(self.name, problem, "Try again when the agent has stored some")
        return list(points.values())

    def _documents(self, points: Sequence[Point]) -> Rows:
        """Fields come from the metadata, by their usual names."""
        keys = {key for point in points for key in point.payload}
        undated = "created_at" not in map_fields(keys, self.lenient.map)
        records = []
        for place, point in enumerate(points):
            own = {"id": point.id, "content": point.document, "position": place}
            own = {key: value for key, value in own.items() if value is not None}
            records.append(
                {f"record.{key}" if key in own else key: value for key, value in point.payload.items()}
                | own
                | ({"created_at": point.added_at} if undated and point.added_at else {})
            )
        rows = rows_from_records(self.name, records, lambda at: f"id {points[at].id}", self.lenient)
        message = (
            "No metadata says when a memory was created, so the time at which Chroma stored it stands in."
            ' Only its folder gives that. If a key holds the date, name it: `map={"created_at": "KEY"}`.'
        )
        return rows.noting("stored-at", message) if undated and points[0].added_at else rows

    def marked(self) -> Sequence[Any]:
        with suppress(EmptyStoreError):
            return [point for point in self._points(None) if point.is_hidden]
        return []

    def mark(self, handles: Sequence[Any], hidden: bool) -> Iterator[Sequence[int]]:
        with self.database.opened(self.collection) as collection:
            for batch in batches(len(handles)):
                places = [place for place in batch if handles[place]]  # only the history tells of the rest
                written = _mark(collection, [handles[place] for place in places], hidden) if places else ()
                yield [place for place in places if handles[place].id in written]


def _mark(collection: Collection, points: Sequence[Point], hidden: bool) -> set[Any]:
    """Reads before and after writing, since the agent may write in between. Gives the ids that took."""
    read = {point.id: point for point in points}
    # Any other value under the mark's key is the owner's, and could not be put back.
    ours = [now for now in collection.fetch(list(read)) if now.mark in (None, HIDDEN)]
    same = [now for now in ours if now == read[now.id] or (now.is_hidden and not hidden)]
    if not same:
        return set()
    collection.write(same, hidden)
    after = [now for now in collection.fetch([point.id for point in same]) if now.is_hidden == hidden]
    rewritten = [now for now in after if hidden and now != read[now.id]]
    if rewritten:
        collection.write(rewritten, False)
    return {now.id for now in after} - {now.id for now in rewritten}


def _with_history(store: Store, file: File, listed: Set[str], options: ReadOptions) -> Store:
    """Collections may share a history, so of the memories that are absent only deleted ones count.

    `listed` are the ids in the collection, those of skipped records too.
    """

    def unused(why: str) -> Store:
        notice = Notice("other-history", f"{file.name} was not used: {why}.")
        return replace(store, notices=(*store.notices, notice))

    options = options.model_copy(update={"map": {}})
    try:
        history = store_from(mem0.HISTORY.read(file, options), mem0.HISTORY.name, options)
    except NotAStoreError:  # nothing has been logged
        return store
    except InputError:
        return unused("no history can be read in it")
    assert store.marks is not None
    is_present = pl.col("id").is_in(store.records["id"].implode())
    is_deleted = pl.col("deleted_at").is_not_null() | pl.col("retired_as").is_not_null()
    if history.records.filter(is_present).is_empty():
        return unused("it tells of none of these memories")
    known = history.records.filter(is_present | ~pl.col("id").is_in(list(listed)))
    kept = known.filter(is_present | is_deleted)
    digest = hashlib.sha256(records_jsonl(history)).hexdigest()
    both = combine([store, replace(history, records=kept, fingerprint=digest)], store.name)
    notices = both.notices
    if absent := len(known) - len(kept):
        message = (
            f"Left out: {count(absent, 'memory')} that {file.name} tells of, neither deleted nor in this"
            " collection. Another collection may share the history."
        )
        notices += (Notice("only-in-history", message),)
    rows = {id: row for row, id in enumerate(store.records["id"])}
    places, hidden = [rows.get(id) for id in both.records["id"]], store.marks.hidden.to_list()
    marks = replace(
        store.marks,
        hidden=pl.Series([row is not None and hidden[row] for row in places], dtype=pl.Boolean),
        handles=[None if row is None else store.marks.handles[row] for row in places],
    )
    return replace(both, marks=marks, notices=notices, dated=store.dated)
