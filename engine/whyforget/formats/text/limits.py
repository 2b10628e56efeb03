"""How much can be read. Each limit is far above a real store; docs/formats.md states them."""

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

_SPLIT = "Export fewer memories at a time, such as one group of users a file"


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(name, f"it is over the limit of {_megabytes(MAX_FILE_BYTES)} a file", _SPLIT)


def check_unpacked_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(name, f"unpacked, it is over the limit of {_megabytes(MAX_UNPACKED_BYTES)}", _SPLIT)


def check_table_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        problem = (
            f"its {rows:,} rows by {columns:,} columns are over the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )
        raise InputError(name, problem, "Remove stray cells and unused columns, or split the file")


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
