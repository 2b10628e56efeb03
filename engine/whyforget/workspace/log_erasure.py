"""Erasure in a search log, while the agent appends to it.

Each line is overwritten where it stands, and padded with spaces. The file's length never changes, so no
append is lost, whether or not its writer takes a lock.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from whyforget.model.errors import NotPurgedError
from whyforget.model.reading import ReadOptions
from whyforget.read.columns import log_names, value_named
from whyforget.read.traces import ENTRIES_TRIED, is_trace
from whyforget.workspace.quotations import ERASED, each_text
from whyforget.workspace.tombstones import Eraser

_HITS = {"memory_scopes": "memory_ids", "hidden_scopes": "hidden_ids"}


def can_be_cleaned(path: Path) -> bool:
    """JSON Lines with a search a line. A trace spreads a user and their words over spans and encodings."""
    with path.open("rb") as file:
        opening = [line.strip(b"\xef\xbb\xbf\0 \r\n") for line in islice(file, ENTRIES_TRIED)]
    entries = []
    for line in opening:
        with suppress(ValueError, RecursionError):
            entries.append(json.loads(line))
    return not any(opening) or (any(line.startswith(b'{"') for line in opening[:3]) and not is_trace(entries))


def erase_from_log(path: Path, eraser: Eraser, user: str | None, options: ReadOptions) -> None:
    """Removes quotations, and the lines and hits of `user`. A log in another format is left alone."""
    leaving = [] if user is None else [user]
    try:
        if eraser.tombstones and can_be_cleaned(path):
            _overwrite(path, partial(_cleaned, log_names(options.map)["scope"], eraser, leaving))
    except OSError as error:
        problem = f"the log could not be rewritten ({error.strerror})"
        mend = "The workspace is erased. Run the same erase again, as someone who may write the log"
        raise NotPurgedError(str(path), problem, mend) from None


def _overwrite(path: Path, cleaned: Callable[[bytes, bool], bytes]) -> None:
    with path.open("rb") as reading, path.open("r+b", buffering=0) as writing:
        start, follows_a_line = 0, False
        for line in reading:
            text = line.rstrip(b"\n")
            # A last line that does not parse may be one that the agent is still writing.
            if (new := cleaned(text, text != line)) != text:
                # A line that goes becomes the padding of its neighbour, so every line stays JSON.
                joins_last = not new and follows_a_line
                writing.seek(start - joins_last)
                writing.write(new.ljust(len(text) + joins_last if new or joins_last else len(line)))
            start, follows_a_line = start + len(line), follows_a_line or bool(new)


def _cleaned(keys: list[str], eraser: Eraser, leaving: list[str], line: bytes, may_be_torn: bool) -> bytes:
    """No longer than the line, and empty if it goes. One of the `keys` holds its user."""
    try:
        entry = dict(json.loads(line))
    except (ValueError, TypeError):
        texts = map(_decoded, re.findall(rb'"((?:[^"\\]|\\.)*)(?:"|\\?$)', line))
        is_affected = any(text in leaving or eraser.in_log(None, text) != text for text in texts)
        return b"" if is_affected and may_be_torn else line
    scope = value_named(entry, keys)
    user = ".".join(map(str, scope)) if isinstance(scope, list) else None if scope is None else str(scope)
    if user and user in leaving:
        return b""
    new = each_text(entry, lambda text: eraser.in_log(user, text))
    for scopes, ids in _HITS.items():
        if any(each in leaving for each in new.get(scopes, ())):
            stay = [hit for hit in zip(new[scopes], new[ids], strict=False) if hit[0] not in leaving]
            new |= {scopes: [hit[0] for hit in stay], ids: [hit[1] for hit in stay]}
    if new == entry:
        return line
    written = _written(new)
    return written if len(written) <= len(line) else _written(each_text(new, lambda t: t.replace(ERASED, "")))


def _written(entry: Any) -> bytes:
    return json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def _decoded(string: bytes) -> str:
    try:
        return str(json.loads(b'"%s"' % string))
    except ValueError:
        return string.decode(errors="replace")
