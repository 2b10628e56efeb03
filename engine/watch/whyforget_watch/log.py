"""The search log."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from whyforget_watch.hits import Hit

if sys.platform != "win32":
    import fcntl


class SearchLog:
    def __init__(self, path: str | os.PathLike[str] | None, questions: bool) -> None:
        self.path = None if path is None else Path(path).expanduser().absolute()
        self.questions = questions
        self.warned = False
        if self.path is not None:
            try:  # so that a sync finds it even before the first search
                open(self.path, "ab", opener=_for_its_owner).close()
            except OSError as error:
                self._warn(error)

    def search(
        self, searched: str | None, question: object, found: Sequence[Hit], given: Sequence[Hit]
    ) -> None:
        scopes = {hit.scope for hit in found}
        shown = {(hit.scope, hit.id) for hit in given}
        hidden = [hit for hit in found if hit.hidden and (hit.scope, hit.id) not in shown]
        line = {
            "scope": (next(iter(scopes)) if len(scopes) == 1 else None) or searched,
            "question": question if self.questions else None,
            "memory_ids": [hit.id for hit in found],
            "hidden_ids": [hit.id for hit in hidden],
        }
        if len(scopes) > 1:
            line |= {
                "memory_scopes": [hit.scope for hit in found],
                "hidden_scopes": [hit.scope for hit in hidden],
            }
        self._append(line)

    def fetch(self, memories: Iterable[tuple[str | None, str]]) -> None:
        """Each is a scope and an id."""
        by_scope: dict[str | None, list[str]] = {}
        for scope, id in memories:
            by_scope.setdefault(scope, []).append(id)
        for scope, ids in by_scope.items():
            self._append({"scope": scope, "fetched_ids": ids})

    def _append(self, line: dict[str, Any]) -> None:
        if self.path is None:
            return
        try:
            line = {"time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"), **line}
            text = json.dumps({key: value for key, value in line.items() if value is not None})
            # One unbuffered append is never interleaved with another; opening each time survives rotation.
            with open(self.path, "ab", buffering=0, opener=_for_its_owner) as file, _turn(file.fileno()):
                data = b"\n" * _ends_torn(self.path) + f"{text}\n".encode()
                if file.write(data) < len(data):
                    raise OSError("a line was cut short, as by a full disk")
        except Exception as error:
            self._warn(error)

    def _warn(self, error: Exception) -> None:
        if not self.warned:
            self.warned = True
            # Not `warnings`, which a program can turn into errors.
            logging.getLogger("whyforget_watch").warning(
                "Searches are not being logged to %s: %s", self.path, error
            )


def _for_its_owner(path: str, flags: int) -> int:
    """A new log is private, since it holds users' questions. One that exists keeps its mode."""
    return os.open(path, flags, 0o600)


def _ends_torn(path: Path) -> bool:
    with suppress(OSError):
        if path.stat().st_size:  # a pipe has none, and must not be read
            with path.open("rb", buffering=0) as file:
                file.seek(-1, os.SEEK_END)
                return file.read(1) != b"\n"
    return False


@contextmanager
def _turn(descriptor: int) -> Iterator[None]:
    """So that a line which another writer has only begun is not taken for a torn one.

    The wait is short, since a search matters more than an empty line in the log.
    """
    if sys.platform == "win32":
        yield
        return
    with suppress(OSError):  # not every disk has locks
        for _ in range(100):
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.001)
    try:
        yield
    finally:
        with suppress(OSError):  # closing would not release it while a forked child has the file
            fcntl.flock(descriptor, fcntl.LOCK_UN)
