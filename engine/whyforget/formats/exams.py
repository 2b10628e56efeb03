"""Exam files: TOML or JSON."""

import re
from itertools import islice
from typing import Any

import pydantic

from whyforget.formats.source import Source
from whyforget.model.errors import InputError, choose_from, describe_invalid
from whyforget.model.exam import Exam, MustKeep, Question

_TABLES: dict[str, tuple[type[pydantic.BaseModel], str]] = {
    "question": (Question, 'A question has an id, a text and needs = [["m1"], [{contains = "gluten"}]]'),
    "must_keep": (MustKeep, 'A must-keep rule has an id, and contains, topics or types = ["…"]'),
}


def read_exam(source: Source) -> Exam:
    is_json = re.match(r"\s*(\{|\[\s*[{\]])", source.text)
    document = source.json() if is_json else source.toml()
    return exam_from(document if isinstance(document, dict) else {"question": document}, source)


def exam_from(document: dict[str, Any], source: Source) -> Exam:
    if unknown := [key for key in document if key not in _TABLES]:
        raise InputError(source.name, f"an exam has no part {unknown[0]!r}", choose_from(unknown[0], _TABLES))
    parts = {table: _entries(document.get(table, []), table, source) for table in _TABLES}
    if not any(parts.values()):
        raise InputError(source.name, "the exam has no questions", "Add a [[question]] with an id and needs")
    try:
        return Exam(name=source.name, **parts)
    except pydantic.ValidationError as error:
        raise InputError(source.name, describe_invalid(error), "Give each question its own id") from None


def _entries(entries: Any, table: str, source: Source) -> list[Any]:
    model, mend = _TABLES[table]
    checked = []
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], start=1):
        try:
            checked.append(
                model.model_validate(
                    {"id": f"{table}-{number}", **entry} if isinstance(entry, dict) else entry
                )
            )
        except pydantic.ValidationError as error:
            raise InputError(_place(source, table, number), describe_invalid(error), mend) from None
    return checked


def _place(source: Source, table: str, number: int) -> str:
    headers = re.finditer(rf"(?m)^[ \t]*\[\[\s*{table}\s*\]\]", source.text)
    if header := next(islice(headers, number - 1, None), None):
        line = source.text.count("\n", 0, header.start()) + 1
        return f"{source.name}, line {line} ({table} {number})"
    return f"{source.name}, {table} {number}"
