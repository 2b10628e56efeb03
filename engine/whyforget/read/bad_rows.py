"""Rows that cannot be read: the first stops the reading, unless they are to be skipped and listed."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count
from whyforget.read.rows import Rows

MOST_LISTED = 1_000
EXPORT_AGAIN = "Export the store again, or choose another file"
_BY_THE_READER = -1


@dataclass(frozen=True)
class Skipped:
    listed: tuple[tuple[int, InputError], ...] = ()
    """The first faults, each with its row's index. Those that the reader found have none, and come first."""
    total: int = 0

    def __add__(self, other: "Skipped") -> "Skipped":
        listed = sorted((*self.listed, *other.listed), key=lambda fault: fault[0])
        return Skipped(tuple(listed[:MOST_LISTED]), self.total + other.total)

    def after(self, rows: int) -> "Skipped":
        """As they stand once so many rows are put before them."""
        moved = ((at if at == _BY_THE_READER else at + rows, fault) for at, fault in self.listed)
        return Skipped(tuple(moved), self.total)

    def notices(self) -> tuple[Notice, ...]:
        messages = [f"Skipped {fault.place}: {fault.problem}." for _, fault in self.listed]
        if more := self.total - len(messages):
            messages.append(f"Skipped {count(more, 'more bad row')}.")
        return tuple(Notice("skipped-row", message) for message in messages)

    def nothing_left(self, file: str) -> InputError:
        """Why a file gave no record."""
        empty = EmptyStoreError(file, "it holds no memories", EXPORT_AGAIN)
        return self.listed[0][1] if self.listed else empty


class BadRows:
    """Stops at the first bad row or, on request, notes each one."""

    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        self.skip = options.skip_bad_rows
        self.earlier = rows.skipped
        self.faults: dict[int, Callable[[int], InputError]] = {}

    def add(self, indices: pl.Series, fault: Callable[[int], InputError]) -> None:
        if indices.is_empty():
            return
        if not self.skip:
            raise fault(indices[0])
        self.faults = dict.fromkeys(indices, fault) | self.faults

    def without(self, records: pl.DataFrame) -> pl.DataFrame:
        return records.filter(~pl.col("index").is_in(list(self.faults))) if self.faults else records

    def skipped(self) -> Skipped:
        earlier = tuple((_BY_THE_READER, fault) for fault in self.earlier[:MOST_LISTED])
        later = tuple((index, self.faults[index](index)) for index in sorted(self.faults)[:MOST_LISTED])
        return Skipped(earlier, len(self.earlier)) + Skipped(later, len(self.faults))
