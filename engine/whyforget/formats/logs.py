"""Any log as a table, and the names that its columns go by."""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.formats.text import limits
from whyforget.formats.text.file import File
from whyforget.formats.text.grid import Grid, read_grid
from whyforget.formats.text.headers import header_key
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions, Upload

# The likeliest first.
SCOPE_NAMES = ("scope", "user_id", "user", "namespace", "group_id", "agent_id")
QUESTION_NAMES = ("question", "query", "prompt", "question_text", "input", "message", "q", "text")
CONTENT_NAMES = ("content",)
ROLE_NAMES = ("role", "sender")
TIME_NAMES = (
    *("used_at", "accessed_at", "retrieved_at", "recalled_at", "timestamp", "datetime"),
    *("time", "at", "ts", "date", "when", "created_at"),
)
REQUEST_NAMES = ("question_id", "query_id", "request_id", "trace_id")
ONE_ID = ("memory_id", "mem_id", "record_id", "id")
SEVERAL_IDS = (
    *("memory_ids", "retrieved_ids", "recalled_ids", "ids", "retrieved", "recalled", "memories"),
    *("retrieved_memories", "context_ids", "hits", "results", "evidence", "needs"),
)


def read_log(path: str | Path | Upload) -> File:
    with limits.reading_a_log():
        return File.read(path)


def log_grid(file: File, options: ReadOptions, names: Collection[str], mend: str) -> Grid:
    """Any log as a table of text. Of JSON, only the keys among `names` are read."""
    file = file.with_encoding(options.encoding)
    if not re.match(rb"\s*(\{|\[\s*[{\]])", file.utf8):
        # A sheet is chosen for the store, not for its log.
        return read_grid(file, options.model_copy(update={"sheet": None}), names)
    known = {header_key(name) for name in names}
    numbers, entries, unit = _json_entries(file, known)
    for number, entry in zip(numbers, entries, strict=True):
        if not isinstance(entry, dict):
            raise InputError(f"{file.name}, {unit} {number}", "this is not a JSON object", mend)
    if any("messages" in entry for entry in entries):
        turns = [
            (number, turn) for number, entry in zip(numbers, entries, strict=True) for turn in _turns(entry)
        ]
        numbers, entries = [number for number, _ in turns], [turn for _, turn in turns]
    keys = [
        key for key in dict.fromkeys(key for entry in entries for key in entry) if header_key(key) in known
    ]
    cells = {key: [_as_text(entry.get(key)) for entry in entries] for key in keys}
    return Grid(file.name, pl.DataFrame(cells, dict.fromkeys(keys, pl.String)), pl.Series(numbers), unit)


def _turns(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """A conversation's messages, each with the conversation's user and time unless it has its own."""
    names_memories = not {*map(header_key, (*SEVERAL_IDS, *ONE_ID[:-1]))}.isdisjoint(map(header_key, entry))
    if names_memories or not isinstance(turns := entry.get("messages"), list):
        return [entry]

    def named(fields: dict[str, Any], names: Sequence[str]) -> Any:
        given = {header_key(key): value for key, value in fields.items() if value is not None}
        return next((given[key] for key in map(header_key, names) if key in given), None)

    return [
        {name: turn.get(name) for name in ("id", "message_id")}
        | {"role": named(turn, (*ROLE_NAMES, "type")) or "user"}
        | {"content": named(turn, (*CONTENT_NAMES, *QUESTION_NAMES))}
        | {
            names[0]: value
            for names in (SCOPE_NAMES, ("time", *TIME_NAMES))
            if (value := named(turn, names) or named(entry, names)) is not None
        }
        for turn in turns
        if isinstance(turn, dict)
    ]


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return None if cell is None else str(cell)


def _json_entries(file: File, known: Collection[str]) -> tuple[list[int], list[Any], str]:
    if (lines := file.json_lines()) is not None:
        return list(lines), list(lines.values()), "line"
    entries = file.json()
    if isinstance(entries, dict):
        lists = [part for part in entries.values() if isinstance(part, list) and part]
        fields = [part for key, part in entries.items() if header_key(key) in known]
        is_entry = len(fields) > 1 and any(isinstance(part, list) for part in fields)
        wraps = len(lists) == 1 and isinstance(lists[0][0], dict) and not is_entry
        wraps = wraps and not ("messages" in entries and fields)
        entries = lists[0] if wraps else [entries]
    return list(range(1, len(entries) + 1)), entries, "record"


def log_column(grid: Grid, names: Sequence[str]) -> str | None:
    columns = {header_key(name): name for name in reversed(grid.cells.columns)}
    return next((columns[key] for key in map(header_key, names) if key in columns), None)


def listed_ids(cell: str, place: str) -> list[str]:
    try:
        listed = json.loads(cell) if cell.lstrip().startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        listed = None
    if listed is None:
        # Also a list as Python or PostgreSQL prints it.
        inner = re.sub(r"(?s)^\s*[\[{](.*)[\]}]\s*$", r"\1", cell)
        if "{" in inner and ":" in inner:
            raise InputError(
                place, "the memory ids open like JSON, but are not", 'Write them as ["m1", "m2"]'
            )
        return [id for piece in re.split(r"[,;|\n]", inner) if (id := piece.strip().strip("'\""))]
    return [_id(hit, place) for hit in (listed if isinstance(listed, list) else [listed])]


def _id(hit: Any, place: str) -> str:
    if isinstance(hit, dict):
        fields = {header_key(key): value for key, value in hit.items()}
        hit = next((fields[key] for key in map(header_key, (*ONE_ID, "key", "uuid")) if key in fields), None)
    if not isinstance(hit, str | int) or not str(hit).strip():
        raise InputError(place, "a recalled memory has no id", 'List ids, as ["m1"] or [{"id": "m1"}]')
    return str(hit).strip()
