"""Writing all of a file or a folder, or nothing, and never over what was read.

What is new is its owner's alone, since it may quote memories. What is replaced keeps its mode.
"""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from whyforget.model.errors import InputError

Sources = Iterable[str | Path]
"""Files, and folders whose files, must not be changed."""


def write_file(path: str | Path, data: bytes, sources: Sources = ()) -> None:
    with new_file(path, sources) as file:
        file.write(data)


@contextmanager
def new_file(path: str | Path, sources: Sources = ()) -> Iterator[BinaryIO]:
    with _explained(path):
        given = Path(path)
        if given.exists() and not (given.is_file() or given.is_dir()):
            with given.open("wb") as stream:  # a pipe or a device must not be replaced
                yield stream
            return
        target = given.resolve()
        if target.is_dir():
            raise InputError(str(path), "it is a folder", "Name a file to write")
        if target.exists():
            _refuse_a_source(path, target, sources)
        draft = _draft_of(target)
        try:
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
            _set_mode(draft, target)
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def new_folder(path: str | Path, pattern: str, sources: Sources = ()) -> Iterator[Path]:
    """A folder to fill with files named by the glob `pattern`. One that holds only such files is reused."""
    with _explained(path):
        target = Path(path).resolve()
        _refuse_a_source(path, target, sources)
        earlier = list(target.iterdir()) if target.exists() else []
        if other := next((each for each in earlier if not each.match(pattern) and each.name[0] != "."), None):
            problem = f"it holds other files, such as {other.name}"
            raise InputError(str(path), problem, "Name a new or an empty folder")
        draft = _draft_of(target)
        draft.mkdir(0o700)
        try:
            yield draft
            target.mkdir(0o700, exist_ok=True)
            for file in draft.iterdir():
                _set_mode(file, target / file.name)
            for file in target.glob(pattern):
                file.unlink()
            for file in draft.iterdir():
                shutil.move(file, target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def check_writable(path: str | Path, sources: Sources = (), pattern: str | None = None) -> None:
    """Refuse now what `new_file`, or with a `pattern` `new_folder`, would refuse later. Nothing is left."""
    given = Path(path)
    if pattern is None and given.exists() and not (given.is_file() or given.is_dir()):
        return  # opening a pipe would end it
    with (
        suppress(_OnlyTryingError),
        new_folder(path, pattern, sources) if pattern else new_file(path, sources),
    ):
        raise _OnlyTryingError


class _OnlyTryingError(Exception):
    pass


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"it cannot be written ({error.strerror or error})"
        mend = "Choose a folder that exists and that you may write to"
        raise InputError(str(path), problem, mend) from None


def _refuse_a_source(path: str | Path, target: Path, sources: Sources) -> None:
    places = [place for place in (target, *target.parents) if place.exists()]
    if any(Path(source).exists() and any(map(Path(source).samefile, places)) for source in sources):
        raise InputError(str(path), "it is a source, and sources are never changed", "Choose another name")


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{uuid.uuid4().hex}.part")


def _set_mode(draft: Path, target: Path) -> None:
    with suppress(OSError):  # not every disk has modes
        draft.chmod(target.stat().st_mode & 0o777 if target.exists() else 0o600)
