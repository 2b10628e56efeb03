"""Finds the records in a JSON document, and the fields that are nested in other fields."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from whyforget.model.errors import InputError, Notice
from whyforget.model.text import first_few, quote
from whyforget.read.columns import by_key, header_key, is_prose, map_fields
from whyforget.read.files import json_or
from whyforget.read.rows import Object, as_text
from whyforget.read.scopes import KIND_OF_MEMORY

SAMPLED = 20
"""The records by which a file's shape is judged."""

CREWAI_TASK = "task_description"
"""What CrewAI files its long-term memories under. The agent is given only the suggestions beside it."""
_DEEPEST = 4
_HOLDERS = ("metadata", "meta", "payload", "properties")
_LIFTED = ("id", "scope", "created_at", "confirmed_at", "last_used_at", "expires_at")
# Not among the usual names, since a flat file that has one would lose the ids that it has always had.
_ALSO = {"id": ("uid", "recordid", "memoryrecordid"), "scope": ("actorid", "namespaces")}


_by_key = lru_cache(maxsize=256)(by_key)


def fields_of(keys: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """As `map_fields`, for the many records that have the same keys."""
    return _fields_of(tuple(keys), tuple(chosen.items()))


@lru_cache(maxsize=4096)
def _fields_of(keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return map_fields(keys, dict(chosen))


def is_nested(records: Sequence[Any], chosen: Mapping[str, str]) -> bool:
    sample = [record for record in records[:SAMPLED] if isinstance(record, dict)]
    dotted = any("." in path and not any(path in each for each in sample) for path in chosen.values())
    return dotted or any(flat(record, chosen) is not record for record in sample)


def flattened(records: list[Any], chosen: Mapping[str, str]) -> list[Any]:
    return [flat(record, chosen) for record in records] if is_nested(records, chosen) else records


def _has_text(record: Any, chosen: Mapping[str, str]) -> bool:
    return isinstance(record, dict) and isinstance(record.get(fields_of(record, chosen).get("content")), str)


def _text_in(value: Any) -> str | None:
    """Of {"text": …}, or of a list of such parts."""
    if isinstance(value, dict):
        return value[fields_of(value, {})["content"]] if _has_text(value, {}) else None
    if isinstance(value, list) and value and all(_has_text(part, {}) for part in value):
        return "\n".join(_text_in(part) or "" for part in value)
    return None


def _completed(record: Object, chosen: Mapping[str, str], *holders: Object, **otherwise: str) -> Object:
    """With what it lacks of its id, scope and times taken from the objects inside it, or from `otherwise`."""
    found: Object = dict(otherwise)
    keys = _by_key(tuple(record))
    inner = [*_holders_in(record), *holders]
    for holder in (*(deeper for each in inner for deeper in _holders_in(each)), *inner):
        found |= {field: holder[key] for field, key in fields_of(holder, {}).items() if field in _LIFTED}
    for field, names in _ALSO.items():
        for value in (record[keys[name]] for name in names if name in keys):
            found[field] = value[0] if isinstance(value, list) and value else value
    given = fields_of(record, chosen)
    lacking = {field: value for field, value in found.items() if field not in given}
    return {field: value for field, value in lacking.items() if isinstance(value, str | int | float)} | record


def _holders_in(record: Object) -> list[Object]:
    keys = _by_key(tuple(record))
    return [record[keys[name]] for name in _HOLDERS if name in keys and isinstance(record[keys[name]], dict)]


def value_at(value: Any, path: str) -> Any:
    """A number in the path picks from a list. Names match as column names do."""
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step if step in value else _by_key(tuple(value)).get(header_key(step)))
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def json_in(cell: Any) -> Any:
    """The object or list that a text holds, as JSON or as Python prints it; any other value as it is."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("{", "["))):
        return cell
    if (value := json_or(cell)) is not None:
        return value
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        tree = ast.parse(cell.strip(), mode="eval")
        # A value such as datetime.date(2026, 3, 31) stays as it is written, and is never run.
        for node in (node for node in ast.walk(tree) if isinstance(node, ast.Dict)):
            node.values = [
                ast.Constant(ast.unparse(v)) if isinstance(v, ast.Call) else v for v in node.values
            ]
        return json_or(json.dumps(ast.literal_eval(tree), default=str), cell)
    return cell


def sample_columns(records: Sequence[Object]) -> dict[str, list[str | None]]:
    """The values of each key as text, then those of each dotted path."""
    rows = [dict(_dotted(record)) | record for record in records]
    keys = dict.fromkeys(key for each in (*records, *rows) for key in each)
    return {key: [as_text(row.get(key)) for row in rows] for key in keys}


def _dotted(record: Object, above: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every value inside the record's objects, by its path."""
    for key, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _dotted(value, f"{above}{key}.", depth + 1)
        elif above:
            yield above + key, value


def flat(record: Any, chosen: Mapping[str, str]) -> Any:
    """With its text, and each path that `chosen` names, at the top."""
    if not isinstance(record, dict):
        return record
    paths = (path for path in chosen.values() if "." in path and path not in record)
    if picked := {path: value for path in paths if (value := value_at(record, path)) is not None}:
        record = record | picked
        if chosen.get("content") in picked:
            return _completed(record, chosen)
    if key := fields_of(record, chosen).get("content"):
        # Under the field's own name, a text that looks like an object is still the text.
        is_spelt_out = key != "content" and isinstance(record[key], str) and record[key].startswith("{")
        inner = json_in(record[key]) if is_spelt_out else record[key]
        if (text := _text_in(inner)) is None:
            return record
        holder = inner if isinstance(inner, dict) else {}
        rest = {f"{key}.{name}": value for name, value in holder.items() if value is not text}
        topic = ", ".join(_strings(holder.get("topics") or holder.get("topic")))
        return _completed(record | rest | {key: text}, chosen, holder, **{"topic": topic} if topic else {})
    about = json_in(value_at(record, "metadata")) if (task := value_at(record, CREWAI_TASK)) else None
    if isinstance(about, dict) and "suggestions" in about:
        return {"topic": task} | record | {"content": "\n".join(_strings(about["suggestions"])) or task}
    for name, holder in record.items():
        if _has_text(holder, chosen):
            key = fields_of(holder, chosen)["content"]
            rest = {inner: value for inner, value in holder.items() if inner != key}
            return _completed(record | {name: rest, key: holder[key]}, chosen, holder)
    return record


def _strings(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


_MEMORIES = re.compile(r"(?i).*memor(y|ies)(_?(list|items|records|entries))?")
_HOLDS_RECORDS = ("entries", "records", "items", "results")
_SINGULAR = {"ids": "id", "documents": "text", "texts": "text", "contents": "text", "metadatas": "metadata"}
_NO_COLUMNS = ("included", "embeddings", "distances")


@dataclass(frozen=True)
class FoundRecords:
    records: list[Any]
    notices: tuple[Notice, ...] = ()


def find_records(file: str, document: Any, chosen: Mapping[str, str]) -> FoundRecords:
    """Where nothing holds a text, the likeliest records, so that the error names their keys."""
    if found := _Search(file, chosen).within(document, "", 0):
        return FoundRecords(found.records, tuple(dict.fromkeys(found.notices)))
    if isinstance(document, list):
        return FoundRecords(document)
    if lists := {key: value for key, value in document.items() if _lists_objects(value)}:
        key = max(lists, key=lambda key: (bool(_MEMORIES.fullmatch(key)), len(lists[key])))
        return FoundRecords(_owned(lists[key], document, chosen))
    named = [part for key, part in document.items() if _names_memories(key) or key.lower() in _HOLDS_RECORDS]
    keyed = (one for one in (*named, document, *document.values()) if _holds_objects(one) and len(one) > 1)
    return FoundRecords(list(next(keyed, {"": document}).values()))


@dataclass(frozen=True)
class _Search:
    file: str
    chosen: Mapping[str, str]

    def within(self, value: Any, name: str, depth: int) -> FoundRecords | None:
        if not (value and isinstance(value, list | dict)) or depth > _DEEPEST:
            return None
        if isinstance(value, list):
            return self._in_list(value, name, depth)
        text = value.get(map_fields(value, self.chosen).get("content", ""))
        if isinstance(text, str) or (isinstance(text, dict) and _text_in(text) is not None):
            return None if depth else FoundRecords([value])
        found = self._in_columns(value) or self._under_ids(value, name) or self._in_parts(value, depth)
        return found and replace(found, records=_owned(found.records, value, self.chosen))

    def _in_list(self, items: list[Any], name: str, depth: int) -> FoundRecords | None:
        if isinstance(items[0], str):
            return FoundRecords(_as_records(items)) if _names_memories(name) or not depth else None
        if self._has_texts(items):
            return FoundRecords(items)
        # Saved pages, or an object for each user.
        if not any(self.within(item, "", depth + 1) for item in items[:SAMPLED]):
            return None
        parts = [self.within(item, "", depth + 1) or FoundRecords(_unless_empty(item)) for item in items]
        notices = tuple(notice for part in parts for notice in part.notices)
        return FoundRecords([record for part in parts for record in part.records], notices)

    def _under_ids(self, value: Object, name: str) -> FoundRecords | None:
        items = list(value.values())
        if all(isinstance(item, str) for item in items):
            numbered = all(re.search(r"\d", key) for key in value) and is_prose(items[:SAMPLED])
            if not (numbered or _names_memories(name)):
                return None
        elif not (_holds_objects(value) and self._has_texts(items)):
            return None
        elif _holds_objects(items[0]) and "content" not in fields_of(items[0], self.chosen):
            return None  # its texts lie a level further down, each under an id of its own
        pairs = zip(value, _as_records(items), strict=True)
        return FoundRecords([_completed(record, self.chosen, id=key) for key, record in pairs])

    def _in_columns(self, value: Object) -> FoundRecords | None:
        names, rows = value.get("columns"), value.get("data")
        if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
            return FoundRecords([dict(zip(map(str, names), row, strict=False)) for row in rows])
        columns = {
            key if key in self.chosen.values() else _SINGULAR.get(key, key): cells
            for key, column in value.items()
            if key not in _NO_COLUMNS and (cells := _cells(column))
        }
        mapping = map_fields(columns, self.chosen)
        leading = columns.get(mapping.get("content") or mapping.get("id") or mapping.get("scope", ""))
        if not leading or len(columns) < 2 or isinstance(leading[0], dict):
            return None
        if uneven := [key for key in mapping.values() if len(columns[key]) != len(leading)]:
            if "content" not in mapping:
                return None
            problem = f"the columns {uneven[0]!r} and {mapping['content']!r} differ in length"
            raise InputError(self.file, problem, "Give each column one value for every memory")
        columns = {key: cells for key, cells in columns.items() if len(cells) == len(leading)}
        if "content" not in mapping and any(isinstance(cells[0], dict) for cells in columns.values()):
            return None
        records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return FoundRecords([_completed(record, self.chosen) for record in records])

    def _in_parts(self, value: Object, depth: int) -> FoundRecords | None:
        parts = {key: found for key, part in value.items() if (found := self.within(part, key, depth + 1))}
        prose = (isinstance(part, list) and (not part or is_prose(part[:SAMPLED])) for part in value.values())
        if not (parts or depth) and all(prose):
            parts = {key: FoundRecords(_as_records(part)) for key, part in value.items() if part}
        listed = [key for key, part in value.items() if _lists_objects(part)]
        read = (
            [key for key in parts if key.lower() == "memories"]
            or [key for key in parts if [key] == listed]
            or [key for key in parts if _names_memories(key)]
            or [key for key in parts if key.lower() in _HOLDS_RECORDS][:1]
            or list(parts)
        )
        if not read:
            return None
        notices = [notice for key in read for notice in parts[key].notices]
        if others := [key for key in parts if key not in read]:
            message = f"The memories were read from {_named(read)}; the texts in {_named(others)} were not."
            notices.append(Notice("other-lists", message))
        if len(read) == 1:
            return FoundRecords(parts[read[0]].records, tuple(notices))
        field, other = ("topic", "scope") if _names_memories(read[0]) else ("scope", "topic")
        if "group" not in self.chosen.values():
            message = (
                f"The memories stand in groups, {_named(read)}, whose names were taken as their {field}."
                f' If it is their {other}, use `map={{"{other}": "group"}}`.'
            )
            notices.append(Notice("grouped-lists", message))
        records = [self._in_group(record, key, field) for key in read for record in parts[key].records]
        return FoundRecords(records, tuple(notices))

    def _in_group(self, record: Any, name: str, field: str) -> Any:
        if not isinstance(record, dict):
            return record
        record = {"group": name, **record}
        return record if "group" in self.chosen.values() else _completed(record, self.chosen, **{field: name})

    def _has_texts(self, items: list[Any]) -> bool:
        return any(_has_text(item, self.chosen) for item in flattened(items[:SAMPLED], self.chosen))


def _as_records(items: list[Any]) -> list[Any]:
    return [{"content": item} if isinstance(item, str) else item for item in items]


def _owned(records: list[Any], wrapper: Object, chosen: Mapping[str, str]) -> list[Any]:
    """A scope that is named beside the records is theirs."""
    key = map_fields(wrapper, chosen).get("scope", "")
    if not isinstance(owner := wrapper.get(key), str | int):
        return records
    return [{key: owner, **record} if isinstance(record, dict) else record for record in records]


def _cells(column: Any) -> list[Any] | None:
    """A list, a list for each query, or an object keyed by row number as pandas writes it."""
    if isinstance(column, dict):
        return list(column.values()) if all(key.isdigit() for key in column) else None
    if isinstance(column, list) and len(column) == 1 and isinstance(column[0], list):
        return column[0]
    return column if isinstance(column, list) else None


def _unless_empty(page: Any) -> list[Any]:
    """An empty page holds nothing. Anything else is handed on, to be refused with its place."""
    return [] if page == [] or (isinstance(page, dict) and [] in page.values()) else [page]


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _holds_objects(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(part, dict) for part in value.values())


def _names_memories(name: str) -> bool:
    return bool(_MEMORIES.fullmatch(name) or KIND_OF_MEMORY.fullmatch(name) or name == "observations")


def _named(keys: list[str]) -> str:
    return first_few(keys, 3, lambda key: quote(key, 30))
