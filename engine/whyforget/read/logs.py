"""Any log as a table, and the names that its columns go by."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.model.errors import InputError, Notice, UnusableLogError
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.text import count
from whyforget.read import files
from whyforget.read.files import File, parse_json, parse_lines
from whyforget.read.grid import Grid, header_key, read_grid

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
FETCHED_IDS = ("fetched_ids",)
# As `watch` names the user of each id, when a search's hits have several.
HIT_SCOPES = ("memory_scopes",)

# A log that was cut from a longer one may open in the middle of a line.
_OPENS_AS_JSON = re.compile(rb'\s*(\{|\[\s*[{\]])|[^\n]*\n\{"[^"\n]*":')
# A list, or an object laid out over several lines. With a fault, that is broken rather than torn.
_OPENS_AS_A_DOCUMENT = re.compile(rb"\s*(?![^\n]*\}\s*\n)(\[\s*\{|\{[^\n]*\n[ \t]+\S)")
_FIRST_KEY = re.compile(rb'(?m)^\{ ?"[^"\n]*":')


@contextmanager
def opening_a_log() -> Iterator[None]:
    try:
        with files.reading_a_log():
            yield
    except InputError as error:
        if isinstance(error.__context__, FileNotFoundError):
            raise UnusableLogError(error.place, error.problem, error.mend) from None
        raise


def read_log(path: str | Path | Upload) -> File:
    with opening_a_log():
        return File.read(path)


def log_grid(file: File, options: ReadOptions, names: Collection[str], mend: str) -> Grid:
    """Any log as a table of text. Of JSON, only the keys among `names` are read."""
    if re.match(rb'\0*\{"', file.data):  # a crash leaves zeros for what was not written
        file = replace(file, data=file.data.replace(b"\0", b""))
    file = file.with_encoding(options.encoding)
    if not _OPENS_AS_JSON.match(file.utf8):
        # A sheet is chosen for the store, not for its log.
        return read_grid(file, options.model_copy(update={"sheet": None}), names)
    known = {header_key(name) for name in names}
    numbers, entries, unit, torn = _json_entries(file, known)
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
    table = pl.DataFrame(cells, dict.fromkeys(keys, pl.String))
    return Grid(file.name, table, pl.Series(numbers), unit, notices=_torn_notices(torn))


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


def _json_entries(file: File, known: Collection[str]) -> tuple[list[int], list[Any], str, list[int]]:
    """Each entry's number, the entries, what the numbers count, and the lines that are torn."""
    try:
        entries = file.json()
    except InputError:
        if _OPENS_AS_A_DOCUMENT.match(file.utf8):
            raise
        numbers, entries, torn = _whole_records(file)
        return numbers, entries, "line", torn
    if isinstance(entries, dict):
        lists = [part for part in entries.values() if isinstance(part, list) and part]
        fields = [part for key, part in entries.items() if header_key(key) in known]
        is_entry = len(fields) > 1 and any(isinstance(part, list) for part in fields)
        wraps = len(lists) == 1 and isinstance(lists[0][0], dict) and not is_entry
        wraps = wraps and not ("messages" in entries and fields)
        entries = lists[0] if wraps else [entries]
    return list(range(1, len(entries) + 1)), entries, "record", []


def _whole_records(file: File) -> tuple[list[int], list[Any], list[int]]:
    """A full disk or a kill leaves part of a line, and the next record may be glued to it."""
    values = dict(parse_lines(file))
    torn = [number for number, value in values.items() if isinstance(value, InputError)]
    records = [(number, value) for number, value in values.items() if not isinstance(value, InputError)]
    if torn:
        lines = file.utf8.split(b"\n") if b"\n" in file.utf8 else file.utf8.split(b"\r")
        # A record opens as a line does, which tells it from an object inside another.
        opening = b"|".join(map(re.escape, {b'{"time":', *_FIRST_KEY.findall(file.utf8)}))
        seam = re.compile(rb'(?=%s)|(?<=\})(?=\{")' % opening)
        for number in torn:
            for piece in seam.split(lines[number - 1]):
                if piece.startswith(b"{"):
                    with suppress(InputError):
                        records.append((number, parse_json(piece.decode(), file.name)))
        records.sort(key=lambda record: record[0])
    return [number for number, _ in records], [record for _, record in records], torn


def _torn_notices(lines: Sequence[int]) -> tuple[Notice, ...]:
    if not lines:
        return ()
    message = (
        f"The log has {count(len(lines), 'torn or glued line')}, starting with line {lines[0]}."
        " Whole records there were read, and the rest was skipped."
    )
    return (Notice("torn-log", message),)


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


def listed_scopes(cell: str | None) -> list[str | None]:
    """None for a hit whose user is not named."""
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(cell or "[]"), list):
            return [None if scope is None else str(scope).strip() or None for scope in listed]
    return []


def _id(hit: Any, place: str) -> str:
    if isinstance(hit, dict):
        fields = {header_key(key): value for key, value in hit.items()}
        hit = next((fields[key] for key in map(header_key, (*ONE_ID, "key", "uuid")) if key in fields), None)
    if not isinstance(hit, str | int) or not str(hit).strip():
        raise InputError(place, "a recalled memory has no id", 'List ids, as ["m1"] or [{"id": "m1"}]')
    return str(hit).strip()
