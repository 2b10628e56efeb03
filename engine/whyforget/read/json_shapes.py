"""Where the records stand in a JSON document, and the fields that stand inside other fields."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from whyforget.model.errors import InputError, Notice
from whyforget.model.text import join_and, quote
from whyforget.read.columns import is_prose, map_fields
from whyforget.read.files import parse_json
from whyforget.read.grid import header_key
from whyforget.read.rows import dump_json
from whyforget.read.scopes import KIND_OF_MEMORY

Object = dict[str, Any]
SAMPLED = 20
"""The records by which a file's shape is judged."""

CREWAI_TASK = "task_description"
"""What CrewAI files its long-term memories under. The agent is given only the suggestions beside it."""
_DEEPEST = 4
_HOLDERS = ("metadata", "meta", "payload", "properties")
_LIFTED = ("id", "scope", "created_at", "confirmed_at", "last_used_at", "expires_at")
# Not among the usual names, since a flat file that has one would lose the ids that it has always had.
_ALSO = {"id": ("uid", "recordid", "memoryrecordid"), "scope": ("actorid", "namespaces")}


def is_nested(records: Sequence[Any], chosen: Mapping[str, str]) -> bool:
    sample = [record for record in records[:SAMPLED] if isinstance(record, dict)]
    dotted = any("." in path and not any(path in each for each in sample) for path in chosen.values())
    return dotted or any(_flat(record, chosen) is not record for record in sample)


def flattened(records: list[Any], chosen: Mapping[str, str], sample: Sequence[Any] = ()) -> list[Any]:
    """With the text, and each path that `chosen` names, at the top of every record."""
    if not is_nested(sample or records, chosen):
        return records
    return [_flat(record, chosen) if isinstance(record, dict) else record for record in records]


def has_text(record: Any, chosen: Mapping[str, str]) -> bool:
    return isinstance(record, dict) and isinstance(record.get(_mapping(record, chosen).get("content")), str)


def text_in(value: Any) -> str | None:
    """Of {"text": …}, or of a list of such parts."""
    if isinstance(value, dict):
        return value[_mapping(value, {})["content"]] if has_text(value, {}) else None
    if isinstance(value, list) and value and all(has_text(part, {}) for part in value):
        return "\n".join(text_in(part) or "" for part in value)
    return None


def completed(record: Object, chosen: Mapping[str, str], *holders: Object, **otherwise: str) -> Object:
    """With what it lacks of its id, scope and times taken from the objects inside it, or from `otherwise`."""
    found: Object = dict(otherwise)
    keys = _keys(tuple(record))
    inner = [*_holders_in(record), *holders]
    for holder in (*(deeper for each in inner for deeper in _holders_in(each)), *inner):
        found |= {field: holder[key] for field, key in _mapping(holder, {}).items() if field in _LIFTED}
    for field, names in _ALSO.items():
        for value in (record[keys[name]] for name in names if name in keys):
            found[field] = value[0] if isinstance(value, list) and value else value
    given = _mapping(record, chosen)
    lacking = {field: value for field, value in found.items() if field not in given}
    return {field: value for field, value in lacking.items() if isinstance(value, str | int | float)} | record


def _holders_in(record: Object) -> list[Object]:
    keys = _keys(tuple(record))
    return [record[keys[name]] for name in _HOLDERS if name in keys and isinstance(record[keys[name]], dict)]


def value_at(value: Any, path: str) -> Any:
    """A number in the path picks from a list. Names match as column names do."""
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step if step in value else _keys(tuple(value)).get(header_key(step)))
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else dump_json(value)


