"""Notes in Markdown or plain text: a block a memory, or a whole file whose front matter names it."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, dropwhile, pairwise
from os.path import commonpath
from pathlib import Path, PurePath
from urllib.parse import unquote

import orjson
import polars as pl

from whyforget.model.errors import EmptyStoreError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import INDEX_NAME, KEY, PROSE, REACH_UNITS, in_file
from whyforget.model.store import Store
from whyforget.model.text import count, join_and
from whyforget.read.columns import map_fields
from whyforget.read.files import File
from whyforget.read.reader import RowReader
from whyforget.read.records import derive_id
from whyforget.read.rows import Object, Rows, dump_json
from whyforget.read.systems import markdown_blocks as layout
from whyforget.read.systems.fields import first_of, head, moment, record, respell_times, take
from whyforget.read.systems.listing import read_placed
from whyforget.read.systems.markdown_blocks import MARKER, SEPARATOR, Block, date_in

NOT_READ = "not-read"
_FILES_NAMED = 5
_LINK = re.compile(r"\]\(<?([^()<>#:\n]+\.(?:md|markdown|txt))[#>) ]|\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]")
_MENTION = re.compile(r"(?<![\w./-])[\w./-]+\.(?:md|markdown|txt)\b")


def links_in(text: str) -> list[str]:
    """The notes that it links to, as `[title](file.md)` or `[[file]]`."""
    targets = (unquote(path) or f"{page.removesuffix('.md')}.md" for path, page in _LINK.findall(text))
    return list(dict.fromkeys(map(posixpath.normpath, targets)))


def mentions_in(text: str) -> list[str]:
    """The notes that it links to or merely names, as in `see topics/kiln.md`."""
    return list(dict.fromkeys([*links_in(text), *map(posixpath.normpath, _MENTION.findall(text))]))


class _NoteFile:
    """One note file of several. Changing its `places` changes its memories' `metadata`."""

    def __init__(self, path: str, store: Store) -> None:
        self.path, self.store = path, store
        self.metadata = [orjson.loads(text) for text in store.records["metadata"]]
        self.places: list[Object] = [each[KEY] for each in self.metadata]

    def rewritten(self) -> Store:
        metadata = pl.Series("metadata", [dump_json(each) for each in self.metadata])
        return replace(self.store, records=self.store.records.with_columns(metadata))


def linked(stores: Sequence[Store]) -> list[Store]:
    """The same stores, with each note's place given within the whole set of files."""
    paths = {n: Path(store.name).absolute() for n, store in enumerate(stores) if _is_one_file(store)}
    if len(paths) < 2:
        return list(stores)
    root = commonpath([path.parent for path in paths.values()])
    files = {n: _NoteFile(path.relative_to(root).as_posix(), stores[n]) for n, path in paths.items()}
    notes = list(files.values())
    _resolve_links(notes)
    if indexes := _indexes(notes):
        _hang_from(indexes, notes)
    else:  # each file runs on from the one before
        for above, file in pairwise(notes):
            before = above.places[-1]["reach"]
            for place in file.places:
                place["reach"] = {unit: before[unit] + place["reach"][unit] for unit in REACH_UNITS}
    return [files[n].rewritten() if n in files else store for n, store in enumerate(stores)]


def _is_one_file(store: Store) -> bool:
    """Of notes. In a folder or a snapshot, their places are already worked out."""
    if store.format != NOTES.name or not store:
        return False
    return bool(store.records.select(in_file("file").eq_missing(PurePath(store.name).name).all()).item())


def _resolve_links(files: list[_NoteFile]) -> None:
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


def _indexes(files: list[_NoteFile]) -> list[_NoteFile]:
    """Each MEMORY.md; else the file that links to the most others, if that is more than half of them."""
    if named := [file for file in files if file.places[0].get("role") == "index"]:
        return named
    paths = {file.path for file in files}

    def reached(file: _NoteFile) -> int:
        return len({link for place in file.places for link in place.get("links", [])} & paths - {file.path})

    best = max(files, key=reached)
    return [best] if reached(best) > (len(files) - 1) / 2 else []


def _hang_from(indexes: list[_NoteFile], files: list[_NoteFile]) -> None:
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


def shortened(notices: Sequence[Notice]) -> list[Notice]:
    """A large folder would otherwise bury its other notices under those of code blocks."""
    more = set([notice for notice in notices if notice.kind == NOT_READ][_FILES_NAMED:])
    message = f"Code, comments or bare headings were not read in {count(len(more), 'more file')}."
    return [notice for notice in notices if notice not in more] + [Notice(NOT_READ, message)] * bool(more)


_ITEM = re.compile(rf"{MARKER}[ \t]+\S")
_HEADING = re.compile(r"#{1,6}[ \t]")
_TEXT_COLUMN = re.compile(r'(?i)(?:^|[,;\t|])"?(?:content|text|memory)"?(?:[,;\t|]|$)')
_DELIMITER = re.compile(r"[,;]\S|\S\t|\w\|\w")
# Notes may open with a bracket too: a date, or a link.
_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[{"\]]|\[\s*[{"\[\d]))')
_MARKDOWN_NAMES = (".md", ".markdown", ".mdc")


