"""Passing over a bad row, for readers that go a row at a time."""

from dataclasses import replace

from whyforget.formats.reader import Reading
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions


class Skipping:
    """Around the reading of each row: with `skip_bad_rows` its fault is kept, and otherwise raised."""

    def __init__(self, options: ReadOptions) -> None:
        self.skip = options.skip_bad_rows
        self.faults: list[InputError] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if self.skip and isinstance(error, InputError):
            self.faults.append(error)
            return True
        return False

    def noted_in(self, read: Reading) -> Reading:
        return replace(read, rows=replace(read.rows, skipped=(*self.faults, *read.rows.skipped)))
