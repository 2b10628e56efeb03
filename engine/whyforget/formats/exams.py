"""Exam files: TOML, JSON, JSON Lines or a table."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import pydantic
import tomli_w

from whyforget.formats.exam_tables import COLUMN_NAMES, Entry, table_entries
from whyforget.formats.text.file import File
from whyforget.formats.text.grid import is_table
from whyforget.formats.text.headers import normalise_header
from whyforget.model.errors import InputError, choose_from, describe_invalid
from whyforget.model.exam import Exam, MustKeep, Question
from whyforget.model.reading import ReadOptions

_PARTS: dict[str, tuple[type[pydantic.BaseModel], str]] = {
    "question": (Question, 'A question has an id, a text and needs = [["m1"], [{contains = "gluten"}]]'),
    "must_keep": (MustKeep, 'A must-keep rule has an id, and contains, topics or types = ["…"]'),
}
_PART_NAMES = {"questions": "question", "rules": "must_keep"}
_FIELD_NAMES = {"question": "text", "query": "text", "user_id": "scope", "evidence": "needs"}


def read_exam(file: File, options: ReadOptions | None = None) -> Exam:
    options = options or ReadOptions()
    file = file.with_encoding(options.encoding)
    parts: dict[str, list[Any]] = {part: [] for part in _PARTS}
    for part, place, fields in _entries(file, options):
        model, mend = _PARTS[part]
        if isinstance(fields, dict):
            fields = {"id": f"{part}-{len(parts[part]) + 1}", **_with_usual_names(fields)}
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


def _entries(file: File, options: ReadOptions) -> Iterable[Entry]:
    if (lines := file.json_lines()) is not None:
        return [_loose(fields, f"{file.name}, line {number}") for number, fields in lines.items()]
    if re.match(rb"\s*(\{|\[\s*[{\]])", file.utf8):
        document = file.json()
        if isinstance(document, list):
            return [_loose(item, f"{file.name}, question {n}") for n, item in enumerate(document, start=1)]
        if document.keys() & {"needs", "forbids", "contains"}:
            return [_loose(document, file.name)]
        return _parts(document, file)
    has_toml_headers = re.search(rb"(?:^|[\r\n])[ \t]*\[\[\s*\w+\s*\]\]", file.utf8)
    if not has_toml_headers and file.data.strip() and is_table(file, COLUMN_NAMES):
        return table_entries(file, options)
    file = File(file.name, re.sub(rb"\r\n?", b"\n", file.utf8)) if has_toml_headers else file
    return _parts(file.toml(), file)


def _with_usual_names(fields: dict[str, Any]) -> dict[str, Any]:
    """A key stays as it is where renaming would hide another, so that it is reported."""
    renamed: dict[str, Any] = {}
    for key, value in fields.items():
        name = normalise_header(key)
        name = _FIELD_NAMES.get(name, name)
        if value is not None:
            renamed[key if name in fields or name in renamed else name] = value
    return renamed


def _loose(fields: Any, place: str) -> Entry:
    """Outside a named part, the fields tell a rule from a question."""
    is_rule = isinstance(fields, dict) and _with_usual_names(fields).keys() & {"contains", "topics", "types"}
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
