"""Where an erased text still is, outside the workspace, with the call that deletes it there."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from glob import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.previews import Remain
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.model.times import to_utc
from whyforget.read.files import File
from whyforget.read.sqlite import has_table, read_table
from whyforget.sources.live.live import Live
from whyforget.sources.live.vectors import Vectors
from whyforget.sources.opening import live_named
from whyforget.workspace.log_erasure import can_be_cleaned
from whyforget.workspace.tombstones import Eraser
from whyforget.workspace.workspace import Workspace

_CALLS = {
    "langgraph": ("store.delete({namespace!r}, {id!r})", "store.put({namespace!r}, {id!r}, NEW_VALUE)"),
    "mem0": ("memory.delete({id!r})", "memory.update({id!r}, NEW_TEXT)"),
    "chroma": ("collection.delete(ids=[{id!r}])", "collection.update(ids=[{id!r}], documents=[NEW_TEXT])"),
}
"""For each system, how to delete a memory and how to rewrite one."""


def _call(format: str, namespace: str, id: str, *, rewrite: bool = False) -> str:
    return _CALLS[format.partition("-")[0]][rewrite].format(namespace=tuple(namespace.split(".")), id=id)


def remains(workspace: Workspace, name: str) -> list[Remain]:
    """All that an erasure cannot reach, of the live store and the log that a name remembers."""
    setup, found = workspace.enforcement(name).setup, list[Remain]()
    format = workspace.snapshots(name)[-1].format
    erased = workspace.log(name, kinds=["erase"]).drop_nulls("id").select(IDENTITY)
    try:
        if setup.address:
            live = live_named(None, name, workspace, None)
            found += remains_in(live, live.with_record(live.read_or_empty()))
            if format.startswith("mem0") and not (isinstance(live, Vectors) and live.history):
                where = "mem0's history.db, wherever the agent keeps it,"
                call = _sql("history.db", "history", "memory_id", list(erased["id"]))
                found.append(Remain(where, "may hold it", (call,)))
    except InputError as error:
        calls = tuple(_call(format, *memory) for memory in erased.unique().sort(IDENTITY).rows())
        found.append(Remain(str(setup.address), f"may hold it, and was not read ({error.problem})", calls))
    if setup.log and (log := Path(setup.log)):
        others = sorted(log.parent.glob(f"{escape(log.name)}[.-]*"))
        for path in [*([log] if log.is_file() and not can_be_cleaned(log) else []), *others]:
            found.append(Remain(str(path), "is a log that may hold it", (shlex.join(["rm", str(path)]),)))
    return found


def remains_in(live: Live, store: Store) -> Iterator[Remain]:
    """`store` is the live one with its record."""
    if live.record is None or (listed := store.as_listed) is None:
        return
    if listed.marks and store.records is not listed.records:
        said = pl.struct("content", "topic", "metadata")
        rows = store.observed().with_columns(was=listed.records.select(said).to_series())
        rows = rows.join(store.records.select(*IDENTITY, now=said), IDENTITY, "left", maintain_order="left")
        was_cleaned = pl.col("now").struct.json_encode().str.contains("[erased]", literal=True)
        quotes = was_cleaned & (pl.col("now") != pl.col("was"))
        for rewrite, which in enumerate((pl.col("is_erased"), quotes)):
            if chosen := rows.filter(which, "is_there").select("listed", *IDENTITY).rows():
                handles, is_keyed = listed.marks.handles, listed.format.startswith("langgraph")
                calls = tuple(
                    _call(listed.format, *(handles[n][:2] if is_keyed else memory), rewrite=bool(rewrite))
                    for n, *memory in chosen
                )
                holds = f"still holds {count(len(chosen), 'erased memory')}"
                quoting = f"still quotes what was erased, in {count(len(chosen), 'other memory')}"
                yield Remain(live.name, quoting if rewrite else holds, calls)
    if isinstance(live, Vectors) and live.history:
        with live.record.workspace.reading(live.record.name) as saved:
            eraser = Eraser(saved, incoming=listed.records.select(IDENTITY).rows())
            found = _in_history(live.copy_of_history(), eraser) if eraser.tombstones else None
        yield from filter(None, [found])


def _in_history(file: File, eraser: Eraser) -> Remain | None:
    """mem0 keeps every wording there, even of a deleted memory, and each user's last messages."""

    def rows(table: str, *columns: str) -> list[list[Any]]:
        found = read_table(file, table, set(columns)) if has_table(file, table, set(columns)) else []
        return [[row[column] for column in columns] for row in found]

    events, said = rows("history", "memory_id", "old_memory", "new_memory"), []
    memories = [id for id, *texts in events if any(text and eraser.recognises(id, text) for text in texts)]
    for id, session, text, at in rows("messages", "id", "session_scope", "content", "created_at"):
        for user in (unquote(part.partition("=")[2]) for part in (session or "").split("&")):
            left = eraser.erased_users.get(user)
            if (left and to_utc(datetime.fromisoformat(at)) <= left) or eraser.quotes(user, text or ""):
                said.append(id)
    chosen = (("history", "memory_id", memories), ("messages", "id", said))
    calls = tuple(_sql(file.name, *each) for each in chosen if each[2])
    return Remain(file.name, "still holds what was erased", calls) if calls else None


def _sql(path: str, table: str, column: str, ids: list[str]) -> str:
    listed = ", ".join("'{}'".format(id.replace("'", "''")) for id in dict.fromkeys(ids))
    statement = f"DELETE FROM {table} WHERE {column} IN ({listed}); VACUUM"
    is_plain = not set(statement) & set('"$`\\!')
    return f"sqlite3 {shlex.quote(path)} " + (f'"{statement}"' if is_plain else shlex.quote(statement))
