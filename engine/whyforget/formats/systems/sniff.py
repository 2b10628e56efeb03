"""A look at the start of a file, which costs the same whatever its size and never fails."""

import codecs
import re
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from whyforget.formats.text.file import File

# Room for an embedding ahead of the first record's text.
_HEAD_BYTES = 256 * 1024


def head(file: File) -> str:
    start = file.data[:_HEAD_BYTES]
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return start.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def opening_json(file: File) -> Any:
    """As much of the first JSON value as the head holds, or None."""
    return _partial(head(file))


@lru_cache(maxsize=2)
def _partial(text: str) -> Any:
    # Only the shape matters here, so what a strict parser would refuse is blurred.
    text = re.sub(r"[\x00-\x1f]", " ", re.sub(r"\\u[dD]", r"\\u0", text))
    try:
        value = from_json(text, allow_partial="trailing-strings")
        return from_json(value, allow_partial=True) if isinstance(value, str) else value
    except ValueError:
        return None
