"""Exam files: TOML, JSON, JSON Lines or a table."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import pydantic
import tomli_w

from whyforget.model.errors import InputError, choose_from, describe_invalid
from whyforget.model.exam import Exam, MustKeep, Question
from whyforget.model.reading import ReadOptions
from whyforget.read.columns import (
    Names,
    all_names,
    by_key,
    exam_names,
    find_columns,
    header_key,
    normalise_header,
)
from whyforget.read.files import File, is_one_value, json_or, opens_with, parse_lines
from whyforget.read.grid import is_table, read_grid
from whyforget.read.rows import Rows, skip_or_raise
from whyforget.read.values import Spelling, read_column, unreadable
from whyforget.read.writing import FORMULA_START, table_xlsx

Entry = tuple[str, str, Any]
"""Its part of the exam (`question` or `must_keep`), its place in the file, and its fields."""

_FIELDS = tuple(exam_names({}))
_RULE_FIELDS = ("contains", "topics", "types")
_BY_WORDS = re.compile(r"contains\s*[:=](.*)", re.IGNORECASE)
_NO_SCOPE = '""'  # the scope of a memory that has none; an empty cell leaves the scope open


def _table_entries(file: File, names: Names) -> Iterator[Entry]:
    grid = read_grid(file, ReadOptions(), all_names(names))  # a skipped question could pass a failing exam
    columns = _columns(grid, names)
    table = grid.cells.select(**{field: pl.col(name) for field, name in columns.items()})
    table = table.select(pl.all().str.replace(f"^'({FORMULA_START})", "${1}").str.strip_chars())
    if name := columns.get("critical"):
        flags, unread = read_column("flag", table["critical"], Spelling(ReadOptions(), name, grid.place))
        if len(unread):
            first = unread[0]
            raise unreadable("flag", table["critical"][first], name, grid.place(first), len(unread) - 1)
        table = table.with_columns(flags)
    for index, row in enumerate(table.iter_rows(named=True)):
        yield _entry({field: cell for field, cell in row.items() if cell is not None}, grid.place(index))


def _columns(grid: Rows, names: Names) -> dict[str, str]:
    keys = by_key(grid.cells.columns)
    columns = find_columns(grid.cells.columns, names)
    # Other columns are the user's own notes, but ignoring a misspelt one would change the verdict.
    others = [key for key, name in keys.items() if name not in columns.values()]
    for field in ("needs", "forbids", "critical", "contains"):
        if field not in columns and (close := difflib.get_close_matches(field, others, 1, 0.8)):
            problem = f"an exam has no column {keys[close[0]]!r}"
            raise InputError(grid.file, problem, f"Perhaps you meant {field!r}")
    if not columns.keys() & {"needs", "forbids", *_RULE_FIELDS}:
        mend = "Add a column named needs, with cells such as m12; m31|m32 or contains:gluten"
        raise InputError(grid.file, "the exam has no column for needs", mend)
    return columns


def _entry(row: dict[str, Any], place: str) -> Entry:
    if row.keys() & _RULE_FIELDS and not row.keys() & {"needs", "forbids", "text"}:
        if "scope" in row or row.pop("critical", True) is False:
            problem = "a must-keep rule is critical and holds for every user"
            raise InputError(place, problem, "Empty its scope and critical cells, or give the row needs")
        lists = {key: _cell(key, row[key], place) for key in row.keys() & _RULE_FIELDS}
        return "must_keep", place, row | lists
    if "contains" in row:
        mend = "Write a question's words under needs, as contains:gluten, and a rule in a row of its own"
        raise InputError(place, "the row is both a question and a must-keep rule", mend)
    # Beside a question, a topic or a type only labels it.
    question = {field: cell for field, cell in row.items() if field not in _RULE_FIELDS}
    if question.get("scope") == _NO_SCOPE:
        question["scope"] = ""
    lists = {key: _cell(key, row[key], place) for key in row.keys() & {"needs", "forbids"}}
    return "question", place, question | lists


def _cell(field: str, cell: str, place: str) -> Any:
    if not cell.startswith(("[", "{")):
        return _split(field, cell)
    for spelling in (cell, re.sub("['“”‘’]", '"', cell)):
        if (listed := json_or(spelling)) is not None:
            return listed
    mend = 'Write it as m12; m31|m32 or as [["m12"], ["m31", "m32"]]'
    raise InputError(place, f"{field} opens like JSON, but is not", mend)


def _pieces(text: str, separators: str) -> list[str]:
    return [piece.strip() for piece in re.split(f"[{separators}]", text) if piece.strip()]


def _split(field: str, cell: str) -> list[Any]:
    if field in _RULE_FIELDS:
        return _pieces(cell, ";|,\n")
    # A comma also separates groups, except among the words after "contains:".
    cell = re.sub(r"(?i)(contains\s*[:=](?:(?!,\s*contains\s*[:=])[^;|\n])*)|,", lambda m: m[1] or ";", cell)
    groups = [[_reference(piece) for piece in _pieces(group, "|")] for group in _pieces(cell, ";\n")]
    return groups if field == "needs" else [reference for group in groups for reference in group]


def _reference(piece: str) -> str | dict[str, str]:
    return {"contains": words[1].strip()} if (words := _BY_WORDS.match(piece)) else piece


def _spelt(field: str, items: Sequence[Any]) -> str | None:
    """The short spelling if it reads back the same, else JSON."""

    def short(item: Any) -> str:
        if isinstance(item, list):
            return "|".join(map(short, item))
        return f"contains:{item['contains']}" if isinstance(item, dict) else str(item)

    cell = "; ".join(map(short, items))
    if cell.startswith(("[", "{")) or _split(field, cell) != items:
        return json.dumps(items, ensure_ascii=False)
    return cell or None


def _exam_table(exam: Exam) -> pl.DataFrame:
    """A row for each question, then for each rule. `read_exam` reads it back."""
    rows = [
        {
            field: _spelt(field, value) if isinstance(value, list) else value
            for field, value in entry.model_dump(mode="json").items()
        }
        for entry in (*exam.questions, *exam.rules)
    ]
    fields = [field for field in _FIELDS if exam.rules or field not in _RULE_FIELDS]
    table = pl.DataFrame(rows, {field: pl.Boolean if field == "critical" else pl.String for field in fields})
    return table.with_columns(pl.col("scope").replace("", _NO_SCOPE))


_PARTS: dict[str, tuple[type[pydantic.BaseModel], str]] = {
    "question": (Question, 'A question has an id, a text and needs = [["m1"], [{contains = "gluten"}]]'),
    "must_keep": (MustKeep, 'A must-keep rule has an id, and contains, topics or types = ["…"]'),
}
_PART_NAMES = {"questions": "question", "rules": "must_keep"}


def read_exam(file: File, options: ReadOptions | None = None) -> Exam:
    """Its store's `options` may name the user's column."""
    parts: dict[str, list[Any]] = {part: [] for part in _PARTS}
    names = exam_names(options.map if options else {})
    usual = {header_key(name): field for field in ("text", "needs", "scope") for name in names[field]}
    for part, place, fields in _entries(file, names):
        model, mend = _PARTS[part]
        if isinstance(fields, dict):
            fields = {"id": f"{part}-{len(parts[part]) + 1}", **_with_usual_names(fields, usual)}
        try:
            parts[part].append(model.model_validate(fields))
        except pydantic.ValidationError as error:
            raise InputError(place, describe_invalid(error), mend) from None
    if not any(parts.values()):
        raise InputError(file.name, "the exam has no questions", "Add a [[question]] with an id and needs")
    try:
        return Exam(name=file.name, **parts)
    except pydantic.ValidationError as error:
        raise InputError(file.name, describe_invalid(error), "Give each question its own id") from None


def exam_toml(exam: Exam) -> str:
    return tomli_w.dumps(exam.model_dump(mode="json", by_alias=True, exclude_defaults=True))


def _entries(file: File, names: Names) -> Iterable[Entry]:
    if opens_with(file, b"{") and not is_one_value(file):
        lines = dict(parse_lines(file))
        skip_or_raise((fault for fault in lines.values() if isinstance(fault, InputError)), skip=False)
        return [_loose(fields, f"{file.name}, line {number}") for number, fields in lines.items()]
    if re.match(rb"\s*(\{|\[\s*[{\]])", file.utf8):
        document = file.json()
        if isinstance(document, list):
            return [_loose(item, f"{file.name}, question {n}") for n, item in enumerate(document, start=1)]
        if document.keys() & {"needs", "forbids", "contains"}:
            return [_loose(document, file.name)]
        return _parts(document, file)
    has_toml_headers = re.search(rb"(?:^|[\r\n])[ \t]*\[\[\s*\w+\s*\]\]", file.utf8)
    if not has_toml_headers and file.data.strip() and is_table(file, all_names(names)):
        return _table_entries(file, names)
    file = File(file.name, re.sub(rb"\r\n?", b"\n", file.utf8)) if has_toml_headers else file
    return _parts(file.toml(), file)


def _with_usual_names(fields: dict[str, Any], usual: dict[str, str]) -> dict[str, Any]:
    """A key stays as it is where renaming would hide another, so that it is reported."""
    renamed: dict[str, Any] = {}
    for key, value in fields.items():
        name = key if key in _FIELDS else usual.get(header_key(key)) or normalise_header(key)
        if value is not None:
            renamed[key if name in fields or name in renamed else name] = value
    return renamed


def _loose(fields: Any, place: str) -> Entry:
    """Outside a named part, the fields tell a rule from a question."""
    is_rule = isinstance(fields, dict) and any(
        normalise_header(key) in _RULE_FIELDS and value is not None for key, value in fields.items()
    )
    return "must_keep" if is_rule else "question", place, fields


def _parts(document: dict[str, Any], file: File) -> Iterator[Entry]:
    for key, entries in document.items():
        part = _PART_NAMES.get(normalise_header(key), normalise_header(key))
        if part not in _PARTS:
            raise InputError(file.name, f"an exam has no part {key!r}", choose_from(key, _PARTS))
        header = re.compile(rf"[ \t]*\[\[\s*{re.escape(key)}\s*\]\]")
        lines = [n for n, line in enumerate(file.text.split("\n"), start=1) if header.match(line)]
        for index, fields in enumerate(entries if isinstance(entries, list) else [entries]):
            which = f"{part} {index + 1}"
            place = f"line {lines[index]} ({which})" if index < len(lines) else which
            yield part, f"{file.name}, {place}", fields


def exam_bytes(exam: Exam, *, spreadsheet: bool = False) -> bytes:
    """The exam as a file that reads back: TOML, or else Excel."""
    return table_xlsx(_exam_table(exam)) if spreadsheet else exam_toml(exam).encode()
