"""The search log."""

import json
import logging
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from whyforget_watch.hits import Hit


class SearchLog:
    def __init__(self, path: str | os.PathLike[str] | None, questions: bool) -> None:
        self.path = None if path is None else Path(path).expanduser().absolute()
        self.questions = questions
        self.warned = False
        if self.path is not None:
            try:  # so that a sync finds it even before the first search
                self.path.open("ab").close()
            except OSError as error:
                self._warn(error)

    def add(self, searched: str | None, question: object, found: Sequence[Hit], given: Sequence[Hit]) -> None:
        if self.path is None:
            return
        try:
            scopes = {hit.scope for hit in found}
            shown = {(hit.scope, hit.id) for hit in given}
            line = {
                "time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                "scope": (scopes.pop() if len(scopes) == 1 else None) or searched,
                "question": question if self.questions else None,
                "memory_ids": [hit.id for hit in found],
                "hidden_ids": [hit.id for hit in found if hit.hidden and (hit.scope, hit.id) not in shown],
            }
            text = json.dumps({key: value for key, value in line.items() if value is not None})
            # One unbuffered append is never interleaved with another; opening each time survives rotation.
            with self.path.open("ab", buffering=0) as file:
                file.write(f"{text}\n".encode())
        except Exception as error:
            self._warn(error)

    def _warn(self, error: Exception) -> None:
        if not self.warned:
            self.warned = True
            # Not `warnings`, which a program can turn into errors.
            logging.getLogger("whyforget_watch").warning(
                "Searches are not being logged to %s: %s", self.path, error
            )
