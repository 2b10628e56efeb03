"""Options for reading a file whose content leaves a doubt, such as the order of day and month."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ReadOptions(BaseModel):
    """How to read a file whose content leaves a doubt, such as `ReadOptions(date_order="dmy")`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: str | None = None
    map: dict[str, str] = {}
    """From a record field to the column or key that holds it."""
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False
    infer: bool = True
    """Infer absent signals from wording."""
    dated: dict[str, str] = {}
    """From a file's name, or its place among the files from "1", to the date on which it was exported."""
    in_order: bool = False
    """Several exports are named oldest first, whatever their dates suggest."""
    # Not dumped while it is off, so that the fingerprints in earlier reports still match.
    group_namespaces: bool = Field(default=False, exclude_if=lambda grouped: not grouped)
    """Namespaces nested under one user, such as `memories.jon.episodes`, share that user's scope."""
    table: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The table to read, in a SQLite file or a PostgreSQL database."""
    collection: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The collection to read, where Chroma or mem0 has several."""
    top: int | None = Field(default=None, ge=1, exclude_if=lambda top: top is None)
    """How many hits of a logged search count. With None: the first of a list, or every row."""

    def __repr_args__(self) -> Iterable[tuple[str, object]]:
        return self.model_dump(exclude_defaults=True).items()


@dataclass(frozen=True)
class Upload:
    """A file that arrived as bytes. It stands wherever a path does."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name
