"""One sync or restore at a time. The system lets go of these locks when a process dies."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from whyforget.model.errors import BusyError
from whyforget.recall.vectors import cache_path

if TYPE_CHECKING:
    from whyforget.workspace.workspace import Workspace


@contextmanager
def alone(place: str, workspace: "Workspace", name: str) -> Iterator[None]:
    """Hold both the live store and its name in the workspace."""
    busy = BusyError(name, "another sync or restore of this store is running", "Let it finish, and try again")
    (folder := cache_path().with_name("locks")).mkdir(parents=True, exist_ok=True)
    saved = f"{os.path.realpath(workspace.place) if workspace.database.file else workspace.place} {name}"
    with ExitStack() as held:
        for key in (place, saved):
            try:
                held.enter_context(FileLock(folder / hashlib.sha256(os.fsencode(key)).hexdigest(), timeout=0))
            except Timeout:
                raise busy from None
        if not held.enter_context(workspace.database.claiming(name)):
            raise busy
        yield
