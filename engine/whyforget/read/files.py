"""A file's bytes, the text, JSON or TOML in them, and the limits on their size."""

import io
import json
import os
import re
import tomllib
from codecs import BOM_UTF8, BOM_UTF32_BE, BOM_UTF32_LE
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.reading import Upload

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 1_000 * MEGABYTE
MAX_UNPACKED_BYTES = 2_000 * MEGABYTE
MAX_RECORD_BYTES = 10 * MEGABYTE
MAX_NESTING = 100
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000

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
def read_whole(mend: str) -> Iterator[None]:
    """Around the reading of a file that no cluster can help with."""
    try:
        yield
    except TooLargeError as error:
        raise InputError(error.place, error.problem, mend) from None


def reading_an_exam() -> AbstractContextManager[None]:
    return read_whole("An exam is read whole, even with a cluster: keep a random sample of its questions")


def reading_an_upload() -> AbstractContextManager[None]:
    return read_whole(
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
        room = megabytes(round(memory_bytes() or 0, -6))
        problem = f"its {memories:,} or so memories cannot fit in this machine's {room} of memory"
        raise TooLargeError(name, problem, _WAYS)


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLargeError(name, f"it is over the limit of {megabytes(MAX_FILE_BYTES)} a file", _WAYS)


def check_unpacked_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(name, f"unpacked, it is over the limit of {megabytes(MAX_UNPACKED_BYTES)}", _WAYS)


def check_table_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        problem = (
            f"its {rows:,} rows by {columns:,} columns are over the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )
        if columns > MAX_COLUMNS:
            raise InputError(name, problem, "Remove stray cells and unused columns, or split the file")
        raise TooLargeError(name, problem, f"Remove stray cells and unused columns. Or else: {_WAYS}")


def nested_too_deeply(place: str) -> InputError:
    problem = f"the JSON is nested too deeply (the limit is {MAX_NESTING} levels)"
    return InputError(place, problem, "Flatten or remove that value")


def megabytes(size: int) -> str:
    return f"{size / MEGABYTE:,g} MB"


ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
SQLITE = b"SQLite format 3\0"
_BINARY_OPENINGS = (SQLITE, ZIP, OLD_OFFICE, b"PAR1\x15", b"\x1f\x8b", b"%PDF-", b"\x89PNG", b"\xff\xd8\xff")

_JSON = json.JSONDecoder(parse_constant={"Infinity": inf, "-Infinity": -inf}.get, strict=False)
_LONE_SURROGATE = re.compile(
    r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(?P<lone>\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)


@dataclass(frozen=True, repr=False)
class File:
    """What a reader is given: a `name`, the bytes as `data`, and those decoded as `text` or `json()`.

    Read from disk or uploaded: readers never see the difference, and cannot touch the original.
    """

    name: str
    data: bytes
    wal: bytes | None = None
    """The write-ahead log beside a SQLite file, which holds its newest rows."""
    encoding: str | None = None
    """The encoding that the user named, if any."""
    first_line: int = 1
    """Where it starts, if it is a piece of a longer file."""

    def __post_init__(self) -> None:
        check_file_size(self.name, len(self.data))

    def __repr__(self) -> str:
        return f"<File {self.name!r}: {len(self.data):,} bytes>"

    @classmethod
    def read(cls, path: str | Path | Upload, encoding: str | None = None) -> "File":
        if isinstance(path, Upload):
            return cls(path.name, path.data, encoding=encoding)
        data, log = _read_bytes(path), f"{path}-wal"
        has_log = data.startswith(SQLITE) and Path(log).is_file()
        return cls(str(path), data, _read_bytes(log) if has_log else None, encoding)

    def with_encoding(self, encoding: str | None) -> "File":
        return self if encoding in (None, self.encoding) else replace(self, encoding=encoding)

    @property
    def is_binary(self) -> bool:
        """A database, workbook, archive or picture: never to be decoded as text."""
        if self.data.startswith(_BINARY_OPENINGS) or (self.data[:4] == self.data[-4:] == b"PAR1"):
            return True
        return b"\0\0\0\0" in self.data[:1024] and not self.data.startswith((BOM_UTF32_LE, BOM_UTF32_BE))

    @cached_property
    def utf8(self) -> bytes:
        """The text as UTF-8 with no byte-order mark, whatever it was saved in. A binary file has none."""
        if self.is_binary:
            return b""
        return self.data.removeprefix(BOM_UTF8) if self._is_utf8 else self.text.encode(errors="replace")

    @cached_property
    def text(self) -> str:
        if self.is_binary:
            raise InputError(self.name, "it is not a text file", "Choose another file, or leave out `format`")
        try:
            return self.data.decode(self._encoding).removeprefix("\ufeff")
        except (LookupError, ValueError):
            mend = "Save it as UTF-8, or give `encoding` a name such as cp1252 or shift_jis"
            raise InputError(self.name, f"it cannot be read as {self._encoding!r}", mend) from None

    @property
    def guessed_encoding(self) -> str | None:
        """The legacy encoding that the text was read in, if it is not Unicode and nobody named it."""
        return None if self.is_binary or self.encoding or self._encoding.startswith("utf") else self._encoding

    @cached_property
    def _is_utf8(self) -> bool:
        # Not decoded: one emoji would make the text four times the file's size. A zero means UTF-16.
        with suppress(pl.exceptions.ComputeError):
            valid = self.data.isascii() or pl.Series([self.data]).cast(pl.String).len() == 1
            return valid and not self.encoding and 0 not in self.data[:4]
        return False

    @cached_property
    def _encoding(self) -> str:
        if self.encoding or self._is_utf8:
            return self.encoding or "utf-8"
        from chardet import EncodingEra, detect  # slow to import, and few files need it

        guess = detect(
            self.data,
            encoding_era=EncodingEra.MODERN_WEB,
            max_bytes=len(self.data),
            prefer_superset=True,
            compat_names=False,
        )
        return guess["encoding"] or "utf-8"

    def json(self) -> Any:
        """The whole file as one JSON value."""
        return self._json

    @cached_property
    def _json(self) -> Any:
        return parse_json(self.text, self.name)

    def toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            mend = "Mend it there; text needs double quotes around it"
            raise InputError(self.name, f"it is not valid TOML: {error}", mend) from None


@contextmanager
def opened(path: str | Path, name: str | None = None) -> Iterator[BinaryIO]:
    try:
        with Path(path).open("rb") as file:
            yield file
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(name or str(path), f"it cannot be read ({reason})", "Check the path") from None


def _read_bytes(path: str | Path) -> bytes:
    with opened(path) as file:
        size = os.fstat(file.fileno()).st_size
        check_file_size(str(path), size)
        # A pipe has no size, and may have no end.
        return file.read() if size else file.read(MAX_FILE_BYTES + 1)


def opens_with(file: File, bracket: bytes) -> bool:
    return re.match(rb"\s*" + re.escape(bracket), file.utf8) is not None


def is_one_value(file: File) -> bool:
    """As opposed to JSON Lines."""
    if not (found := re.match(rb"\s*(\{[^\r\n]*)\s*(\S?)", file.utf8)):
        return opens_with(file, b"[")
    line, following = found[1].rstrip(), found[2]
    if following == b"{":
        return line.endswith(b"[")
    return following in (b"", b",", b"]") or not line.endswith(b"}")


def parse_lines(file: File) -> Iterator[tuple[int, Any]]:
    """Each line's number and JSON value. A broken line has its InputError for a value."""
    data = file.utf8 if b"\n" in file.utf8 else file.utf8.replace(b"\r", b"\n")
    for number, line in enumerate(io.BytesIO(data), start=file.first_line):
        if text := line.decode().strip():
            try:
                yield number, parse_json(text.lstrip("\ufeff").removesuffix(","), file.name, number)
            except InputError as fault:
                yield number, fault


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    """JSON as programs write it: NaN means no value, and half an emoji becomes U+FFFD."""
    if "\\ud" in text or "\\uD" in text:
        text = _LONE_SURROGATE.sub(lambda found: r"\ufffd" if found["lone"] else found[0], text)
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        place = f"{name}, line {first_line + error.lineno - 1}"
        problem = f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        raise InputError(place, problem, "Mend it there, or export the file again") from None
    except RecursionError:
        raise nested_too_deeply(f"{name}, line {first_line}") from None
    except ValueError:
        problem = "the JSON holds an enormous number"
        raise InputError(f"{name}, line {first_line}", problem, "Remove that value") from None


def json_or(text: str, otherwise: Any = None) -> Any:
    try:
        return parse_json(text, "")
    except InputError:
        return otherwise
