"""Markdown memory: a list item a memory, or a whole file whose front matter names it."""

import re
import textwrap
from collections.abc import Iterator

from whyforget.formats.reader import Reading, RowReader
from whyforget.formats.systems.fields import Object, moment, record, take
from whyforget.formats.systems.listing import Placed, reading
from whyforget.formats.systems.sniff import head
from whyforget.formats.systems.times import respell_times
from whyforget.formats.text.file import File
from whyforget.model.errors import NotAStoreError
from whyforget.model.reading import ReadOptions

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MARKER = r" {0,3}(?:[-*+]|\d{1,9}[.)])"
_ITEM = re.compile(rf"{_MARKER}[ \t]+\S")
_HEADING = re.compile(r"#{1,6}[ \t]")
_DATE = re.compile(r"(?:(\d{4}-\d\d-\d\d):|\[(\d{4}-\d\d-\d\d)\](?!\():?)\s*(?=\S)")
_STRUCK = re.compile(r"~~((?:(?!~~).)+)~~(\.?(?:[ \t]*\([^\n]*\))?(?:\n.*)?)", re.DOTALL)
_CODE_OR_COMMENT = re.compile(r"(`+[^`]*`+)|<!--(?:(?!<!--).)*?-->", re.DOTALL)
_LONE_TAG = re.compile(r"</?[A-Za-z][^<>]*>\s*|<summary>.*</summary>\s*")
_TEXT_COLUMN = re.compile(r'(?i)(?:^|[,;\t|])"?(?:content|text|memory)"?(?:[,;\t|]|$)')


def _is_markdown(file: File) -> bool:
    text = head(file)
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines or "\0" in text:
        return False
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
    return bool(_HEADING.match(lines[0])) and not _is_table(lines[1:], len(lines))


def _is_header(line: str) -> bool:
    return bool(_TEXT_COLUMN.search(line) and re.search(r"[,;\t]\S", line.strip())) and ", " not in line


def _is_table(lines: list[str], before: int) -> bool:
    if any(_TEXT_COLUMN.search(line) for line in lines[: min(before, 10)] if ", " not in line):
        return True
    last = lines[-20:]
    return any(
        len(last) > 1 and all(mark in line for line in last[len(last) // 2 :] + lines[:1]) for mark in ",;\t"
    )


def _front_matter(lines: list[str]) -> tuple[Object, int]:
    """Its keys at any depth, and its length. Read line by line, since it is often not valid YAML."""
    if not lines or lines[0].rstrip() != "---":
        return {}, 0
    end = next((at for at in range(1, len(lines)) if lines[at].rstrip() in ("---", "...")), 0)
    keys: Object = {}
    for line in lines[1:end]:
        if found := re.match(r"\s*([\w-]+):\s+(\S.*)", line):
            value = found[2].strip()
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            if found[1] not in keys or not line[0].isspace():
                keys[found[1]] = value[1:-1] if quoted else value
    has_keys = any(re.match(r"[\w-]+:", line) for line in lines[1:end])
    return (keys, end + 1) if has_keys else ({}, 0)


def _trimmed(lines: list[str]) -> list[str]:
    filled = [at for at, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _size(lines: list[str]) -> Object:
    return {"size_bytes": len("".join(lines).encode()), "size_lines": len(lines)}


def _joined(lines: list[str]) -> str:
    return "\n".join(line.rstrip("\r\n") for line in lines)


def _whole_file(keys: Object, body: list[str]) -> Object:
    session = keys.get("originSessionId")
    return record(
        keys,
        content=_joined(body).strip() or keys.get("description") or keys["name"],
        created_at=take(keys, "modified") if moment(keys.get("modified")) else None,
        derived_from=[session] if session else None,
        **(_size(body) if body else {}),
    )


def _item(lines: list[str], topic: str | None) -> Object:
    first = re.sub(rf"^{_MARKER}", "", lines[0]).strip()
    text = f"{first}\n{textwrap.dedent(_joined(lines[1:]))}"
    text = _CODE_OR_COMMENT.sub(lambda found: found[1] or "", text).strip()
    day, text = _dated(text)
    if struck := _STRUCK.fullmatch(text):
        text = struck[1] + struck[2]
        if day is None:
            day, text = _dated(text)
    retired = "deleted" if struck else None
    return record({}, content=text, topic=topic, created_at=day, retired_as=retired, **_size(lines))


def _dated(text: str) -> tuple[str | None, str]:
    found = _DATE.match(text)
    if found and moment(day := found[1] or found[2]):
        return day, text[found.end() :]
    return None, text


def _items(lines: list[str], start: int) -> Iterator[Placed]:
    # A tag on its own line would turn the list below it into raw HTML, and a no-break space
    # after a bullet would hide the item.
    shown = (
        "\n" if at < start or _LONE_TAG.fullmatch(line) else line.replace("\xa0", " ")
        for at, line in enumerate(lines)
    )
    from markdown_it import MarkdownIt  # slow to import, and few stores need it

    tokens = MarkdownIt("commonmark").disable("inline").parse(_joined(list(shown)))
    topic = None
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            topic = tokens[index + 1].content or None
        elif token.type == "list_item_open" and token.level == 1 and token.map:
            own = _trimmed(lines[token.map[0] : token.map[1]])
            if own and _LONE_TAG.fullmatch(own[-1]):
                own = _trimmed(own[:-1])
            if own and (item := _item(own, topic))["content"].strip():
                yield f"line {token.map[0] + 1}", item


def _read(file: File, options: ReadOptions) -> Reading:
    lines = _LINE.findall(file.text)
    keys, start = _front_matter(lines)
    if keys.get("name"):
        respell_times([keys], ["modified"], options)
        return reading(file, [(f"line {start + 1}", _whole_file(keys, _trimmed(lines[start:])))])
    if placed := list(_items(lines, start)):
        return reading(file, placed)
    mend = 'Start each memory with "- ", or give the file front matter with a name'
    raise NotAStoreError(file.name, "it holds no memories, since paragraphs and code are not read", mend)


NOTES = RowReader("markdown", _is_markdown, _read, ids_from_text=True, cites_outside=True)
