"""How much can be read. Each limit is far above a real store; docs/formats.md states them."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from whyforget.model.errors import InputError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 1_000 * MEGABYTE
MAX_UNPACKED_BYTES = 2_000 * MEGABYTE
MAX_RECORD_BYTES = 10 * MEGABYTE
MAX_NESTING = 100
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000
# What a workbook may ask for, beyond what is in proportion to its contents.
MAX_EMPTY_CELLS = 10_000_000
MAX_REPEATED_BYTES = 100 * MEGABYTE

LEAST_BYTES_A_MEMORY = 400
"""Half of what a short one takes while it is read and ranked."""

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_CLUSTER = (
    'Add `cluster="local"` to inspect, sweep, check, backtest, report or export, which needs the store as'
    " JSON Lines or Parquet"
)
_WAYS = f"{_CLUSTER}. From those or a SQL database, `scope` reads one user, and serve opens one at a time"


class TooLargeError(InputError):
    """One process cannot read it whole."""

    def not_by_user(self, why: str) -> "TooLargeError":
        return TooLargeError(
            self.place, f"{self.problem}, and one user cannot be read alone, since {why}", _CLUSTER
        )


@contextmanager
def _mended_by(mend: str) -> Iterator[None]:
    try:
        yield
    except TooLargeError as error:
        raise InputError(error.place, error.problem, mend) from None


def reading_an_exam() -> AbstractContextManager[None]:
    return _mended_by("An exam is read whole, even with a cluster: keep a random sample of its questions")


def reading_a_log() -> AbstractContextManager[None]:
    return _mended_by("A log is read whole, even with a cluster: keep its latest weeks, or some of its users")


def reading_an_upload() -> AbstractContextManager[None]:
    return _mended_by(
        "Save it as JSON Lines or Parquet, and start whyforget serve on its path, which opens one user at a"
        ' time. For every user at once, the commands take `cluster="local"`'
    )


def memory_bytes() -> int | None:
    """This machine's, or its container's. None where that cannot be told."""
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for limit in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            sizes.append(int(Path(limit).read_text(encoding="ascii")))
    return min((size for size in sizes if size > 0), default=None)


def fits_memory(memories: int) -> bool:
    return (room := memory_bytes()) is None or memories * LEAST_BYTES_A_MEMORY <= room


def check_memory(name: str, memories: int) -> None:
    if not fits_memory(memories):
        room = _megabytes(round(memory_bytes() or 0, -6))
        problem = f"its {memories:,} or so memories cannot fit in this machine's {room} of memory"
        raise TooLargeError(name, problem, _WAYS)


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLargeError(name, f"it is over the limit of {_megabytes(MAX_FILE_BYTES)} a file", _WAYS)


def check_unpacked_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(
            name, f"unpacked, it is over the limit of {_megabytes(MAX_UNPACKED_BYTES)}", _WAYS
        )


def check_table_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        problem = (
            f"its {rows:,} rows by {columns:,} columns are over the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )
        if columns > MAX_COLUMNS:
            raise InputError(name, problem, "Remove stray cells and unused columns, or split the file")
        raise TooLargeError(name, problem, f"Remove stray cells and unused columns. Or else: {_WAYS}")


def check_empty_cells(name: str, area: int, filled: int, corner: str) -> None:
    if area > MAX_EMPTY_CELLS + 10 * filled:
        problem = (
            f"a sheet reaches to cell {corner}, and is over the limit of {MAX_EMPTY_CELLS:,} empty cells"
        )
        raise InputError(name, problem, "Delete the stray cells far below or beside the table")


def check_repeated_text(name: str, size: int, unpacked: int) -> None:
    if size > MAX_REPEATED_BYTES + 2 * unpacked:
        problem = f"the text that its cells repeat is over the limit of {_megabytes(MAX_REPEATED_BYTES)}"
        raise InputError(
            name, problem, "Remove the long text that is copied down many rows, or save it as CSV"
        )


def record_too_large(place: str) -> InputError:
    problem = f"the record is over the limit of {_megabytes(MAX_RECORD_BYTES)}"
    return InputError(place, problem, "Shorten it, or split it into several memories")


def nested_too_deeply(place: str) -> InputError:
    problem = f"the JSON is nested too deeply (the limit is {MAX_NESTING} levels)"
    return InputError(place, problem, "Flatten or remove that value")


def _megabytes(size: int) -> str:
    return f"{size / MEGABYTE:,g} MB"