def _is_notes(file: File) -> bool:
    text = head(file)
    lines = [line for line in text.splitlines() if line.strip()]
    # A file that is named as Markdown may hold a stray zero. Among its first bytes, one means UTF-16.
    has_zeros = "\0" in (text[:4] if file.name.lower().endswith(_MARKDOWN_NAMES) else text)
    if not lines or has_zeros or file.is_binary or _JSON.match(text):
        return False
    return _has_markup(lines) or _is_prose(file.name.lower(), lines)


def _is_prose(name: str, lines: list[str]) -> bool:
    """Any text would pass for prose, source code and broken exports too, so here the name has a say."""
    columns = [] if lines[0].startswith(("#", "|")) else re.split(r"[,;\t|]", lines[0])
    if any(map(_is_header, lines[:10])) or "content" in map_fields(columns, {}):
        return False
    if name.endswith(_MARKDOWN_NAMES) or any(line.strip() == SEPARATOR for line in lines):
        return True
    delimited = sum(bool(_DELIMITER.search(line)) for line in lines)
    return name.endswith(".txt") and delimited <= len(lines) * 0.8


def _has_markup(lines: list[str]) -> bool:
    if lines[0].rstrip() == "---" or _ITEM.match(lines[0]):
        return True
    quotes = 0
    for index, line in enumerate(lines):
        # An item within quotes is a line of a table's cell.
        if _ITEM.match(line) and quotes % 2 == 0:
            if any(_HEADING.match(above) or above.startswith(("===", "---")) for above in lines[:index]):
                return not any(map(_is_header, lines[: min(index, 10)]))
            return not _is_table(lines, index)
        quotes += line.count('"') if re.search(r'(?:^|[,;\t])"', line) or quotes % 2 else 0
    # The comments above an exported table look like headings.
    below = list(dropwhile(_HEADING.match, lines))
    return len(below) < len(lines) and not _is_table(below, len(lines))


def _is_header(line: str) -> bool:
    return bool(_TEXT_COLUMN.search(line) and re.search(r"[,;\t]\S", line.strip())) and ", " not in line