def json_in(cell: str | None) -> Any:
    """The object or list that a table's cell holds, as JSON or as Python prints it. Otherwise None."""
    with suppress(InputError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if cell and cell.startswith("{'"):
            tree = ast.parse(cell.strip(), mode="eval")
            # A value such as datetime.date(2026, 3, 31) stays as it is written, and is never run.
            for node in ast.walk(tree):
                if isinstance(node, ast.Dict):
                    node.values = [
                        ast.Constant(ast.unparse(v)) if isinstance(v, ast.Call) else v for v in node.values
                    ]
            cell = json.dumps(ast.literal_eval(tree), default=str)
        return parse_json(cell, "") if cell and cell.lstrip().startswith(("{", "[")) else None
    return None


def _opened(value: Any) -> Any:
    return json_in(value) if isinstance(value, str) and value.startswith("{") else value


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


def _flat(record: Object, chosen: Mapping[str, str]) -> Object:
    paths = (path for path in chosen.values() if "." in path and path not in record)
    if picked := {path: value for path in paths if (value := value_at(record, path)) is not None}:
        record = record | picked
        if chosen.get("content") in picked:
            return completed(record, chosen)
    if key := _mapping(record, chosen).get("content"):
        # Under the field's own name, a text that looks like an object is still the text.
        inner = record[key] if key == "content" else _opened(record[key])
        if (text := text_in(inner)) is None:
            return record
        holder = inner if isinstance(inner, dict) else {}
        rest = {f"{key}.{name}": value for name, value in holder.items() if value is not text}
        topic = ", ".join(_strings(holder.get("topics") or holder.get("topic")))
        return completed(record | rest | {key: text}, chosen, holder, **{"topic": topic} if topic else {})
    about = _opened(value_at(record, "metadata")) if (task := value_at(record, CREWAI_TASK)) else None
    if isinstance(about, dict) and "suggestions" in about:
        return {"topic": task} | record | {"content": "\n".join(_strings(about["suggestions"])) or task}
    for name, holder in record.items():
        if has_text(holder, chosen):
            key = _mapping(holder, chosen)["content"]
            rest = {inner: value for inner, value in holder.items() if inner != key}
            return completed(record | {name: rest, key: holder[key]}, chosen, holder)
    return record


def _strings(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _mapping(record: Object, chosen: Mapping[str, str]) -> dict[str, str]:
    return _fields(tuple(record), tuple(chosen.items()))


@lru_cache(maxsize=256)
def _fields(keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return map_fields(keys, dict(chosen))


@lru_cache(maxsize=256)
def _keys(keys: tuple[str, ...]) -> dict[str, str]:
    return {header_key(key): key for key in keys}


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
        return found
    if isinstance(document, list):
        return FoundRecords(document)
    lists = {key: value for key, value in document.items() if _lists_objects(value)}
    if lists:
        key = max(lists, key=lambda key: (bool(_MEMORIES.fullmatch(key)), len(lists[key])))
        return FoundRecords(_owned(lists[key], document, chosen))
    named = [part for key, part in document.items() if _names_memories(key) or key.lower() in _HOLDS_RECORDS]
    keyed = (
        each for each in (*named, document, *document.values()) if _holds_objects(each) and len(each) > 1
    )
    return FoundRecords(list(next(keyed, {"": document}).values()))


@dataclass(frozen=True)
class _Search:
    file: str
    chosen: Mapping[str, str]

    def within(self, value: Any, name: str, depth: int) -> FoundRecords | None:
        if not value or depth > _DEEPEST:
            return None
        if isinstance(value, list):
            return self._in_list(value, name, depth)
        if not isinstance(value, dict):
            return None
        text = value.get(map_fields(value, self.chosen).get("content", ""))
        if isinstance(text, str) or (isinstance(text, dict) and text_in(text) is not None):
            return None if depth else FoundRecords([value])
        found = self._in_columns(value) or self._under_ids(value, name) or self._in_parts(value, depth)
        return found and replace(found, records=_owned(found.records, value, self.chosen))

    def _in_list(self, items: list[Any], name: str, depth: int) -> FoundRecords | None:
        if isinstance(items[0], str):
            if depth and not _names_memories(name):
                return None
            return FoundRecords([self._as_record(item) for item in items])
        if self._has_texts(items):
            return FoundRecords(items)
        # Saved pages, or an object for each user.
        if not any(self.within(item, "", depth + 1) for item in items[:SAMPLED]):
            return None
        parts = [self.within(item, "", depth + 1) or FoundRecords(_unless_empty(item)) for item in items]
        notices = dict.fromkeys(notice for part in parts for notice in part.notices)
        return FoundRecords([record for part in parts for record in part.records], tuple(notices))

    def _under_ids(self, value: Object, name: str) -> FoundRecords | None:
        items = list(value.values())
        if all(isinstance(item, str) for item in items):
            numbered = all(re.search(r"\d", key) for key in value) and is_prose(items[:SAMPLED])
            if not (numbered or _names_memories(name)):
                return None
        elif not (_holds_objects(value) and self._has_texts(items)) or self._wraps(items[0]):
            return None
        records = (self._as_record(item) for item in items)
        return FoundRecords(
            [completed(one, self.chosen, id=key) for key, one in zip(value, records, strict=True)]
        )

    def _wraps(self, item: Object) -> bool:
        """Its texts lie a level further down, each under an id of its own."""
        return _holds_objects(item) and "content" not in map_fields(item, self.chosen)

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
        return FoundRecords([completed(record, self.chosen) for record in records])

    def _in_parts(self, value: Object, depth: int) -> FoundRecords | None:
        parts = {key: found for key, part in value.items() if (found := self.within(part, key, depth + 1))}
        if not (parts or depth) and all(_lists_prose(part) for part in value.values()):
            parts = {key: FoundRecords([*map(self._as_record, part)]) for key, part in value.items() if part}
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
            return FoundRecords(parts[read[0]].records, tuple(dict.fromkeys(notices)))
        field, other = ("topic", "scope") if _names_memories(read[0]) else ("scope", "topic")
        records = [
            self._in_group(record, key, field) if isinstance(record, dict) else record
            for key in read
            for record in parts[key].records
        ]
        if "group" not in self.chosen.values():
            message = (
                f"The memories stand in groups, {_named(read)}, whose names were taken as their {field}."
                f' If it is their {other}, use `map={{"{other}": "group"}}`.'
            )
            notices.append(Notice("grouped-lists", message))
        return FoundRecords(records, tuple(dict.fromkeys(notices)))

    def _in_group(self, record: Object, name: str, field: str) -> Object:
        if "group" in self.chosen.values():
            return {"group": name, **record}
        return completed({"group": name, **record}, self.chosen, **{field: name})

    def _as_record(self, item: Any) -> Any:
        return {"content": item} if isinstance(item, str) else item

    def _has_texts(self, items: list[Any]) -> bool:
        return any(has_text(item, self.chosen) for item in flattened(items[:SAMPLED], self.chosen))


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


def _lists_prose(value: Any) -> bool:
    return isinstance(value, list) and (not value or is_prose(value[:SAMPLED]))


def _holds_objects(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(part, dict) for part in value.values())


def _names_memories(name: str) -> bool:
    return bool(_MEMORIES.fullmatch(name) or KIND_OF_MEMORY.fullmatch(name) or name == "observations")


def _named(keys: list[str]) -> str:
    more = [f"{len(keys) - 3:,} more"] if len(keys) > 3 else []
    return join_and([*(quote(key, 30) for key in keys[:3]), *more])
