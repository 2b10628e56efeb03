"""What a format must provide, and what it declares about itself."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from whyforget.model.reading import ReadOptions
from whyforget.read.files import File
from whyforget.read.rows import Rows


@dataclass(frozen=True)
class DefaultLimit:
    """Where a library's listing stops unless it is asked for more."""

    lifted_by: Mapping[int, str]
    """From each such size to the argument that lifts it."""
    per_scope: bool
    """The library lists one scope at a time."""


@dataclass(frozen=True)
class Renumbered:
    """Ids that mean nothing outside their own export. A UUID lasts all the same."""

    counter: str
    """A pattern for such an id, which tells it from those of other formats in one store."""
    known_by: tuple[str, ...]
    """The fields that do last, within a scope."""
    person: str | None = None
    """The topic of the memory that describes the user, where the scope names only an agent."""


@dataclass(frozen=True, kw_only=True)
class Traits:
    """All that the rest of the engine may know of a format. Nothing tests a format's name."""

    is_history: bool = False
    """It logs changes to memories, deleted ones too, and names no scope."""
    ids_span_scopes: bool = False
    """An id names one memory in the whole store, so a record with no scope is known by its id alone."""
    ids_from_text: bool = False
    """Ids are made from the text, so the same text in two files is two memories."""
    cites_outside: bool = False
    """`derived_from` cites turns, episodes, files or conversations, which are not memories."""
    scope_from_path: Callable[[str], str] | None = None
    """Every file numbers its memories afresh, so each of several gets this scope."""
    expiry_lag: timedelta = timedelta()
    """How long after the start of its expiry date a memory is still visible."""
    renumbered: Renumbered | None = None
    """None if a memory keeps its id from one export to the next."""
    default_limit: DefaultLimit | None = None


@dataclass(frozen=True, repr=False)
class Reader(Traits):
    """A format of your own. Register it in the entry-point group `whyforget.readers`.

    `detect` says whether a `File` is in the format, and `read` gives its memories as native records:

        Reader("notes", lambda file: file.data.startswith(b"NOTES"),
               lambda file: [{"content": line} for line in file.text.splitlines()[1:]])
    """

    name: str
    detect: Callable[[File], bool]
    read: Callable[[File], Iterable[Mapping[str, Any]]]

    def __post_init__(self) -> None:
        if not self.name or "+" in self.name:  # it joins the formats of a store of several files
            raise ValueError(f"a reader needs a name with no + in it, not {self.name!r}")

    def __repr__(self) -> str:
        return f"<Reader {self.name!r}>"


@dataclass(frozen=True)
class RowReader(Traits):
    """The engine's own form of a reader, which gives columns and knows where each row stands."""

    name: str
    detect: Callable[[File], bool]
    """Judges by content, never by file name."""
    read: Callable[[File, ReadOptions], Rows]