def _is_table(lines: list[str], before: int) -> bool:
    if any(_TEXT_COLUMN.search(line) for line in lines[: min(before, 10)] if ", " not in line):
        return True
    last = lines[-20:]
    return any(
        len(last) > 1 and all(mark in line for line in last[len(last) // 2 :] + lines[:1]) for mark in ",;\t"
    )


_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# Ids are made from the text, so no other spelling of a date may be taken out of it.
_DATE = re.compile(r"(?:(\d{4}-\d\d-\d\d):|\[(\d{4}-\d\d-\d\d)\](?!\()(?::|\.(?=\s))?)\s*(?=\S)")
_STRUCK = re.compile(r"~~((?:(?!~~).)+)~~(\.?(?:[ \t]*\([^\n]*\))?(?:\n.*)?)", re.DOTALL)
_DATE_KEYS = ("date", "created", "created_at", "modified", "updated")
_LINES_NAMED = 5
_UNREAD = {"code block": "", "comment": "", "heading": " with no memory below"}
# An agent loads these line by line, whatever their front matter calls them.
_LOADED = re.compile(r"(?i)(?:memory|claude|agents)(?:\..+)?\.md")


@dataclass(frozen=True)
class _Note:
    block: Block
    fields: Object
    headings: tuple[str, ...] = ()


def _whole_file(keys: Object, lines: list[str], start: int, day: str | None) -> _Note:
    first, end = layout.text_span(lines, start, len(lines))
    session = keys.get("originSessionId")
    fields = record(
        keys,
        content=layout.joined(lines[first:end]).strip() or keys.get("description") or keys["name"],
        created_at=take(keys, "modified") if moment(keys.get("modified")) else day,
        derived_from=[session] if session else None,
    )
    return _Note(Block("file", first, end), fields)


def _fields(text: str) -> Object:
    day, text = _dated(text)
    if struck := _STRUCK.fullmatch(text):
        text = struck[1] + struck[2]
        if day is None:
            day, text = _dated(text)
    retired = "deleted" if struck else None
    return {"content": text, "created_at": day or layout.date_of_item(text), "retired_as": retired}


def _dated(text: str) -> tuple[str | None, str]:
    found = _DATE.match(text)
    if found and moment(day := found[1] or found[2]):
        return day, text[found.end() :]
    return None, text


def _notes(found: list[Block], keys: Object, file_day: str | None) -> Iterator[_Note]:
    above: list[tuple[Block, str | None]] = []  # the open headings, each with its date
    for block in found:
        if block.kind == "heading":
            above = [pair for pair in above if pair[0].level < block.level] + [(block, date_in(block.text))]
        elif (fields := _fields(block.text))["content"].strip():
            if above and block.kind != "row" and (stated := layout.date_of_section(block.text)):
                above[-1] = above[-1][0], stated
            inherited = next((day for _, day in reversed(above) if day), file_day)
            fields["created_at"] = fields["created_at"] or inherited
            headings = tuple(heading.text for heading, _ in above)
            yield _Note(block, record(dict(keys), topic=headings[-1] if above else None, **fields), headings)


def _units(text: str) -> int:
    """Its length to JavaScript, in which the agents that cut files are written."""
    return len(text.encode("utf-16-le")) // 2


def _counted(lines: list[str], start: int, found: list[Block]) -> list[bool]:
    """For each line: it is no front matter, block comment or opening blank."""
    worded = {block.start for block in found if block.text}
    counted = [at >= start for at in range(len(lines))]
    for block in found:
        is_alone = block.kind == "comment" and block.start not in worded
        if is_alone and lines[block.start].lstrip().startswith("<!--"):
            counted[block.start : block.end] = [False] * (block.end - block.start)
    first = next((at for at, line in enumerate(lines) if counted[at] and line.strip()), 0)
    return [False] * first + counted[first:]


def _records(name: str, lines: list[str], notes: list[_Note], counted: list[bool]) -> Iterator[Object]:
    units, whole = list(map(_units, lines)), _units("".join(lines).rstrip())
    units_to, counted_lines = [0, *accumulate(units)], [0, *accumulate(map(int, counted))]
    counted_units = [0, *accumulate(size * counts for size, counts in zip(units, counted, strict=True))]
    bytes_to = [0, *accumulate(len(line.encode()) for line in lines)]
    characters_to = [0, *accumulate(map(len, lines))]
    for note in notes:
        start, end = note.block.start, note.block.end
        trailing = len(lines[end - 1]) - len(lines[end - 1].rstrip())
        reach = (end, bytes_to[end], characters_to[end], counted_lines[end], counted_units[end] - trailing)
        place = {
            "file": name,
            # A file of § entries holds the memories themselves, whatever it is called.
            "role": "index" if name.lower() == INDEX_NAME.lower() and note.block.kind != "entry" else None,
            "heading": " > ".join(filter(None, note.headings)),
            "block": note.block.kind,
            "line": start + 1,
            "reach": {unit: max(0, size) for unit, size in zip(REACH_UNITS, reach, strict=True)},
            "span": {"start": units_to[start], "end": units_to[end] - trailing, "of": whole},
            "links": links_in(note.fields["content"]),
        }
        metadata = (note.fields["metadata"] or {}) | {KEY: {key: one for key, one in place.items() if one}}
        size = {"size_bytes": bytes_to[end] - bytes_to[start], "size_lines": end - start}
        yield note.fields | {"metadata": metadata} | (size if end > start else {})


def _passed_over(found: list[Block], notes: list[_Note]) -> str:
    used = {heading for note in notes for heading in note.headings} | {""}
    left = [one for one in found if one.kind in _UNREAD and not (one.kind == "heading" and one.text in used)]
    if not left:
        return ""
    counts = [count(n, kind) + _UNREAD[kind] for kind, n in Counter(one.kind for one in left).items()]
    starts = sorted({block.start + 1 for block in left})
    where = [*map(str, starts[:_LINES_NAMED]), *(["later"] if starts[_LINES_NAMED:] else [])]
    return f"{join_and(counts)}, at line{'s' * (len(starts) > 1)} {join_and(where)}"


def _read(file: File, options: ReadOptions) -> Rows:
    lines, name = _LINE.findall(file.text), PurePath(file.name).name
    keys, start = layout.front_matter(lines)
    respell_times([keys], ["modified"], options)
    day = date_in(str(first_of(keys, *_DATE_KEYS))) or layout.date_of_file(file.name)
    found = [] if keys.get("name") and not _LOADED.fullmatch(name) else layout.blocks(lines, start)
    notes = list(_notes(found, keys, day))
    if not notes and first_of(keys, "name", "description"):
        found, notes = [], [_whole_file(keys, lines, start, day)]
    passed_over = _passed_over(found, notes)
    if not notes:
        problem = f"it holds no memories, only {passed_over}" if passed_over else "it holds no memories"
        raise EmptyStoreError(file.name, problem, "Write each memory as a list item or a paragraph")
    seen: Counter[str] = Counter()
    # Items are counted first, so that prose with the same words never takes an item's id.
    for note in sorted(notes, key=lambda note: note.block.kind in PROSE):
        seen[content := note.fields["content"]] += 1
        note.fields["id"] = derive_id("", content, seen[content])
    places = (f"line {note.block.start + 1}" for note in notes)
    records = _records(name, lines, notes, _counted(lines, start, found))
    rows = read_placed(file, list(zip(places, records, strict=True)), options)
    return rows.noting(NOT_READ, f"Not read as memories in {name}: {passed_over}.") if passed_over else rows


NOTES = RowReader("markdown", _is_notes, _read, ids_from_text=True, cites_outside=True)
