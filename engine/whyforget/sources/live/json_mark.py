"""The mark in a value that is stored as JSON text. It goes in and out with every other byte left as it is."""

import re
from typing import Any

from whyforget.formats.metadata import is_marked
from whyforget.formats.text.file import parse_json
from whyforget.model.errors import InputError
from whyforget.model.marks import HIDDEN, MARK_KEY

_MARK = f'"{MARK_KEY}":"{HIDDEN}"'
_PAIR = rf'"{MARK_KEY}"\s*:\s*"{HIDDEN}"'
_WITH_ITS_COMMA = re.compile(rf",\s*{_PAIR}|{_PAIR}(?:\s*,)?")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}]', re.DOTALL)
_BROKEN = object()


def is_hidden(text: str) -> bool:
    return without_mark(text) != text


def with_mark(text: str) -> str | None:
    """As the last key. None if the value is no object, or has a key of that name."""
    if not isinstance(value := _parsed(text), dict) or MARK_KEY in value:
        return None
    body, brace, rest = text.rpartition("}")
    return f"{body}{',' if value else ''}{_MARK}{brace}{rest}"


def without_mark(text: str) -> str:
    """The agent may have saved the value again with the mark elsewhere in it, or even broken the JSON."""
    if MARK_KEY not in text:
        return text
    value, found = _parsed(text), list(_WITH_ITS_COMMA.finditer(text))
    if value is not _BROKEN:  # the same key in an inner object is the agent's own
        found = [each for each in found if is_marked(value) and _depth(text[: each.start()]) == 1]
    return text[: found[-1].start()] + text[found[-1].end() :] if found else text


def _parsed(text: str) -> Any:
    try:
        return parse_json(text, "value")
    except InputError:
        return _BROKEN


def _depth(opening: str) -> int:
    return sum((part in "[{") - (part in "]}") for part in _STRING_OR_BRACKET.findall(opening))
