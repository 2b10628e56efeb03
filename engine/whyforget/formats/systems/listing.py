"""What JSON exports share: wrappers, saved pages, and ids that come twice."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from whyforget.formats.reader import DefaultLimit, Reading, RowReader
from whyforget.formats.rows import rows_from_objects
from whyforget.formats.systems.fields import Object, first_of, moment, scale_importance
from whyforget.formats.systems.paging import Page, cut_short
from whyforget.formats.systems.sniff import opening_json
from whyforget.formats.systems.times import CLOCK_KEYS, respell_times
from whyforget.formats.text.file import File, parse_json
from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count

Placed = tuple[str, Object]
"""Where a record stands in its file, and the record."""

_WRAPPERS = ("results", "items", "edges", "memories", "passages")
_TEXTS = ("content", "memory", "text", "fact")
_DEEPEST = 4


def malformed(file: File, place: str, problem: str) -> InputError:
    return InputError(f"{file.name}, {place}", problem, "Mend it there, or export the store again")


def as_object(file: File, place: str, value: Any) -> Object:
    """A copy, so that taking fields from it leaves the parsed file as it was."""
    if not isinstance(value, dict):
        raise malformed(file, place, "this is not a JSON object")
    return dict(value)


def as_list(file: File, place: str, value: Any) -> list[Any]:
    if not isinstance(value, list | None):
        raise malformed(file, place, "this is not a list")
    return value or []


def json_lines(file: File) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.text.split("\n"), start=1):
        if line.strip():
            yield number, parse_json(line, file.name, number)


def document(file: File) -> Any:
    """The file's JSON, be it one value, a value a line, or JSON inside a JSON string."""
    if re.match(r"\s*[\[{][^\n]*[\]}][ \t\r]*\n\s*[\[{]", file.text):
        return [value for _, value in json_lines(file)]
    value = file.json()
    return parse_json(value, file.name) if isinstance(value, str) else value


def _pages(value: Any, wrapper: Object, depth: int = 0) -> Iterator[tuple[Object, list[Any]]]:
    """Each run of records, with the object that wraps it."""
    if depth < _DEEPEST and (key := _wrapped_in(value)):
        yield from _pages(value[key], value, depth + 1)
    elif not isinstance(value, list):
        yield wrapper, [value]
    elif depth < _DEEPEST and value and (isinstance(value[0], list) or _wrapped_in(value[0])):
        for page in value:
            yield from _pages(page, wrapper, depth + 1)
    else:
        yield wrapper, value


def _wrapped_in(value: Any) -> str | None:
    if not isinstance(value, dict) or any(key in value for key in _TEXTS):
        return None
    return next((key for key in _WRAPPERS if isinstance(value.get(key), list) or _is_page(value, key)), None)


def _is_page(value: Object, key: str) -> bool:
    return isinstance(value.get(key), dict) and key in value[key]


def listing_reader(
    name: str,
    claims: Callable[[Object, Object], bool],
    convert: Callable[[Object], Object],
    time_keys: Sequence[str] = CLOCK_KEYS,
    *,
    default_limit: DefaultLimit | None = None,
    **traits: Any,
) -> RowReader:
    """A format that lists one object a memory. `claims` is shown the first of them and its wrapper."""

    def detect(file: File) -> bool:
        pages = list(_pages(opening_json(file), {}))
        wrapper, items = next((page for page in pages if page[1]), pages[0])
        first = items[0] if items else {}
        return isinstance(first, dict) and claims(first, wrapper)

    def read(file: File, options: ReadOptions) -> Reading:
        runs = list(_pages(document(file), {}))
        listed = enumerate((item for _, items in runs for item in items), start=1)
        objects = [as_object(file, f"record {number}", item) for number, item in listed]
        respell_times(objects, time_keys, options)
        placed: list[Placed] = []
        pages = []
        for wrapper, items in runs:
            start = len(placed)
            for number, fields in enumerate(objects[start : start + len(items)], start=start + 1):
                fields.pop("score", None)  # relevance to the query that made the export
                placed.append((f"record {number}", convert(fields)))
            total = first_of(wrapper, "count", "total")
            pages.append(
                Page(
                    frozenset(_scope(each) for _, each in placed[start:]),
                    total if isinstance(total, int) else None,
                    more=bool(first_of(wrapper, "next", "next_cursor")),
                    first="previous" in wrapper and not wrapper["previous"],
                )
            )
        return reading(file, placed, pages, default_limit)

    return RowReader(name, detect, read, default_limit=default_limit, **traits)


def reading(
    file: File, placed: Sequence[Placed], pages: Sequence[Page] = (), limit: DefaultLimit | None = None
) -> Reading:
    distinct: dict[object, Placed] = {}
    for index, (place, each) in enumerate(placed):
        key = (_scope(each), str(each["id"])) if "id" in each else index
        distinct[key] = _newer(distinct[key], (place, each)) if key in distinct else (place, each)
    places = [place for place, _ in distinct.values()]
    records = [each for _, each in distinct.values()]
    scale_importance(records)
    notices = cut_short(limit, Counter(map(_scope, records)), pages)
    if repeats := len(placed) - len(records):
        notices += (Notice("repeated", f"{count(repeats, 'record')} repeated an id; each id counts once."),)
    return Reading(rows_from_objects(file.name, records, places.__getitem__), notices=notices)


def _scope(record: Object) -> str:
    return str(record.get("scope", "")).strip()


def _newer(earlier: Placed, later: Placed) -> Placed:
    was, now = (moment(first_of(each, "confirmed_at", "created_at")) for _, each in (earlier, later))
    if was and now and now < was:
        earlier, later, now = later, earlier, was
    old, new = earlier[1], later[1]
    wordings = old.get("rewordings", []) + new.get("rewordings", [])
    known = [new.get("content"), None, *(wording["content"] for wording in wordings)]
    if old.get("content") not in known:
        wordings.append({"content": old["content"], "replaced_at": now})
    return later[0], new | ({"rewordings": wordings} if wordings else {})
