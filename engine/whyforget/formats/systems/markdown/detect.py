"""Whether a file holds notes rather than a table."""

import re
from itertools import dropwhile

from whyforget.formats.fields import map_fields
from whyforget.formats.systems.markdown.blocks import MARKER, SEPARATOR
from whyforget.formats.systems.sniff import head
from whyforget.formats.text.file import File

_ITEM = re.compile(rf"{MARKER}[ \t]+\S")
_HEADING = re.compile(r"#{1,6}[ \t]")
_TEXT_COLUMN = re.compile(r'(?i)(?:^|[,;\t|])"?(?:content|text|memory)"?(?:[,;\t|]|$)')
_DELIMITER = re.compile(r"[,;]\S|\S\t|\w\|\w")
# Notes may open with a bracket too: a date, or a link.
_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[{"\]]|\[\s*[{"\[\d]))')
_MARKDOWN_NAMES = (".md", ".markdown", ".mdc")


def is_notes(file: File) -> bool:
    text = head(file)
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines or "\0" in text or file.is_binary or _JSON.match(text):
        return False
    return _has_markup(lines) or _is_prose(file.name.lower(), lines)


def _is_prose(name: str, lines: list[str]) -> bool:
    """Any text would pass for prose, source code and broken exports too, so here the name has a say."""
    if any(map(_is_header, lines[:10])) or _names_a_text_column(lines[0]):
        return False
    if name.endswith(_MARKDOWN_NAMES) or any(line.strip() == SEPARATOR for line in lines):
        return True
    delimited = sum(bool(_DELIMITER.search(line)) for line in lines)
    return name.endswith(".txt") and delimited <= len(lines) * 0.8


def _names_a_text_column(line: str) -> bool:
    return not line.startswith(("#", "|")) and "content" in map_fields(re.split(r"[,;\t|]", line), {})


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
