"""Notes in Markdown or plain text: a block a memory, or a whole file whose front matter names it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import PurePath

from whyforget.formats.reader import Reading, RowReader
from whyforget.formats.records import derive_id
from whyforget.formats.systems.fields import Object, first_of, moment, record, take
from whyforget.formats.systems.listing import reading
from whyforget.formats.systems.markdown.blocks import Block, blocks, joined, trimmed
from whyforget.formats.systems.markdown.dates import date_in, date_of_file, date_of_item, date_of_section
from whyforget.formats.systems.markdown.detect import is_notes
from whyforget.formats.systems.markdown.folder import NOT_READ, is_index, links_in
from whyforget.formats.systems.markdown.front_matter import front_matter
from whyforget.formats.systems.times import respell_times
from whyforget.formats.text.file import File
from whyforget.model.errors import NotAStoreError, Notice
from whyforget.model.in_file import KEY, PROSE
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count, join_and

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# Ids are made from the text, so no other spelling of a date may be taken out of it.
_DATE = re.compile(r"(?:(\d{4}-\d\d-\d\d):|\[(\d{4}-\d\d-\d\d)\](?!\():?)\s*(?=\S)")
_STRUCK = re.compile(r"~~((?:(?!~~).)+)~~(\.?(?:[ \t]*\([^\n]*\))?(?:\n.*)?)", re.DOTALL)
_DATE_KEYS = ("date", "created", "created_at", "modified", "updated")
_LINES_NAMED = 5


@dataclass(frozen=True)
class _Note:
    block: Block
    fields: Object
    headings: tuple[str, ...] = ()


def _whole_file(keys: Object, lines: list[str], start: int, day: str | None) -> _Note:
    first, end = trimmed(lines, start, len(lines))
    session = keys.get("originSessionId")
    fields = record(
        keys,
        content=joined(lines[first:end]).strip() or keys.get("description") or keys["name"],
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
    return {"content": text, "created_at": day or date_of_item(text), "retired_as": retired}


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
            if above and block.kind != "row" and (stated := date_of_section(block.text)):
                above[-1] = above[-1][0], stated
            fields["created_at"] = fields["created_at"] or next(
                (day for _, day in reversed(above) if day), file_day
            )
            headings = tuple(heading.text for heading, _ in above)
            topic = headings[-1] if headings else None
            yield _Note(block, record(dict(keys), topic=topic or None, **fields), headings)


def _records(name: str, lines: list[str], notes: list[_Note]) -> Iterator[Object]:
    bytes_to = [0, *accumulate(len(line.encode()) for line in lines)]
    characters_to = [0, *accumulate(map(len, lines))]
    for note in notes:
        start, end = note.block.start, note.block.end
        place = {
            "file": name,
            "role": "index" if is_index(name, note.block.kind) else None,
            "heading": " > ".join(filter(None, note.headings)),
            "block": note.block.kind,
            "line": start + 1,
            "reach": {"lines": end, "bytes": bytes_to[end], "characters": characters_to[end]},
            "links": links_in(note.fields["content"]),
        }
        metadata = note.fields.get("metadata", {}) | {KEY: {key: one for key, one in place.items() if one}}
        size = {"size_bytes": bytes_to[end] - bytes_to[start], "size_lines": end - start}
        yield note.fields | {"metadata": metadata} | (size if end > start else {})


def _give_ids(notes: list[_Note]) -> None:
    """Items are counted first, so that prose with the same words never takes an item's id."""
    seen: Counter[str] = Counter()
    for note in sorted(notes, key=lambda note: note.block.kind in PROSE):
        seen[content := note.fields["content"]] += 1
        note.fields["id"] = derive_id("", content, seen[content])


def _passed_over(found: list[Block], notes: list[_Note]) -> str:
    used = {heading for note in notes for heading in note.headings} | {""}
    left = [
        block
        for block in found
        if block.kind in ("code block", "comment") or (block.kind == "heading" and block.text not in used)
    ]
    if not left:
        return ""
    kinds = Counter(block.kind for block in left)
    counts = [
        count(number, kind) + (" with no memory below" if kind == "heading" else "")
        for kind, number in kinds.items()
    ]
    starts = sorted({block.start + 1 for block in left})
    where = [*map(str, starts[:_LINES_NAMED]), *(["later"] if starts[_LINES_NAMED:] else [])]
    return f"{join_and(counts)}, at line{'s' * (len(starts) > 1)} {join_and(where)}"


def _read(file: File, options: ReadOptions) -> Reading:
    lines, name = _LINE.findall(file.text), PurePath(file.name).name
    keys, start = front_matter(lines)
    respell_times([keys], ["modified"], options)
    day = date_in(str(first_of(keys, *_DATE_KEYS))) or date_of_file(file.name)
    found = [] if keys.get("name") else blocks(lines, start)
    notes = list(_notes(found, keys, day))
    if not notes and first_of(keys, "name", "description"):
        found, notes = [], [_whole_file(keys, lines, start, day)]
    passed_over = _passed_over(found, notes)
    if not notes:
        problem = f"it holds no memories, only {passed_over}" if passed_over else "it holds no memories"
        raise NotAStoreError(file.name, problem, "Write each memory as a list item or a paragraph")
    _give_ids(notes)
    places = (f"line {note.block.start + 1}" for note in notes)
    read = reading(file, list(zip(places, _records(name, lines, notes), strict=True)))
    notices = (Notice(NOT_READ, f"Not read as memories in {name}: {passed_over}."),) if passed_over else ()
    return replace(read, notices=read.notices + notices)


NOTES = RowReader("markdown", is_notes, _read, ids_from_text=True, cites_outside=True)
