"""The MCP memory server's graph, and its forks': a line for each entity and relation, or a list of each."""

from collections.abc import Iterator
from typing import Any

from whyforget.formats.reader import Reading, RowReader
from whyforget.formats.skipping import Skipping
from whyforget.formats.systems.fields import Object, labels, record, take
from whyforget.formats.systems.listing import Placed, as_list, as_object, malformed, reading
from whyforget.formats.systems.sniff import head, opening_json
from whyforget.formats.text.file import File, parse_json
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions

_LISTS = {"entities": "entity", "relations": "relation"}
_LINES_SEARCHED = 5


def _is_part(value: Any) -> bool:
    if not isinstance(value, dict) or "content" in value:
        return False
    is_entity = "entity" in (value.get("type"), value.get("_type")) or value.keys() == {
        "name",
        "observations",
    }
    return (is_entity and "observations" in value) or "relationType" in value or "entityType" in value


def _is_whole(value: Any) -> bool:
    if not isinstance(value, dict) or "memories" in value:
        return False
    return any(isinstance(parts := value.get(key), list) and any(map(_is_part, parts)) for key in _LISTS)


def _is_marker(value: Any) -> bool:
    """A line such as {"type": "_aim"}, by which a server knows its own file."""
    return isinstance(value, dict) and str(value.get("type", value.get("_type"))).startswith("_")


def _is_graph(file: File) -> bool:
    first = opening_json(file)
    if _is_marker(first) and "content" not in first:
        lines = head(file).split("\n", _LINES_SEARCHED)[1:_LINES_SEARCHED]
        return any(_is_part(opening_json(File(file.name, line.encode()))) for line in lines)
    return _is_part(first) or _is_whole(first)


def _parts(file: File) -> Iterator[tuple[str, Any]]:
    """Each entity or relation with its place; in its stead the fault, for a line that is not JSON."""
    if _is_whole(opening_json(file)):
        graph = file.json()
        for key, noun in _LISTS.items():
            for number, part in enumerate(as_list(file, key, graph.get(key)), start=1):
                yield f"{noun} {number}", part
        return
    for number, line in enumerate(file.text.split("\n"), start=1):
        if line.strip():
            try:
                yield f"line {number}", parse_json(line, file.name, number)
            except InputError as fault:
                yield f"line {number}", fault


def _observation(entity: Object, given: Any, **fields: Any) -> Object:
    if not isinstance(given, dict):
        return record(dict(entity), content=given, **fields)
    own = dict(given)
    fields |= {
        "content": take(own, "content", "text", "observation", "value"),
        "created_at": take(own, "created_at", "createdAt", "timestamp", "date", "addedAt"),
        "confirmed_at": take(own, "updated_at", "updatedAt"),
    }
    return record(entity | own, **fields)


def _memories(file: File, place: str, value: Any) -> list[Placed]:
    if isinstance(value, InputError):
        raise value
    part = as_object(file, place, value)
    if _is_marker(part) and not _is_part(part):
        return []
    kind = take(part, *(key for key in ("type", "_type") if part.get(key) in _LISTS.values()))
    if kind != "entity" and part.keys() >= {"from", "relationType", "to"}:
        text = f"{part['from']} {str(part['relationType']).replace('_', ' ')} {part['to']}"
        return [(place, record(part, content=text, scope=part["from"], topic="relation"))]
    if kind == "entity" or (not kind and "name" in part and part.keys() & {"observations", "entityType"}):
        name, topic = take(part, "name"), labels(take(part, "entityType"))
        observations = as_list(file, f"{place}, observations", take(part, "observations"))
        return [
            (f"{place}, observation {at}", _observation(part, given, scope=name, topic=topic))
            for at, given in enumerate(observations, start=1)
        ]
    raise malformed(file, place, "this is neither an entity nor a whole relation")


def _read(file: File, options: ReadOptions) -> Reading:
    placed: list[Placed] = []
    skipping = Skipping(options)
    for place, value in _parts(file):
        with skipping:
            placed += _memories(file, place, value)
    return skipping.noted_in(reading(file, placed))


GRAPH = RowReader("mcp-memory", _is_graph, _read)
