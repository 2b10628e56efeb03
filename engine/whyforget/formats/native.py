"""whyforget's own records, as JSON Lines or a JSON list."""

import re

from whyforget.formats.options import ReadOptions
from whyforget.formats.reader import Reader, Reading
from whyforget.formats.rows import rows_from_json_lines, rows_from_json_list, rows_from_objects
from whyforget.formats.source import Source


def opens_with(source: Source, bracket: bytes) -> bool:
    return re.match(rb"\s*" + re.escape(bracket), source.utf8) is not None


def _read_lines(source: Source, options: ReadOptions) -> Reading:
    first_line = re.match(rb"\s*([^\n]*)", source.utf8)
    if first_line and first_line[1].strip() == b"{":  # one record, spread over several lines
        return Reading(rows_from_objects(source.name, [source.json()]))
    return Reading(rows_from_json_lines(source))


def _read_list(source: Source, options: ReadOptions) -> Reading:
    if not opens_with(source, b"["):
        return _read_lines(source, options)
    return Reading(rows_from_json_list(source))


JSON_LINES = Reader("jsonl", lambda source: opens_with(source, b"{"), _read_lines)
JSON_LIST = Reader("json", lambda source: opens_with(source, b"["), _read_list)
