"""What a format must provide."""

from collections.abc import Callable
from dataclasses import dataclass

from whyforget.formats.rows import Rows
from whyforget.formats.text.file import File
from whyforget.model.errors import Notice
from whyforget.model.exam import Exam
from whyforget.model.reading import ReadOptions
from whyforget.model.times import AsOf


@dataclass(frozen=True)
class Reading:
    rows: Rows
    exam: Exam | None = None
    default_as_of: AsOf = "latest"
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Reader:
    name: str
    detect: Callable[[File], bool]
    """Judges by content, never by file name."""
    read: Callable[[File, ReadOptions], Reading]
