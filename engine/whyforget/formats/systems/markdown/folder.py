"""Several files of notes: which is an index, and which of its lines leads to each other file."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path, PurePath
from urllib.parse import unquote

import orjson
import polars as pl

from whyforget.formats.rows import dump_json
from whyforget.formats.systems.fields import Object
from whyforget.model.errors import Notice
from whyforget.model.in_file import INDEX_NAME, KEY, REACH_UNITS
from whyforget.model.store import Store
from whyforget.model.text import count

NOT_READ = "not-read"
_FILES_NAMED = 5
_LINK = re.compile(r"\]\(<?([^()<>#:\n]+\.(?:md|markdown|txt))[#>) ]|\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]")
_MENTION = re.compile(r"(?<![\w./-])[\w./-]+\.(?:md|markdown|txt)\b")


def is_index(name: str, block: str) -> bool:
    """A file of § entries holds the memories themselves, whatever it is called."""
    return name.lower() == INDEX_NAME.lower() and block != "entry"


def links_in(text: str) -> list[str]:
    """The notes that it links to, as `[title](file.md)` or `[[file]]`."""
    targets = (unquote(path) or f"{page.removesuffix('.md')}.md" for path, page in _LINK.findall(text))
    return list(dict.fromkeys(map(posixpath.normpath, targets)))


@dataclass
class _Notes:
    path: str
    store: Store
    metadata: list[Object]

    @property
    def places(self) -> list[Object]:
        return [each[KEY] for each in self.metadata]


def linked(stores: Sequence[Store], are_notes: Sequence[bool]) -> list[Store]:
    """The same stores, with each note's place given within the whole set of files."""
    paths = {
        n: Path(store.name).absolute()
        for n, store in enumerate(stores)
        if are_notes[n] and _is_one_file(store)
    }
    if len(paths) < 2:
        return list(stores)
    root = commonpath([path.parent for path in paths.values()])
    files = {
        n: _Notes(
            path.relative_to(root).as_posix(),
            stores[n],
            [orjson.loads(text) for text in stores[n].records["metadata"]],
        )
        for n, path in paths.items()
    }
    notes = list(files.values())
    _resolve_links(notes)
    if indexes := _indexes(notes):
        _hang_from(indexes, notes)
    else:
        _run_on(notes)
    return [_rewritten(files[n]) if n in files else store for n, store in enumerate(stores)]


def _is_one_file(store: Store) -> bool:
    """Not a folder or a snapshot, whose places are settled."""
    return bool(store) and all(
        orjson.loads(text or "{}").get(KEY, {}).get("file") == PurePath(store.name).name
        for text in store.records["metadata"]
    )


def _rewritten(file: _Notes) -> Store:
    metadata = pl.Series("metadata", [dump_json(each) for each in file.metadata])
    return replace(file.store, records=file.store.records.with_columns(metadata))


def _resolve_links(files: list[_Notes]) -> None:
    paths = {file.path for file in files}
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(posixpath.basename(path).lower(), []).append(path)

    def resolved(target: str, folder: str) -> str:
        path = posixpath.normpath(posixpath.join(folder, target))
        # An upload has lost its folder, and a wiki link never had one.
        alike = by_name.get(posixpath.basename(path).lower(), [])
        return alike[0] if path not in paths and len(alike) == 1 else path

    for file in files:
        folder = posixpath.dirname(file.path)
        for place, text in zip(file.places, file.store.records["content"], strict=True):
            links = {resolved(target, folder) for target in place.pop("links", [])}
            links |= paths & {resolved(name, folder) for name in _MENTION.findall(text)}
            place.update({"file": file.path}, **({"links": sorted(links)} if links else {}))


def _indexes(files: list[_Notes]) -> list[_Notes]:
    """Each MEMORY.md; else the file that links to the most others, if that is more than half of them."""
    if named := [file for file in files if file.places[0].get("role") == "index"]:
        return named
    paths = {file.path for file in files}

    def reached(file: _Notes) -> int:
        return len({link for place in file.places for link in place.get("links", [])} & paths - {file.path})

    best = max(files, key=reached)
    return [best] if reached(best) > (len(files) - 1) / 2 else []


def _hang_from(indexes: list[_Notes], files: list[_Notes]) -> None:
    """A topic file is reached as soon as its first index line is. One with no line is never cut."""
    leads: dict[str, Object] = {}
    for index in indexes:
        for place in index.places:
            place["role"] = "index"
            lead = {"index": index.path, "index_line": place["line"], "reach": place["reach"]}
            for link in place.get("links", []):
                leads.setdefault(link, lead)
    for file in files:
        for place in file.places:
            if place.setdefault("role", "topic") == "topic":
                place.update(leads.get(file.path, {"reach": dict.fromkeys(REACH_UNITS, 0)}))


def _run_on(files: list[_Notes]) -> None:
    before = dict.fromkeys(REACH_UNITS, 0)
    for file in files:
        for place in file.places:
            place["reach"] = {unit: before[unit] + place["reach"][unit] for unit in REACH_UNITS}
        before = file.places[-1]["reach"]


def shortened(notices: Sequence[Notice]) -> list[Notice]:
    """A large folder would otherwise bury its other notices under those of code blocks."""
    more = set([notice for notice in notices if notice.kind == NOT_READ][_FILES_NAMED:])
    message = f"Code, comments or bare headings were not read in {count(len(more), 'more file')}."
    return [notice for notice in notices if notice not in more] + [Notice(NOT_READ, message)] * bool(more)
