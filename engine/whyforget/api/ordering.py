"""Changing the order or the dates of exports that were opened together."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import TypeVar

from whyforget.history.exports import Export
from whyforget.model.reading import ReadOptions, Upload
from whyforget.sources.naming import without_companions

__all__ = ["Export", "arranged", "files_of"]

Name = TypeVar("Name", bound=str | Upload)


def files_of(export: Export, names: Sequence[Name]) -> list[Name]:
    return [without_companions(names)[part] for part in export.parts]


def arranged(
    names: Sequence[Name],
    options: ReadOptions,
    exports: Sequence[Export],
    dates: Mapping[Export, date | None] | None = None,
) -> tuple[tuple[Name, ...], ReadOptions]:
    """The names and options that open `exports` in that order, with any new `dates`."""
    files: list[Name] = []
    dated: dict[str, str] = {}
    for export in exports:
        given = (dates or {}).get(export, export.taken_at if export.date.by == "given" else None)
        for file in files_of(export, names):
            files.append(file)
            dated |= {str(len(files)): given.isoformat()} if given else {}
    files += [name for name in names if name not in files]
    return tuple(files), options.model_copy(update={"dated": dated, "in_order": True})
