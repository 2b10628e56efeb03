"""Connections to a SQLite file that an agent may be writing."""

import os
import shutil
import sqlite3
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from whyforget.model.errors import InputError
from whyforget.sources.live.agent_loop import paused
from whyforget.sources.live.rows import WAIT_SECONDS, is_a


def header(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(20)


@dataclass(frozen=True)
class SqliteFile:
    name: str
    owner: Any = field(default=None, repr=False)
    """The agent's own store. Its file is opened only by its own SQLite, or the process's locks could drop."""

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        # An async store's connection is tied to its thread, and is of the same SQLite as ours.
        lent = self.owner.conn if is_a(self.owner, "langgraph.", "SqliteStore") else None
        faults = (sqlite3.Error, OSError, lent.Error if lent else UnicodeError)
        try:
            with ExitStack() as stack:
                if self.owner:
                    stack.enter_context(self.owner.lock if lent else paused(self.owner))
                database = lent or self._connect(stack, writing)
                factory, database.text_factory = database.text_factory, _decoded
                stack.callback(setattr, database, "text_factory", factory)
                database.execute("begin immediate" if writing else "begin")
                with database:
                    yield database
        except faults as error:
            raise self._explained(error, writing) from None

    def stamp(self) -> Hashable:
        """It differs once the file has been written. The agent's own connection gives no such sign."""
        if self.owner:
            return object()
        found = [path.stat() for end in ("", "-wal") if (path := Path(self.name + end)).exists()]
        return tuple((each.st_size, each.st_mtime_ns) for each in found if each.st_size)

    def _connect(self, stack: ExitStack, writing: bool) -> sqlite3.Connection:
        path = Path(self.name).resolve()
        uri = f"{path.as_uri()}?mode=rw" if writing or self.owner else _reading_uri(path, stack)
        database = sqlite3.connect(uri, uri=True, timeout=WAIT_SECONDS, isolation_level=None)
        stack.enter_context(closing(database))
        database.execute("pragma trusted_schema = off")
        database.execute(f"pragma query_only = {not writing}")
        return database

    def _explained(self, error: Exception, writing: bool) -> InputError:
        if "locked" in str(error):
            return InputError(
                self.name, "another program keeps it locked", "Try again when that has finished"
            )
        if writing:
            mend = "Check that you may write to the file and its folder"
            return InputError(self.name, f"it cannot be written ({error})", mend)
        if isinstance(error, OSError) or "unable to open" in str(error):
            return InputError(self.name, f"it cannot be read ({error})", "Check the path")
        mend = "Stop the application and copy the database again, with its -wal file if it has one"
        return InputError(self.name, "it is not a whole, sound SQLite database", mend)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _reading_uri(path: Path, stack: ExitStack) -> str:
    """In WAL mode, a plain read-only connection would make the -wal and -shm files and leave them behind."""
    wal, shm, journal = (Path(f"{path}-{end}").exists() for end in ("wal", "shm", "journal"))
    if wal and shm:
        return f"{path.as_uri()}?mode=ro&readonly_shm=1"
    if wal:  # a copy that nobody has open
        folder = Path(stack.enter_context(TemporaryDirectory()))
        for end in ("", "-wal"):
            shutil.copyfile(f"{path}{end}", folder / f"copy{end}")
        return (folder / "copy").as_uri()
    is_wal_mode = header(path)[18:19] == b"\2"
    if (is_wal_mode or journal) and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        # Only such a connection tidies up, or rolls back what a killed writer left. It can only query.
        return f"{path.as_uri()}?mode=rw"
    return f"{path.as_uri()}?mode=ro{'&immutable=1' if is_wal_mode else ''}"
